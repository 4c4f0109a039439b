/* Runs a request on CPU threads: each chunk's cells are read once, and go to every reducer. */
#include <string.h>

#include "lib/core/totals.h"
#include "lib/cpu/keyed.h"
#include "lib/cpu/threads.h"
#include "lib/plan/cpu.h"

typedef struct {
  const pkmi_request *request;
  pkmi_cpu_plan plan;
  pkmi_u64 first_cell;
} pass;

static void reduce_tile(const void *work, uint64_t step) {
  const pass *doing = work;
  const pkmi_request *request = doing->request;
  pkmi_cpu_chunk chunk;
  chunk.first = pkmi_tile_at(doing->plan.order, step) * doing->plan.tile_rows;
  chunk.tile_end = pkmi_smaller(chunk.first + doing->plan.tile_rows, request->source.rows);
  chunk.count = 0;
  chunk.is_alone = doing->plan.is_alone;
  while (pkmi_read_chunk(&request->source, &chunk)) {
    for (unsigned i = 0; i < request->select_count; i++)
      pkmi_select_chunk(&request->source, &request->selects[i], &chunk);
    for (unsigned i = 0; i < request->accumulator_count; i++)
      pkmi_accumulate_chunk(&request->accumulators[i], doing->first_cell, &chunk);
  }
}

static void run_pass(const pkmi_call *call, const pkmi_request *request, pkmi_u64 first_cell) {
  if (request->source.rows == 0) return;
  pass doing = {request, pkmi_plan_for_cpu(request, call->context.threads), first_cell};
  pkmi_in_parallel(doing.plan.is_alone ? 1 : call->context.threads, doing.plan.order.count, reduce_tile, &doing);
}

pkm_status pkmi_survey_on_cpu(const pkmi_call *call, const pkmi_survey *survey, pkmi_extent *found) {
  (void)call;
  *found = (pkmi_extent){0, 0};
  for (pkmi_u64 i = 0; i < survey->rows * survey->features; i++)
    *found = pkmi_join_extents(*found, pkmi_extent_at(survey, i));
  return PKM_OK;
}

static pkmi_window needed_window(const pkmi_call *call, const pkmi_source *source,
                                 const pkmi_accumulator *accumulator) {
  pkmi_extent extent;
  pkmi_survey survey = pkmi_survey_of(source, accumulator);
  pkmi_survey_on_cpu(call, &survey, &extent);
  return pkmi_window_for(pkmi_type_kind(accumulator->values.type), extent,
                         accumulator->totals_count ? PKMI_ONE_SHOT_CARRY_DIGITS : PKMI_CARRY_DIGITS);
}

static pkmi_u64 refusal_of(const pkmi_call *call, const pkmi_request *request) {
  const pkmi_source *source = &request->source;
  for (pkmi_u64 i = 0; source->kind == PKM_BY_OFFSETS && i <= source->index_limit; i++) {
    if (pkmi_is_bad_offset(source, i)) return PKMI_BAD_OFFSETS;
  }
  for (unsigned i = 0; i < request->accumulator_count; i++) {
    const pkmi_accumulator *accumulator = &request->accumulators[i];
    if (accumulator->totals_count || !pkmi_may_lack_digits(accumulator)) continue;
    if (!pkmi_window_holds(accumulator->planes.window, needed_window(call, source, accumulator)))
      return PKMI_LACKS_DIGITS;
  }
  return 0;
}

static void clear_planes(const pkmi_planes *planes) {
  if (planes->cells) memset(pkmi_first_word(planes), 0, pkmi_plane_count(planes) * planes->cells * sizeof(pkmi_u64));
}

static void decode_planes(const pkmi_call *call, const pkmi_accumulator *accumulator, pkmi_u64 first, pkmi_u64 end) {
  for (unsigned k = 0; k < accumulator->totals_count; k++) {
    for (pkmi_u64 cell = first; cell < pkmi_smaller(first + accumulator->planes.cells, end); cell++) {
      pkmi_decode_total(&accumulator->planes, accumulator->values.type, cell - first, &accumulator->totals[k], cell,
                        call->findings);
    }
  }
}

pkm_status pkmi_reduce_on_cpu(const pkmi_call *call, const pkmi_request *given) {
  pkmi_u64 refusal = refusal_of(call, given);
  if (refusal) {
    call->findings->refusal = refusal;
    return PKM_OK;
  }
  pkmi_request request = *given;
  for (unsigned i = 0; i < given->accumulator_count; i++) {
    pkmi_accumulator *accumulator = &request.accumulators[i];
    if (!accumulator->totals_count) continue;
    if (accumulator->planes.digits)
      accumulator->planes = pkmi_lay_out(&accumulator->planes, needed_window(call, &given->source, accumulator));
    clear_planes(&accumulator->planes);
  }
  run_pass(call, &request, 0);

  /* What did not fit the first pass takes more of its own, in which no row is reported again. */
  request.source.out_of_range = PKM_SKIP;
  request.select_count = 0;
  request.accumulator_count = 1;
  for (unsigned i = 0; i < given->accumulator_count; i++) {
    const pkmi_accumulator *accumulator = memmove(request.accumulators, &request.accumulators[i], sizeof *accumulator);
    pkmi_u64 cells = given->accumulators[i].planes.cells;
    for (pkmi_u64 first = 0; accumulator->totals_count && first < cells; first += accumulator->planes.cells) {
      if (first) clear_planes(&accumulator->planes);
      if (first) run_pass(call, &request, first);
      decode_planes(call, accumulator, first, cells);
    }
  }
  return PKM_OK;
}
