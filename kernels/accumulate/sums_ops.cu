// Merge, carry and decode of tables of counts and sums on the GPU.
#include "kernels/common/grid.cuh"
#include "lib/core/sums_ops.h"

// A kernel of their own spares these the registers that a variance takes, so that more loads are in flight.
static __global__ void __launch_bounds__(ITEM_THREADS, 6) run_common_decode(const __grid_constant__ pkmi_sums_op op) {
  pkmi_run_common_decode(&op, first_item(), op.items, item_stride());
}

static __global__ void __launch_bounds__(ITEM_THREADS, 4) run_any_sums_op(const __grid_constant__ pkmi_sums_op op) {
  pkmi_run_any_sums_op(&op, first_item(), op.items, item_stride());
}

extern "C" cudaError_t pkmi_launch_sums_op(const pkmi_sums_op *op, cudaStream_t stream) {
  auto *kernel = pkmi_is_common_decode(op) ? run_common_decode : run_any_sums_op;
  return launch(kernel, item_blocks(op->items), ITEM_THREADS, 0, stream, *op);
}
