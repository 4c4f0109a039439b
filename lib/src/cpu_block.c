/* Each function branches once on a type, into a loop in which the type is a constant and the compiler can vectorise.
 * Rare types share a loop that branches on every row. */
#include "lib/src/cpu_block.h"

PKMI_INLINE void integers_as(pkm_type type, const void *data, uint64_t first, unsigned count, pkmi_u64 *restrict out) {
  for (size_t i = 0; i < count; i++) out[i] = pkmi_integer(type, pkmi_read(pkmi_type_bytes(type), data, first + i));
}

static void read_indices(const pkmi_job *job, uint64_t first, unsigned count, pkmi_u64 *restrict indices) {
  const void *data = job->index.data;
  switch (job->index.type) {
    case PKM_I32: integers_as(PKM_I32, data, first, count, indices); break;
    case PKM_U32: integers_as(PKM_U32, data, first, count, indices); break;
    case PKM_I64:
    case PKM_U64: integers_as(PKM_U64, data, first, count, indices); break;
    default: integers_as(job->index.type, data, first, count, indices); break;
  }
  const uint8_t *valid = job->batch.valid;
  pkmi_u64 limit = job->index_limit;
  pkmi_u64 strays = 0;
  pkmi_u64 lowest = 0;
  for (size_t i = 0; i < count; i++) {
    if (indices[i] < limit) continue;
    if ((!valid || valid[first + i]) && pkmi_is_stray(job, indices[i]) && strays++ == 0) lowest = first + i;
    indices[i] = PKMI_NO_CELL;
  }
  if (strays) pkmi_count_strays(job->strays, strays, job->batch.first_row + lowest);
}

PKMI_INLINE void pixels_as(pkm_type type, pkm_scale scale, pkmi_ruler ruler, uint64_t first, unsigned count,
                           pkmi_u32 *restrict pixels) {
  for (size_t i = 0; i < count; i++) {
    pkmi_u64 raw = pkmi_read(pkmi_type_bytes(type), ruler.column.data, first + i);
    pixels[i] = pkmi_pixel(&ruler, scale, pkmi_coordinate(type, raw));
  }
}

static void read_pixels(const pkmi_ruler *ruler, uint64_t first, unsigned count, pkmi_u32 *restrict pixels) {
  if (ruler->axis.scale == PKM_LINEAR && ruler->column.type == PKM_F32) {
    pixels_as(PKM_F32, PKM_LINEAR, *ruler, first, count, pixels);
  } else if (ruler->axis.scale == PKM_LINEAR && ruler->column.type == PKM_F64) {
    pixels_as(PKM_F64, PKM_LINEAR, *ruler, first, count, pixels);
  } else {
    pixels_as(ruler->column.type, ruler->axis.scale, *ruler, first, count, pixels);
  }
}

void pkmi_read_cells(const pkmi_job *job, uint64_t first, unsigned count, pkmi_u64 *restrict cells) {
  int indexed = job->index.type != PKM_NO_TYPE;
  if (indexed) read_indices(job, first, count, cells);
  if (job->points) {
    pkmi_u32 x[PKMI_BLOCK];
    pkmi_u32 y[PKMI_BLOCK];
    read_pixels(&job->x, first, count, x);
    read_pixels(&job->y, first, count, y);
    for (size_t i = 0; i < count; i++) {
      pkmi_u64 category = indexed ? cells[i] : 0;
      cells[i] = category == PKMI_NO_CELL ? PKMI_NO_CELL : pkmi_canvas_cell(job, x[i], y[i], category);
    }
  }
  if (job->batch.valid) {
    for (size_t i = 0; i < count; i++) cells[i] = job->batch.valid[first + i] ? cells[i] : PKMI_NO_CELL;
  }
}

PKMI_INLINE void words_as(int mode, pkm_type type, const pkmi_job *job, uint64_t first, unsigned count, size_t features,
                          unsigned feature, pkmi_u64 *restrict hi, pkmi_u64 *restrict lo) {
  const void *values = job->batch.values;
  int op = job->table.op;
  uint64_t row = job->batch.first_row + first;
  for (size_t i = 0; i < count; i++) {
    pkmi_u64 raw = pkmi_read(pkmi_type_bytes(type), values, (first + i) * features + feature);
    pkm_wide word = pkmi_pack(mode, pkmi_type_kind(type), op, pkmi_value_bits(type, raw), row + i);
    hi[i] = word.hi;
    if (mode & PKMI_WIDE) lo[i] = word.lo;
  }
}

void pkmi_read_words(const pkmi_job *job, uint64_t first, unsigned count, unsigned feature, pkmi_u64 *restrict hi,
                     pkmi_u64 *restrict lo) {
  int mode = pkmi_table_mode(&job->table);
  pkm_type type = job->table.type;
  size_t features = job->batch.features;
  if (type == PKM_F32 && mode == PKMI_NARROW) {
    words_as(PKMI_NARROW, PKM_F32, job, first, count, features, feature, hi, lo);
  } else if (type == PKM_I32 && mode == PKMI_NARROW) {
    words_as(PKMI_NARROW, PKM_I32, job, first, count, features, feature, hi, lo);
  } else if (type == PKM_F64) {
    words_as(PKMI_WIDE, PKM_F64, job, first, count, features, feature, hi, lo);
  } else if (type == PKM_I64) {
    words_as(PKMI_WIDE, PKM_I64, job, first, count, features, feature, hi, lo);
  } else {
    words_as(mode, type, job, first, count, features, feature, hi, lo);
  }
}
