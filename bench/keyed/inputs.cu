// Generates the keyed inputs. Every row is a function of its number, so they are the same every time.
#include "bench/harness/device.cuh"
#include "bench/keyed/keyed.h"

static __device__ float unit(u64 bits) { return ((float)(bits >> 41) + 0.5F) * 0x1p-23F; }

static __device__ float2 gaussian(u64 bits, float x, float y, float sigma) {
  float radius = sigma * sqrtf(-2 * logf(unit(bits)));
  float turn = 2 * unit(mix(bits));
  return {x + radius * cospif(turn), y + radius * sinpif(turn)};
}

static __device__ unsigned pick_cell(const bench_job &job, keyed_input kind, u64 row, u64 bits) {
  unsigned cells = job.width * job.height;
  if (kind == SORTED) return (unsigned)(row * cells / job.rows);
  // The cells that are never hit are scattered, so that nearly every neighbourhood has some.
  unsigned never_in_100 = kind == SPARSE_1 ? 1 : kind == SPARSE_70 ? 70 : 0;
  while (cells >= 100 && mix(~(bits % cells)) % 100 < never_in_100) bits = mix(bits);
  return (unsigned)(bits % cells);
}

static __device__ double pick_value(keyed_input kind, bool single, u64 row, u64 bits) {
  double fraction = (double)(bits >> 11) * 0x1p-53;
  switch (kind) {
    case IMPROVING: return single ? -__uint_as_float(0x10000000U + (unsigned)row) : -(double)row;
    case EIGHT_VALUES: return (double)(bits % 8);
    case NARROW_BAND: return 1.7e9 + 86400 * fraction;  // a day of Unix times
    default: return 2 * fraction - 1;
  }
}

static __device__ void make_row(const bench_job &job, city_list cities, u64 row) {
  keyed_input kind = (keyed_input)job.input;
  u64 cell_bits = mix(row);
  u64 value_bits = mix(cell_bits ^ 1);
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
    city one = cities.items[other_bits % cities.count];
    at = gaussian(cell_bits, one.longitude / 360 + 0.5F, one.latitude / 180 + 0.5F, 0.001F);
    value = one.population;
  } else {
    unsigned cell = pick_cell(job, kind, row, cell_bits);
    unsigned y = cell / job.width;
    at = {((float)(cell % job.width) + 0.1F + 0.8F * unit(other_bits)) / (float)job.width,
          ((float)y + 0.1F + 0.8F * unit(mix(other_bits))) / (float)job.height};
  }
  at = {__saturatef(at.x), __saturatef(at.y)};
  job.index[row] = cell_at(job, at.x, at.y);
  if (job.source == BY_PIXEL) {
    job.x[row] = at.x;
    job.y[row] = at.y;
  }
  if (job.value_bytes == 8) {
    ((double *)job.values)[row] = value;
  } else {
    ((float *)job.values)[row] = (float)value;
  }
}

void make_rows(bench_job job, city_list cities) {
  each(job.rows, [=] __device__(u64 row) { make_row(job, cities, row); });
}
