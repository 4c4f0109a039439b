// Looks at a request's data before any table is written, so that a batch is applied whole or not at all.
#include "kernels/accumulate/planes.cuh"

// Each block ends with an atomic or two on one word, so there are not many.
static unsigned checking_blocks(pkmi_u64 items) { return (unsigned)pkmi_smaller(item_blocks(items), 4096); }

static PKMI_DEVICE void refuse(const pkmi_refusals &to, pkmi_u64 why) {
  pkmi_raise(to.of_call, why);
  pkmi_raise(to.of_report, why);
}

static __global__ void check_offsets(const __grid_constant__ pkmi_source source, const pkmi_refusals refusals) {
  bool is_bad = false;
  for (pkmi_u64 i = first_item(); i <= source.index_limit; i += item_stride()) is_bad |= pkmi_is_bad_offset(&source, i);
  if (__syncthreads_or(is_bad) && threadIdx.x == 0) refuse(refusals, PKMI_BAD_OFFSETS);
}

cudaError_t pkmi_launch_check_offsets(const pkmi_source *source, pkmi_refusals refusals, cudaStream_t stream) {
  return launch(check_offsets, checking_blocks(source->index_limit + 1), ITEM_THREADS, 0, stream, *source, refusals);
}

static __global__ void survey_values(const __grid_constant__ pkmi_survey survey, pkmi_extent *found,
                                     const pkmi_window window, const pkmi_refusals refusals) {
  pkmi_extent extent = join_in_block(survey_items(survey));
  if (threadIdx.x) return;
  if (found) {
    atomicMax(&found->inverted_lowest, extent.inverted_lowest);
    atomicMax(&found->highest, extent.highest);
  } else if (!pkmi_window_holds(window,
                                pkmi_window_for(pkmi_type_kind(survey.values.type), extent, PKMI_CARRY_DIGITS))) {
    refuse(refusals, PKMI_LACKS_DIGITS);
  }
}

cudaError_t pkmi_launch_survey(const pkmi_survey *survey, pkmi_extent *found, pkmi_window window,
                               pkmi_refusals refusals, cudaStream_t stream) {
  unsigned blocks = checking_blocks(survey->rows * survey->features);
  return launch(survey_values, blocks, ITEM_THREADS, 0, stream, *survey, found, window, refusals);
}
