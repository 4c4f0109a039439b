// Accumulate with a thread for each value, straight to the planes: for few rows, or for more cells than the blocks'
// shared memory can take in a few passes.
#include "kernels/accumulate/planes.cuh"
#include "kernels/read/row.cuh"

// TYPE is the values' type, or PKM_NO_TYPE for a kernel that takes any.
template <pkm_type TYPE>
static __global__ void __launch_bounds__(ITEM_THREADS, 6) direct_add(const __grid_constant__ pkmi_accumulation step) {
  if (pkmi_is_refused(&step.source)) return;
  pkm_column values = {step.accumulator.values.data, TYPE ? TYPE : step.accumulator.values.type};
  pkmi_planes planes = planes_of(step);
  for_each_value(step.source, values, step.accumulator.features, true, [&](pkmi_u64 cell, pkmi_u64, pkmi_u64 raw) {
    if (step.counter.planes.counts) count_up(step.counter.planes.counts, cell);
    spoil_unless(step, add_to_planes(planes, cell, pkmi_type_kind(values.type), pkmi_value_bits(values.type, raw)));
  });
}

cudaError_t pkmi_launch_direct_add(const pkmi_accumulation *step, cudaStream_t stream) {
  auto kernel = step->accumulator.values.type == PKM_F32 ? direct_add<PKM_F32> : direct_add<PKM_NO_TYPE>;
  unsigned blocks = item_blocks(pkmi_divide_up(step->source.rows * step->accumulator.features, 4));
  return launch(kernel, blocks, ITEM_THREADS, 0, stream, *step);
}
