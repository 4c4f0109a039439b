// Rows of features. A thread follows one feature down a stretch of rows, and keeps the best word in its registers for
// as long as the index stays the same. Neighbouring threads have neighbouring values and cells.
#include "kernels/row.cuh"

constexpr unsigned STRETCH = 32;
constexpr int AT_ONCE = 8;  // rows whose loads overlap
constexpr pkmi_u32 NO_INDEX = ~0U;

#define EACH(k) _Pragma("unroll") for (int k = 0; k < AT_ONCE; k++)

// Offering a row twice changes nothing, so a stretch that ends early repeats its last.
static __device__ __forceinline__ void read_rows(const pkmi_job &job, const pkmi_grouping &grouping, unsigned at,
                                                 unsigned end, bool reports, pkmi_listed (&rows)[AT_ONCE]) {
  if (grouping.list) {
    EACH(k) rows[k] = grouping.list[min(at + k, end - 1)];
    return;
  }
  EACH(k) {
    rows[k].row = min(at + k, end - 1);
    rows[k].index = (pkmi_u32)index_of(job, grouping.first + rows[k].row, reports && at + k < end);
  }
}

template <int MODE>
static __device__ __forceinline__ void read_as(pkm_type type, const pkmi_job &job, pkmi_u64 first, unsigned feature,
                                               const pkmi_listed (&rows)[AT_ONCE], pkm_wide (&words)[AT_ONCE]) {
  unsigned bytes = pkmi_type_bytes(type);
  const char *values = (const char *)job.batch.values + (first * job.batch.features + feature) * bytes;
  pkmi_u64 raw[AT_ONCE];
  EACH(k) raw[k] = pkmi_read(bytes, values, (pkmi_u64)rows[k].row * job.batch.features);
  EACH(k) {
    words[k] = pkmi_pack(MODE, pkmi_type_kind(type), job.table.op, pkmi_value_bits(type, raw[k]),
                         job.batch.first_row + first + rows[k].row);
  }
}

// The floating-point types each get a loop in which the type is a constant.
template <int MODE>
static __device__ __forceinline__ void read_words(const pkmi_job &job, pkmi_u64 first, unsigned feature,
                                                  const pkmi_listed (&rows)[AT_ONCE], pkm_wide (&words)[AT_ONCE]) {
  constexpr bool WIDE = MODE & PKMI_WIDE;
  pkm_type type = job.table.type;
  if (type == (WIDE ? PKM_F64 : PKM_F32)) {
    read_as<MODE>(WIDE ? PKM_F64 : PKM_F32, job, first, feature, rows, words);
  } else if (!WIDE && type == PKM_BF16) {
    read_as<MODE>(PKM_BF16, job, first, feature, rows, words);
  } else if (!WIDE && type == PKM_F16) {
    read_as<MODE>(PKM_F16, job, first, feature, rows, words);
  } else {
    read_as<MODE>(type, job, first, feature, rows, words);
  }
}

template <int MODE>
static __device__ __forceinline__ void follow(const pkmi_job &job, const pkmi_grouping &grouping, unsigned feature,
                                              unsigned at, unsigned end) {
  // The best of a whole group often wins, and its cell is seldom cached: the native min saves waiting for a look.
  bool blind = grouping.list && job.table.n == 1 && !job.cas_loops && !job.locks;
  if (grouping.list) asm volatile("prefetch.global.L1 [%0];" ::"l"(grouping.list + min(at + lane(), end - 1)));
  pkmi_u32 index = NO_INDEX;
  pkm_wide best = PKM_WIDE_EMPTY;
  for (; at < end; at += AT_ONCE) {
    pkmi_listed rows[AT_ONCE];
    pkm_wide words[AT_ONCE];
    read_rows(job, grouping, at, end, feature == 0, rows);
    read_words<MODE>(job, grouping.first, feature, rows, words);

    // Each row's place takes the run before it, which is finished if the row starts another.
    unsigned finished = at + AT_ONCE >= end ? 1U << AT_ONCE : 0;
    EACH(k) {
      bool starts = rows[k].index != index || job.table.n > 1;
      pkm_wide next = starts || pkm_wide_less(words[k], best) ? words[k] : best;
      pkmi_u32 next_index = rows[k].index;
      finished |= (unsigned)(starts && index != NO_INDEX) << k;
      words[k] = best;
      rows[k].index = index;
      best = next;
      index = next_index;
    }
    for (; finished; finished &= finished - 1) {
      pkmi_u32 its_index = index;
      pkm_wide word = best;
      EACH(k) {
        if ((finished & -finished) != 1U << k) continue;
        its_index = rows[k].index;
        word = words[k];
      }
      if (its_index == NO_INDEX) continue;
      pkmi_u64 cell = (pkmi_u64)its_index * job.batch.features + feature;
      if (!pkmi_lowers_by_cas(MODE) && blind) {
        pkmi_lower(MODE, pkmi_slot(MODE, job.table.words, cell), word, PKM_WIDE_EMPTY);
      } else {
        pkmi_settle(MODE, &job, cell, word);
      }
    }
  }
}

template <int MODE>
static __global__ void __launch_bounds__(ITEM_THREADS, MODE &PKMI_WIDE ? 3 : 4)
    follow_features(const __grid_constant__ pkmi_job job, const __grid_constant__ pkmi_grouping grouping) {
  unsigned length = grouping.list ? grouping.cursors[job.index_limit] : (unsigned)grouping.rows;
  pkmi_u64 stretch = first_item() / job.batch.features;
  if (stretch * STRETCH >= length) return;
  unsigned at = (unsigned)stretch * STRETCH;
  follow<MODE>(job, grouping, (unsigned)(first_item() - stretch * job.batch.features), at, min(at + STRETCH, length));
}

cudaError_t pkmi_launch_features(const pkmi_job *job, const pkmi_grouping *grouping, cudaStream_t stream) {
  pkmi_u64 threads = pkmi_divide_up(grouping->rows, STRETCH) * job->batch.features;
  return launch(job->table.wide ? follow_features<PKMI_WIDE> : follow_features<PKMI_NARROW>,
                (unsigned)pkmi_divide_up(threads, ITEM_THREADS), ITEM_THREADS, 0, stream, *job, *grouping);
}
