// What the accumulate kernels do to the planes in global memory.
#ifndef KERNELS_ACCUMULATE_PLANES_CUH
#define KERNELS_ACCUMULATE_PLANES_CUH

#include "kernels/common/grid.cuh"

// A one-shot call's window is the one that open_planes chose.
static PKMI_DEVICE pkmi_planes planes_of(const pkmi_accumulation &step) {
  pkmi_planes planes = step.accumulator.planes;
  if (step.accumulator.totals_count) planes.window = step.state->window;
  return planes;
}

// Only a window that was chosen from a sample can be missed. close_planes then does the sums again.
static PKMI_DEVICE void spoil_unless(const pkmi_accumulation &step, bool fits) {
  if (!fits) *(volatile pkmi_u32 *)&step.state->is_spoiled = 1;
}

// One value's count and sums. Lanes that share a cell share an atomic on its count.
static PKMI_DEVICE bool add_to_planes(const pkmi_planes &planes, pkmi_u64 cell, pkmi_kind kind, pkmi_u64 bits) {
  if (planes.counts && !pkmi_is_nan(kind, bits)) count_up(planes.counts, cell);
  return pkmi_add_value(0, &planes, cell, kind, bits);
}

// The extent of all the block's threads, for each of them.
static PKMI_DEVICE pkmi_extent join_in_block(pkmi_extent extent) {
  __shared__ pkmi_extent of_warps[PKMI_LANES];
  auto join_in_warp = [](pkmi_extent own) {
    return pkmi_extent{~warp_min(~own.inverted_lowest), ~warp_min(~own.highest)};
  };
  extent = join_in_warp(extent);
  __syncthreads();
  if (lane() == 0) of_warps[threadIdx.x / PKMI_LANES] = extent;
  __syncthreads();
  return join_in_warp(lane() < blockDim.x / PKMI_LANES ? of_warps[lane()] : extent);
}

// The extent of one value for each thread, from all over the column. Every block gets the same.
static PKMI_DEVICE pkmi_extent sample_extent(const pkmi_accumulation &step) {
  pkmi_survey survey = pkmi_survey_of(&step.source, &step.accumulator);
  pkmi_u64 i = __umul64hi(threadIdx.x * 0x9E3779B97F4A7C15ULL, survey.rows * survey.features);
  bool is_wanted = step.accumulator.planes.digits && pkmi_is_float(step.block.kind);
  return is_wanted ? join_in_block(pkmi_extent_at(&survey, i)) : pkmi_extent{0, 0};
}

// The extent of this thread's share of all the values. It reads several before it looks at any.
static PKMI_DEVICE pkmi_extent survey_items(const pkmi_survey &survey) {
  constexpr int ROWS = 4;
  pkm_type type = survey.values.type;
  pkmi_u64 count = survey.rows * survey.features;
  pkmi_extent extent = {0, 0};
  pkmi_u64 i = first_item();
  auto read_as = [&](pkm_type known) {
    pkmi_survey plain = {{survey.values.data, known}, survey.rows, survey.features, nullptr};
    for (; i + (ROWS - 1) * item_stride() < count; i += ROWS * item_stride()) {
#pragma unroll
      for (int j = 0; j < ROWS; j++) extent = pkmi_join_extents(extent, pkmi_extent_at(&plain, i + j * item_stride()));
    }
  };
  if (!survey.valid && type == PKM_F32) read_as(PKM_F32);
  if (!survey.valid && type == PKM_F64) read_as(PKM_F64);
  for (; i < count; i += item_stride()) extent = pkmi_join_extents(extent, pkmi_extent_at(&survey, i));
  return extent;
}

#endif
