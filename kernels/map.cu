// Merge, decode and look-up on the GPU: one thread for each item.
#include "kernels/grid.cuh"

static __global__ void map_items(const __grid_constant__ pkmi_map map) {
  for (pkmi_u64 i = first_item(); i < map.items; i += item_stride()) pkmi_map_item(&map, i);
}

cudaError_t pkmi_launch_map(const pkmi_map *map, cudaStream_t stream) {
  return launch(map_items, item_blocks(map->items), ITEM_THREADS, 0, stream, *map);
}
