// Checks a result without computing one: every listed row is real and in order, and no row left out should be in.
#include "bench/device.cuh"

static __device__ u64 tally;

static u64 take_tally() {
  u64 found;
  const u64 zero = 0;
  MUST(cudaMemcpyFromSymbol(&found, tally, sizeof found));
  MUST(cudaMemcpyToSymbol(tally, &zero, sizeof zero));
  return found;
}

template <class Value>
static __device__ bool precedes(int op, bool ties_may_vary, Value a, u64 a_row, Value b, u64 b_row) {
  return ties_may_vary && a == b ? a_row != b_row : beats(op, a, a_row, b, b_row);
}

template <class Value>
static __device__ bool slot_is_sound(const bench_job &job, bool ties_may_vary, u64 slot) {
  const Value *out = (const Value *)job.out_values;
  int64_t row = job.out_rows[slot];
  if (row == -1) return isnan(out[slot]);
  if ((u64)row >= job.rows || job.index[row] != slot / job.n || ((const Value *)job.values)[row] != out[slot])
    return false;
  if (slot % job.n == 0) return true;
  return job.out_rows[slot - 1] >= 0 &&
         precedes(job.op, ties_may_vary, out[slot - 1], job.out_rows[slot - 1], out[slot], row);
}

template <class Value>
static __device__ bool row_is_placed(const bench_job &job, bool ties_may_vary, u64 row) {
  u64 first = (u64)job.index[row] * job.n;
  u64 last = first + job.n - 1;
  Value value = ((const Value *)job.values)[row];
  if (job.out_rows[last] >= 0 &&
      precedes(job.op, ties_may_vary, ((const Value *)job.out_values)[last], job.out_rows[last], value, row)) {
    return true;
  }
  bool listed = false;
  for (u64 slot = first; slot <= last; slot++) listed |= job.out_rows[slot] == (int64_t)row;
  return listed;
}

template <class Value>
static int right_as(bench_job job, bool ties_may_vary) {
  each(cells_of(&job) * job.n, [=] __device__(u64 slot) {
    if (!slot_is_sound<Value>(job, ties_may_vary, slot)) tally = 1;
  });
  each(job.rows, [=] __device__(u64 row) {
    if (!row_is_placed<Value>(job, ties_may_vary, row)) tally = 1;
  });
  return take_tally() == 0;
}

int outputs_are_right(const bench_job *job, int ties_may_vary) {
  return job->type == PKM_F64 ? right_as<double>(*job, ties_may_vary) : right_as<float>(*job, ties_may_vary);
}

// All NaNs count as one value, and so do both zeros.
uint64_t outputs_digest(const bench_job *given) {
  const u64 threads = 1 << 17;
  bench_job job = *given;
  u64 slots = cells_of(given) * job.n;
  each(threads, [=] __device__(u64 slot) {
    u64 sum = 0;
    for (; slot < slots; slot += threads) {
      double value = job.type == PKM_F64 ? ((double *)job.out_values)[slot] : ((float *)job.out_values)[slot];
      sum += mix(mix(slot ^ (isnan(value) ? 1 : value == 0 ? 0 : __double_as_longlong(value))) ^ job.out_rows[slot]);
    }
    if (sum) atomicAdd(&tally, sum);
  });
  return take_tally();
}
