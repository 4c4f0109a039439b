// Rows of features. A thread follows one feature down a stretch of rows, and keeps the best word in its registers for
// as long as the index stays the same. Neighbouring threads have neighbouring values and cells.
#include "kernels/row.cuh"

constexpr unsigned STRETCH = 32;
constexpr int AT_ONCE = 8;  // rows whose loads overlap
constexpr pkmi_u32 NO_INDEX = ~0U;

#define EACH(k) _Pragma("unroll") for (int k = 0; k < AT_ONCE; k++)

template <int MODE>
static __device__ __noinline__ void settle(const pkmi_job *job, pkmi_u32 index, unsigned feature, pkm_wide word) {
  if (index == NO_INDEX) return;
  pkmi_settle(MODE, job, (pkmi_u64)index * job->batch.features + feature, MODE & PKMI_WIDE ? word : pkmi_lift(word.hi));
}

static __device__ __noinline__ pkmi_listed as_it_comes(const pkmi_job *job, pkmi_u64 first, unsigned i, bool reports) {
  return {i, (pkmi_u32)index_of(*job, first + i, reports)};
}

// With F32, the type is a constant.
template <int MODE, bool F32>
static __global__ void __launch_bounds__(ITEM_THREADS)
    follow_features(const __grid_constant__ pkmi_job job, const pkmi_grouping grouping) {
  pkm_type type = F32 ? PKM_F32 : job.table.type;
  unsigned bytes = pkmi_type_bytes(type);
  unsigned features = job.batch.features;
  pkmi_u64 length = grouping.list ? grouping.cursors[job.index_limit] : grouping.rows;

  for (pkmi_u64 item = first_item(); item / features * STRETCH < length; item += item_stride()) {
    unsigned feature = (unsigned)(item % features);
    unsigned at = (unsigned)(item / features) * STRETCH;
    unsigned end = min(at + STRETCH, (unsigned)length);
    pkmi_u32 index = NO_INDEX;
    pkm_wide best = PKM_WIDE_EMPTY;
    for (; at < end; at += AT_ONCE) {
      pkmi_listed rows[AT_ONCE];
      pkmi_u64 raw[AT_ONCE];
      // Offering a row twice changes nothing, so a short stretch repeats its last.
      if (grouping.list) {
        EACH(k) rows[k] = grouping.list[min(at + k, end - 1)];
      } else {
        EACH(k) rows[k] = as_it_comes(&job, grouping.first, min(at + k, end - 1), feature == 0 && at + k < end);
      }
      auto load = [&](unsigned size) {
        EACH(k) raw[k] = pkmi_read(size, job.batch.values, (grouping.first + rows[k].row) * features + feature);
      };
      bytes == 4 ? load(4) : bytes == 2 ? load(2) : (MODE & PKMI_WIDE) && bytes == 8 ? load(8) : load(bytes & 1);
      EACH(k) {
        pkm_wide word = pkmi_pack(MODE, pkmi_type_kind(type), job.table.op, pkmi_value_bits(type, raw[k]),
                                  job.batch.first_row + grouping.first + rows[k].row);
        bool starts = rows[k].index != index || job.table.n > 1;
        if (starts) settle<MODE>(&job, index, feature, best);
        if (starts || pkm_wide_less(word, best)) best = word;
        index = rows[k].index;
      }
    }
    settle<MODE>(&job, index, feature, best);
  }
}

cudaError_t pkmi_launch_features(const pkmi_job *job, const pkmi_grouping *grouping, cudaStream_t stream) {
  auto narrow = job->table.type == PKM_F32 ? follow_features<PKMI_NARROW, true> : follow_features<PKMI_NARROW, false>;
  pkmi_u64 stretches = (grouping->rows + STRETCH - 1) / STRETCH;
  return launch(job->table.wide ? follow_features<PKMI_WIDE, false> : narrow,
                item_blocks(stretches * job->batch.features), ITEM_THREADS, 0, stream, *job, *grouping);
}
