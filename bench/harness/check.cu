// Checks a job's outputs without computing them. In a reduction, every winner must be real and in order, and no
// element that is left out may belong. In a scan, each result must follow from the one before it.
#include "bench/harness/device.cuh"

static __device__ u64 tally;

static u64 take_tally() {
  u64 found;
  const u64 zero = 0;
  MUST(cudaMemcpyFromSymbol(&found, tally, sizeof found));
  MUST(cudaMemcpyToSymbol(tally, &zero, sizeof zero));
  return found;
}

template <class Value>
struct Check {
  bench_job job;
  bool ties_may_vary;

  __device__ Value in(u64 element) const { return ((const Value *)job.values)[element]; }
  __device__ Value out(u64 slot) const { return ((const Value *)job.out_values)[slot]; }
  __device__ u64 cell_of(u64 element) const { return job.index ? job.index[element] : element / job.columns; }

  // The element at a cell's position 0.
  __device__ u64 origin(u64 cell) const { return job.index ? 0 : cell * job.columns; }

  __device__ bool holds_an_element(u64 slot, u64 cell) const {
    u64 element = origin(cell) + job.out_positions[slot];
    return element < job.rows * job.columns && cell_of(element) == cell && in(element) == out(slot);
  }

  __device__ bool precedes(u64 slot, Value value, int64_t position) const {
    int64_t held = job.out_positions[slot];
    if (held < 0) return false;
    return ties_may_vary && out(slot) == value ? held != position : beats(job.op, out(slot), held, value, position);
  }

  __device__ bool slot_is_right(u64 slot) const {
    if (job.out_positions[slot] == -1) return isnan(out(slot));
    return holds_an_element(slot, slot / job.n) &&
           (slot % job.n == 0 || precedes(slot - 1, out(slot), job.out_positions[slot]));
  }

  __device__ bool loses_or_is_listed(u64 element) const {
    u64 cell = cell_of(element);
    int64_t position = (int64_t)(element - origin(cell));
    if (precedes((cell + 1) * job.n - 1, in(element), position)) return true;
    bool listed = false;
    for (unsigned rank = 0; rank < job.n; rank++) listed |= job.out_positions[cell * job.n + rank] == position;
    return listed;
  }

  __device__ bool scan_step_is_right(u64 i) const {
    int64_t column = (int64_t)(i % job.columns);
    if (job.is_sum) return out(i) == (column ? out(i - 1) : 0) + in(i);
    if (out(i) == in(i) && job.out_positions[i] == column) {
      return column == 0 || (ties_may_vary && out(i - 1) == in(i)) || !precedes(i - 1, in(i), column);
    }
    return column > 0 && precedes(i - 1, in(i), column) && out(i) == out(i - 1) &&
           (ties_may_vary ? job.out_positions[i] < column && holds_an_element(i, cell_of(i))
                          : job.out_positions[i] == job.out_positions[i - 1]);
  }
};

template <class Value>
static int passes(Check<Value> check) {
  each(check.job.slots, [=] __device__(u64 slot) {
    if (!(check.job.is_scan ? check.scan_step_is_right(slot) : check.slot_is_right(slot))) tally = 1;
  });
  each(check.job.is_scan ? 0 : check.job.rows * check.job.columns, [=] __device__(u64 element) {
    if (!check.loses_or_is_listed(element)) tally = 1;
  });
  return take_tally() == 0;
}

int outputs_are_right(const bench_job *job, int ties_may_vary) {
  return job->value_bytes == 8 ? passes<double>({*job, ties_may_vary != 0}) : passes<float>({*job, ties_may_vary != 0});
}

// All NaNs count as one value, and so do both zeros.
uint64_t outputs_digest(const bench_job *given) {
  const u64 threads = 1 << 17;
  bench_job job = *given;
  each(threads, [=] __device__(u64 slot) {
    u64 sum = 0;
    for (; slot < job.slots; slot += threads) {
      double value = job.value_bytes == 8 ? ((double *)job.out_values)[slot] : ((float *)job.out_values)[slot];
      u64 bits = isnan(value) ? 1 : value == 0 ? 0 : __double_as_longlong(value);
      sum += mix(mix(slot ^ bits) ^ (job.out_positions ? job.out_positions[slot] : 0));
    }
    if (sum) atomicAdd(&tally, sum);
  });
  return take_tally();
}
