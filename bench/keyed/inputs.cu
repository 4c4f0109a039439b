// Generates the keyed inputs. Every row is a function of its number, so they are the same every time.
#include "bench/harness/device.cuh"
#include "bench/keyed/keyed.h"

static __device__ float unit(u64 bits) { return ((float)(bits >> 41) + 0.5F) * 0x1p-23F; }

static __device__ double fraction_of(u64 bits) { return (double)(bits >> 11) * 0x1p-53; }

static __device__ float2 gaussian(u64 bits, float x, float y, float sigma) {
  float radius = sigma * sqrtf(-2 * logf(unit(bits)));
  float turn = 2 * unit(mix(bits));
  return {x + radius * cospif(turn), y + radius * sinpif(turn)};
}

static __device__ unsigned pick_cell(const bench_job &job, keyed_input kind, u64 row, u64 bits) {
  unsigned cells = job.width * job.height;
  if (kind == SORTED || kind == TERRAIN_SCAN) return (unsigned)(row * cells / job.rows);
  if (kind == POWER_LAW) {
    // Zipf's law: the cell of rank r is hit in proportion to 1 / r. A prime scatters the ranks over the table.
    u64 rank = (u64)exp2(fraction_of(bits) * log2(cells + 1.0));
    return (unsigned)(rank * 2654435761U % cells);
  }
  // The cells that are never hit are scattered, so that nearly every neighbourhood has some.
  unsigned never_in_100 = kind == SPARSE_1 ? 1 : kind == SPARSE_70 ? 70 : 0;
  while (cells >= 100 && mix(~(bits % cells)) % 100 < never_in_100) bits = mix(bits);
  return (unsigned)(bits % cells);
}

static __device__ double pick_value(keyed_input kind, bool single, u64 row, u64 bits) {
  double fraction = fraction_of(bits);
  switch (kind) {
    case IMPROVING: return single ? -__uint_as_float(0x10000000U + (unsigned)row) : -(double)row;
    case EIGHT_VALUES: return (double)(bits % 8);
    case NARROW_BAND: return 1.7e9 + 86400 * fraction;  // a day of Unix times
    case LOG_NORMAL: return exp((double)gaussian(bits, 0, 0, 2).x);
    case ALL_EXPONENTS: return __uint_as_float(((unsigned)bits & 0x807FFFFFU) | (unsigned)(bits >> 32) % 255 << 23);
    default: return 2 * fraction - 1;
  }
}

// The elevation model, stretched over the unit square and interpolated.
static __device__ float height_at(const real_data &data, float2 at) {
  float x = at.x * (float)(data.terrain_columns - 1);
  float y = at.y * (float)(data.terrain_rows - 1);
  unsigned column = min((unsigned)x, data.terrain_columns - 2);
  unsigned row = min((unsigned)y, data.terrain_rows - 2);
  const float *above = data.heights + (u64)row * data.terrain_columns + column;
  const float *below = above + data.terrain_columns;
  float upper = above[0] + (x - (float)column) * (above[1] - above[0]);
  float lower = below[0] + (x - (float)column) * (below[1] - below[0]);
  return upper + (y - (float)row) * (lower - upper);
}

static __device__ void make_element(const bench_job &job, const real_data &data, u64 row, u64 feature) {
  keyed_input kind = (keyed_input)job.input;
  u64 cell_bits = mix(row);
  u64 value_bits = mix(cell_bits ^ 1 ^ feature << 2);
  u64 other_bits = mix(cell_bits ^ 2);
  double value = pick_value(kind, job.value_bytes == 4, row, value_bits);
  float2 at;
  if (kind == BLOBS) {
    // Five clusters, each a quarter as wide as the last: the fifth puts a fifth of the rows in a few cells.
    int blob = (int)(other_bits % 5);
    at = gaussian(cell_bits, 0.3F + 0.1F * (float)blob, 0.7F - 0.1F * (float)blob, 0.15F / (float)(1 << 2 * blob));
  } else if (kind == GAUSSIAN) {
    at = gaussian(cell_bits, 0.5F, 0.5F, 0.02F);
  } else if (kind == CITIES) {
    city one = data.cities[other_bits % data.city_count];
    at = gaussian(cell_bits, one.longitude / 360 + 0.5F, one.latitude / 180 + 0.5F, 0.001F);
    value = one.population;
  } else {
    unsigned cell = pick_cell(job, kind, row, cell_bits);
    unsigned y = cell / job.width;
    at = {((float)(cell % job.width) + 0.1F + 0.8F * unit(other_bits)) / (float)job.width,
          ((float)y + 0.1F + 0.8F * unit(mix(other_bits))) / (float)job.height};
  }
  at = {__saturatef(at.x), __saturatef(at.y)};
  unsigned cell = cell_at(job, at.x, at.y);
  if (kind == SLOPE) value = cell % 1000 + (double)gaussian(value_bits, 0, 0, 1).x;
  if (kind == TERRAIN || kind == TERRAIN_SCAN) value = (double)height_at(data, at) + gaussian(value_bits, 0, 0, 1).x;
  if (job.value_bytes == 8) ((double *)job.values)[row * job.columns + feature] = value;
  if (job.value_bytes == 4) ((float *)job.values)[row * job.columns + feature] = (float)value;
  if (feature > 0) return;
  job.index[row] = cell;
  if (job.source == BY_LONG_INDEX) job.long_index[row] = cell;
  if (job.source == BY_PIXEL) {
    job.x[row] = at.x;
    job.y[row] = at.y;
  }
}

void make_rows(bench_job job, real_data data) {
  each(job.rows * job.columns, [=] __device__(u64 i) { make_element(job, data, i / job.columns, i % job.columns); });
}
