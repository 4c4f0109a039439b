// Merge, decode and look-up on the GPU.
#include "kernels/common/grid.cuh"

static __global__ void __launch_bounds__(ITEM_THREADS, 8) run_table_op(const __grid_constant__ pkmi_table_op op) {
  pkmi_run_items(&op, first_item(), op.items, item_stride());
}

cudaError_t pkmi_launch_table_op(const pkmi_table_op *op, cudaStream_t stream) {
  pkmi_u64 threads = pkmi_divide_up(op->items, PKMI_ITEMS_PER_THREAD);
  return launch(run_table_op, item_blocks(threads), ITEM_THREADS, 0, stream, *op);
}
