// Works out a sum job's right outputs, and checks a contender's against them. The rows are sorted by cell first, so
// that a crowded cell takes no longer than any other.
#include "bench/sums/exact.cuh"
#include "bench/sums/sort.cuh"

constexpr u64 ROWS_PER_THREAD = 128;

// All that is known of a slot's values. It is empty when all zero.
template <class Value, bool HAS_SQUARES>
struct Totals {
  LongSum<Value> sum;
  Long<HAS_SQUARES ? 2 * Format<float>::LIMBS : 1> squares;
  double magnitude;  // the sum of the absolute values, or of the squares
  unsigned count;
  unsigned least, greatest;  // as sortable keys of which the largest wins

  __device__ void add(Value value) {
    sum.add(term_of(value));
    if constexpr (HAS_SQUARES) squares.add(squared(term_of(value)));
    magnitude += HAS_SQUARES ? (double)value * value : fabs((double)value);
    count++;
    least = max(least, sortable<PKM_MAX>((float)value));
    greatest = max(greatest, sortable<PKM_MIN>((float)value));
  }

  template <int LIMBS>
  static __device__ void add_limbs(Long<LIMBS> &to, const Long<LIMBS> &from) {
    for (int k = 0; k < LIMBS; k++) {
      if (from.limb[k]) atomicAdd((u64 *)&to.limb[k], (u64)from.limb[k]);
    }
  }

  __device__ void add_to(Totals *shared, int op) const {
    add_limbs(shared->sum, sum);
    add_limbs(shared->squares, squares);
    atomicAdd(&shared->magnitude, magnitude);
    atomicAdd(&shared->count, count);
    if (op == SUMMARY) atomicMax(&shared->least, least);
    if (op == SUMMARY) atomicMax(&shared->greatest, greatest);
  }

  // Each addition errs by at most half an ulp of the magnitude, and may flush denormals. If it may overflow, any result
  // is possible. A variance is the difference of two terms, whose errors add up to `error * (3 + growth)`.
  __device__ expectation expect(int op) const {
    if (op == PKM_COUNT || op == PKM_ANY) return {op == PKM_COUNT ? count : count > 0 ? 1.0 : 0.0, 0};
    if (count == 0) return {op == PKM_SUM ? 0 : (double)NAN, 0};
    if (op == PKM_MIN || op == PKM_MAX) {
      return {op == PKM_MIN ? from_sortable<PKM_MAX>(least) : from_sortable<PKM_MIN>(greatest), 0};
    }
    double growth = ldexp(count + 3.0, -Format<Value>::PRECISION);
    double error = growth * magnitude + 2.0 * count * Format<Value>::LEAST_NORMAL;
    if (magnitude + error > Format<Value>::LARGEST) error = INFINITY;
    if constexpr (HAS_SQUARES) return {rounded_variance(sum, squares, count), error * (3 + growth) / count};
    unsigned divisor = op == PKM_MEAN ? count : 1;
    return {rounded_quotient<Value>(sum, divisor), error / divisor};
  }
};

template <class Value, bool HAS_SQUARES>
static void work_out(bench_job job) {
  using Slot = Totals<Value, HAS_SQUARES>;
  unsigned *numbers = take_scratch<unsigned>(job, job.rows);
  each(job.rows, [=] __device__(u64 row) { numbers[row] = (unsigned)row; });
  SortedRows sorted = sort_by_cell(job, job.index, numbers, sizeof *numbers);

  Slot *table = take_scratch<Slot>(job, job.slots);
  MUST(cudaMemsetAsync(table, 0, job.slots * sizeof(Slot)));
  each((job.rows + ROWS_PER_THREAD - 1) / ROWS_PER_THREAD * job.columns, [=] __device__(u64 thread) {
    u64 feature = thread % job.columns;
    u64 at = thread / job.columns * ROWS_PER_THREAD;
    u64 end = min(at + ROWS_PER_THREAD, (u64)job.rows);
    Slot run = {};
    for (; at < end; at++) {
      u64 row = ((const unsigned *)sorted.items)[at];
      run.add(job.values ? ((const Value *)job.values)[row * job.columns + feature] : 0);
      if (at + 1 < end && sorted.cells[at + 1] == sorted.cells[at]) continue;
      run.add_to(table + sorted.cells[at] * job.columns + feature, job.op);
      run = {};
    }
  });

  each(job.slots, [=] __device__(u64 slot) {
    const int summary_ops[SUMMARY_PARTS] = {PKM_COUNT, PKM_MEAN, PKM_MIN, PKM_MAX};
    for (int part = 0; part < (job.op == SUMMARY ? SUMMARY_PARTS : 1); part++) {
      int op = job.op == SUMMARY ? summary_ops[part] : job.op;
      ((expectation *)job.expected)[part * job.slots + slot] = table[slot].expect(op);
    }
  });
}

void work_out_sums(bench_job job) {
  if (job.value_bytes == 8) return work_out<double, false>(job);
  job.op == PKM_VAR ? work_out<float, true>(job) : work_out<float, false>(job);
}

static __device__ double output_of(const bench_job &job, unsigned part, u64 slot) {
  const void *out = summary_part(&job, part);
  if (job.op == PKM_ANY) return ((const uint8_t *)out)[slot];
  if (job.op == PKM_COUNT || (job.op == SUMMARY && part == 0)) return (double)((const int64_t *)out)[slot];
  return job.value_bytes == 8 ? ((const double *)out)[slot] : ((const float *)out)[slot];
}

static __device__ bool meets(double found, expectation right, bool may_vary) {
  if (isnan(right.value)) return isnan(found);
  if (__double_as_longlong(found) == __double_as_longlong(right.value)) return true;
  return may_vary && (isinf(right.slack) || fabs(found - right.value) <= right.slack);
}

int sums_are_right(const bench_job *given, int may_vary) {
  bench_job job = *given;
  unsigned *is_wrong = take_scratch<unsigned>(job, 1);
  MUST(cudaMemsetAsync(is_wrong, 0, sizeof *is_wrong));
  if (job.rows < job.all_rows) {
    job.expected = take_scratch<char>(job, job.expected_bytes);
    work_out_sums(job);
  }
  each(job.slots, [=] __device__(u64 slot) {
    for (unsigned part = 0; part < (job.op == SUMMARY ? SUMMARY_PARTS : 1); part++) {
      expectation right = ((const expectation *)job.expected)[part * job.slots + slot];
      if (!meets(output_of(job, part, slot), right, may_vary)) *is_wrong = 1;
    }
  });
  unsigned found;
  MUST(cudaMemcpy(&found, is_wrong, sizeof found, cudaMemcpyDeviceToHost));
  return !found;
}
