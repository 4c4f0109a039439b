// Merge, decode and look-up on the GPU.
#include "kernels/grid.cuh"

static __global__ void __launch_bounds__(ITEM_THREADS, 8) map_items(const __grid_constant__ pkmi_map map) {
  pkmi_map_items(&map, first_item(), map.items, item_stride());
}

cudaError_t pkmi_launch_map(const pkmi_map *map, cudaStream_t stream) {
  pkmi_u64 threads = pkmi_divide_up(map->items, PKMI_MAP_ITEMS);
  return launch(map_items, item_blocks(threads), ITEM_THREADS, 0, stream, *map);
}
