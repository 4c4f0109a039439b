// The two ends of a one-shot accumulation, whose planes are scratch. The host cannot wait to learn which digits the
// values need, so open_planes guesses from a sample. close_planes decodes; or, if a value missed the guess, does it all
// again from the exact extent. That alone is also the whole of a small call, in one launch.
#include <cooperative_groups.h>

#include "kernels/accumulate/planes.cuh"
#include "kernels/read/row.cuh"
#include "lib/core/totals.h"

constexpr unsigned CLOSING_THREADS = 512;
constexpr unsigned CLOSING_BLOCKS_EACH = 2;

// The workspace has room for a word more, if there is an odd number.
static PKMI_DEVICE void clear_planes(const pkmi_planes &planes) {
  uint4 *pairs = (uint4 *)pkmi_first_word(&planes);
  pkmi_u64 count = (pkmi_plane_count(&planes) * planes.cells + 1) / 2;
  for (pkmi_u64 i = first_item(); i < count; i += item_stride()) pairs[i] = uint4{};
}

static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS)
    open_planes(const __grid_constant__ pkmi_accumulation step) {
  pkmi_planes planes = step.accumulator.planes;
  // Where every digit is cheap, or there is no more room than every window needs, no sample can change the choice.
  bool has_choice = step.cheap_digits < planes.window.count || pkmi_may_lack_digits(&step.accumulator);
  if (has_choice && pkmi_is_float(step.block.kind))
    planes.window = pkmi_window_around(step.block.kind, sample_extent(step), step.cheap_digits, planes.window.count);
  if (first_item() == 0) {
    step.state->window = planes.window;
    step.state->is_spoiled = 0;
  }
  clear_planes(planes);
  if (step.counter.totals_count) clear_planes(step.counter.planes);
}

cudaError_t pkmi_launch_open_planes(const pkmi_accumulation *step, cudaStream_t stream) {
  const pkmi_planes *planes = &step->accumulator.planes;
  pkmi_u64 wanted = pkmi_plane_count(planes) * planes->cells / (8ULL * PKMI_SWEEP_THREADS) + 1;
  unsigned blocks = (unsigned)pkmi_smaller(wanted, 2ULL * step->multiprocessors);
  return launch(open_planes, blocks, PKMI_SWEEP_THREADS, 0, stream, *step);
}

static PKMI_DEVICE void wait_for_grid() {
  if (gridDim.x == 1) {
    __syncthreads();
  } else {
    cooperative_groups::this_grid().sync();
  }
}

// The planes hold the cells from `first` on.
static PKMI_DEVICE void decode(const pkmi_accumulator &accumulator, const pkmi_planes &planes, pkmi_u64 first,
                               pkmi_findings *findings) {
  pkmi_u64 cells = pkmi_smaller(planes.cells, accumulator.planes.cells - first);
  for (const pkmi_totals *totals = accumulator.totals; totals < accumulator.totals + accumulator.totals_count;
       totals++) {
    // The commonest results each get a loop in which the types and the op are constants.
    auto decode_as = [&](pkm_type type, int op, pkm_type result_type) {
      pkmi_totals known = {totals->values, totals->fill, result_type, op, totals->ddof};
      for (pkmi_u64 cell = first_item(); cell < cells; cell += item_stride())
        pkmi_decode_total(&planes, type, cell, &known, first + cell, findings);
    };
    bool is_f32 = accumulator.values.type == PKM_F32 && totals->type == PKM_F32;
    if (is_f32 && totals->op == PKM_SUM) {
      decode_as(PKM_F32, PKM_SUM, PKM_F32);
    } else if (is_f32 && totals->op == PKM_MEAN) {
      decode_as(PKM_F32, PKM_MEAN, PKM_F32);
    } else {
      decode_as(accumulator.values.type, totals->op, totals->type);
    }
  }
}

static PKMI_DEVICE pkmi_window exact_window(const pkmi_accumulation &step) {
  if (!pkmi_is_float(step.block.kind) || !step.accumulator.planes.digits) return step.accumulator.planes.window;
  pkmi_extent extent = join_in_block(survey_items(pkmi_survey_of(&step.source, &step.accumulator)));
  if (gridDim.x > 1) {
    if (threadIdx.x == 0) step.state->extents[blockIdx.x] = extent;
    wait_for_grid();
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
      extent = pkmi_join_extents(extent, step.state->extents[block]);
    extent = join_in_block(extent);
  }
  return pkmi_window_for(step.block.kind, extent, PKMI_ONE_SHOT_CARRY_DIGITS);
}

static __device__ __noinline__ void add_pass(const pkmi_accumulation &step, const pkmi_planes planes, pkmi_u64 first,
                                             bool reports) {
  pkm_column values = step.accumulator.values;
  clear_planes(planes);
  wait_for_grid();
  for_each_value(step.source, values, step.accumulator.features, reports, [&](pkmi_u64 cell, pkmi_u64, pkmi_u64 raw) {
    if (cell - first < planes.cells)
      add_to_planes(planes, cell - first, step.block.kind, pkmi_value_bits(values.type, raw));
  });
  wait_for_grid();
}

static __global__ void __launch_bounds__(CLOSING_THREADS, CLOSING_BLOCKS_EACH)
    close_planes(const __grid_constant__ pkmi_accumulation step) {
  if (pkmi_is_refused(&step.source)) return;
  bool is_whole_call = step.kernels == PKMI_CLOSE_PLANES;
  bool adds = is_whole_call || step.state->is_spoiled;
  pkmi_planes planes = adds ? pkmi_lay_out(&step.accumulator.planes, exact_window(step)) : planes_of(step);
  decode(step.counter, step.counter.planes, 0, step.findings);
  for (pkmi_u64 first = 0;; wait_for_grid()) {
    if (adds) add_pass(step, planes, first, is_whole_call && first == 0);
    decode(step.accumulator, planes, first, step.findings);
    first += planes.cells;
    if (first >= step.accumulator.planes.cells) return;
  }
}

cudaError_t pkmi_launch_close_planes(const pkmi_accumulation *step, cudaStream_t stream) {
  const pkmi_accumulator *accumulator = &step->accumulator;
  bool may_add = step->kernels == PKMI_CLOSE_PLANES || step->cheap_digits < accumulator->planes.window.count ||
                 pkmi_may_lack_digits(accumulator);
  pkmi_u64 items = pkmi_larger(accumulator->planes.cells, may_add ? step->source.rows * accumulator->features : 0);
  pkmi_u64 most = pkmi_smaller((pkmi_u64)CLOSING_BLOCKS_EACH * step->multiprocessors, PKMI_MOST_CLOSING_BLOCKS);
  // One block takes two items for each thread sooner than two blocks can wait for each other.
  unsigned blocks =
      items <= 2ULL * CLOSING_THREADS ? 1 : (unsigned)pkmi_smaller(pkmi_divide_up(items, CLOSING_THREADS), most);
  return (blocks > 1 && may_add ? launch_together<pkmi_accumulation>
                                : launch<pkmi_accumulation>)(close_planes, blocks, CLOSING_THREADS, 0, stream, *step);
}
