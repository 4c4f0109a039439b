/* The constants for large calls were measured on an H100. Those for small ones are estimates. */
#include "lib/plan/request.h"

#include "lib/core/ops.h"
#include "lib/plan/cpu.h"
#include "lib/plan/lines.h"
#include "lib/plan/pairs.h"

enum {
  SPARE_PLANE_BYTES = 40 << 20, /* with the ring, under 64 MiB */
  CHEAP_PLANE_BYTES = 2 << 20,
  MOST_ONE_LAUNCH_VALUES = 1 << 15,
  MOST_ONE_LAUNCH_CROWD = 256, /* values for each cell, whose atomics go one at a time */
  LEAST_EXCHANGED_VALUES = 1 << 21,
  VALUES_FOR_BLOCK_SUMS = 2, /* for each cell of each block: they repay clearing and flushing it */
  LEAST_BLOCK_VALUES = 1 << 13,
  LEAST_BUSY_BLOCKS = 32,
  MOST_BLOCK_PASS_SHIFT = 2,  /* L2 serves an atomic for each row in the time of six passes */
  LEAST_GROUPED_FEATURES = 6, /* grouping a row costs as much as adding five values to the planes */
  LEAST_HEAVY_ROWS = 512,
  LEAVES_L1_ENOUGH = 195 << 10,
};

unsigned pkmi_one_shot_digits(const pkmi_accumulator *accumulator) {
  const pkmi_planes *planes = &accumulator->planes;
  pkmi_kind kind = pkmi_type_kind(accumulator->values.type);
  unsigned ordinary = kind == PKMI_F64 ? 6 : 5;
  pkmi_u64 digit_bytes = pkmi_larger(planes->cells, 1) * sizeof(pkmi_u64) * (planes->has_squares ? 3 : 1);
  unsigned all = pkmi_whole_window(kind).count - PKMI_CARRY_DIGITS + PKMI_ONE_SHOT_CARRY_DIGITS;
  return (unsigned)pkmi_smaller(all, ordinary + SPARE_PLANE_BYTES / digit_bytes);
}

static unsigned record_value_bytes(pkm_type type) {
  return type == PKM_NO_TYPE ? 0 : pkmi_type_bytes(type) == 8 ? 8 : 4;
}

static unsigned run_bytes_for(pkm_type type, unsigned select_bytes) {
  return PKMI_RUN_BYTES(record_value_bytes(type), select_bytes);
}

/* As many as seldom overflow a run, if the rows fall evenly. */
static unsigned round_chunks_for(pkm_type type, unsigned select_bytes) {
  return select_bytes ? 22 : type == PKM_NO_TYPE ? 60 : record_value_bytes(type) == 4 ? 28 : 30;
}

static uint64_t values_of(const pkmi_source *source, const pkmi_accumulator *accumulator) {
  return source->rows * accumulator->features;
}

static int may_exchange(const pkmi_source *source, const pkmi_accumulator *accumulator) {
  return values_of(source, accumulator) >= pkmi_larger(LEAST_EXCHANGED_VALUES, 2 * accumulator->planes.cells);
}

/* Whether the results, as far as they are known before the planes are placed, could come from groups of rows. */
static int may_group(const pkmi_source *source, const pkmi_accumulator *accumulator) {
  int adds = 0;
  for (unsigned i = 0; i < accumulator->totals_count; i++) {
    if (pkmi_has_squares(accumulator->totals[i].op)) return 0;
    adds |= !pkmi_only_counts(accumulator->totals[i].op);
  }
  return adds && pkmi_type_kind(accumulator->values.type) == PKMI_F32 && source->rows - 1 < INT32_MAX &&
         accumulator->planes.cells - 1 < INT32_MAX &&
         (source->kind == PKM_BY_OFFSETS ||
          (source->kind == PKM_BY_INDEX && accumulator->features >= LEAST_GROUPED_FEATURES));
}

size_t pkmi_request_scratch_bytes(const pkm_context *context, const pkmi_request *request) {
  if (request->source.kind == PKM_BY_LINE) return pkmi_lines_scratch_bytes(context, &request->source);
  if (context->device == PKM_CPU) return pkmi_cpu_scratch_bytes(request, context->threads);
  uint64_t bytes = sizeof(pkmi_request_state);
  for (unsigned i = 0; i < request->select_count; i++) {
    const pkm_table *table = &request->selects[i].select.table;
    bytes = pkmi_larger(bytes, pkmi_scratch_bytes(table, context->strategy, request->source.rows));
  }
  for (unsigned i = 0; i < request->accumulator_count; i++) {
    const pkmi_accumulator *accumulator = &request->accumulators[i];
    if (request->source.kind == PKM_BY_INDEX && may_group(&request->source, accumulator)) {
      uint64_t cursors = 2 * request->source.index_limit + 1;
      bytes = pkmi_larger(bytes, sizeof(pkmi_request_state) + request->source.rows * sizeof(pkmi_listed) + cursors * 4);
    }
    if (!may_exchange(&request->source, accumulator)) continue;
    unsigned run_bytes = run_bytes_for(accumulator->values.type, 0);
    if (request->select_count) run_bytes = (unsigned)pkmi_larger(run_bytes, run_bytes_for(PKM_F32, sizeof(pkm_word)));
    bytes = pkmi_larger(bytes, sizeof(pkmi_request_state) + pkmi_ring_bytes(run_bytes));
  }
  return bytes;
}

/* Gives the table its room beside a stage, and returns its passes' shift for ordinary values, or ~0 if none fits. */
static unsigned give_room(const pkmi_gpu *gpu, unsigned stage_bytes, pkmi_accumulation *step) {
  unsigned beside = PKMI_STATIC_SHARED_BYTES + stage_bytes;
  if ((unsigned)gpu->shared_bytes <= beside) return ~0U;
  step->block.room = (unsigned)gpu->shared_bytes - beside;
  pkmi_block_layout layout = pkmi_layout_of_width(&step->block, 1);
  if (!pkmi_layout_fits(&step->block, &layout)) return ~0U;
  unsigned needed = layout.pitch * pkmi_place_bytes(&step->block, &layout);
  if (beside < LEAVES_L1_ENOUGH && layout.pass_shift == 0)
    step->block.room = (unsigned)pkmi_smaller(step->block.room, pkmi_larger(needed, LEAVES_L1_ENOUGH - beside));
  step->shared_bytes = stage_bytes + step->block.room;
  return layout.pass_shift;
}

/* Chooses the kernel that adds, for a step whose block shape has all but its room. Returns its passes' shift. */
static unsigned choose_kernel(const pkmi_gpu *gpu, int has_scratch, pkmi_accumulation *step) {
  const pkmi_accumulator *accumulator = &step->accumulator;
  uint64_t values = values_of(&step->source, accumulator);
  uint64_t cells = accumulator->planes.cells;
  step->kernels = PKMI_DIRECT_ADD;
  /* Only the direct kernel numbers cells, and counts, in 64 bits, and can take less than a chunk. */
  if (cells - 1 >= INT32_MAX || values >> 29 >= pkmi_smaller((unsigned)gpu->multiprocessors, 256) ||
      values < LEAST_BLOCK_VALUES)
    return 0;
  step->block.cells = (pkmi_u32)cells;

  pkmi_accumulation exchanged = *step;
  exchanged.kernels = PKMI_EXCHANGE;
  exchanged.blocks = PKMI_OWNERS;
  exchanged.block.is_exchanged = 1;
  exchanged.round_chunks = round_chunks_for(accumulator->values.type, step->block.select_bytes);
  unsigned exchange_shift =
      give_room(gpu, PKMI_OWNERS * PKMI_STAGED_BYTES(run_bytes_for(accumulator->values.type, step->block.select_bytes)),
                &exchanged);
  int can_exchange = has_scratch && gpu->multiprocessors >= PKMI_OWNERS && may_exchange(&step->source, accumulator) &&
                     exchange_shift <= PKMI_MOST_PASS_SHIFT;

  /* An exchange costs as much as two passes, or less if no values travel. */
  unsigned shift = give_room(gpu, 0, step);
  unsigned most_shift = !can_exchange ? MOST_BLOCK_PASS_SHIFT : accumulator->values.type != PKM_NO_TYPE;
  uint64_t repaid = values / (VALUES_FOR_BLOCK_SUMS * cells);
  uint64_t wanted = pkmi_smaller((unsigned)gpu->multiprocessors, values / LEAST_BLOCK_VALUES);
  if (shift <= most_shift && repaid >= pkmi_smaller(wanted, LEAST_BUSY_BLOCKS)) {
    step->kernels = PKMI_BLOCK_SUMS;
    step->blocks = (unsigned)pkmi_smaller(wanted, repaid);
    return shift;
  }
  if (can_exchange) *step = exchanged;
  return can_exchange ? exchange_shift : 0;
}

static int can_join(uint64_t rows, const pkmi_accumulator *accumulator, const pkmi_reducer *reducer) {
  const pkmi_select *select = &reducer->select;
  return reducer->values.data == accumulator->values.data && reducer->values.type == accumulator->values.type &&
         reducer->values.type != PKM_NO_TYPE && reducer->features == 1 && accumulator->features == 1 &&
         !pkmi_by_row(select->table.op) && !select->table.wide && select->table.n == 1 && !select->locks &&
         !select->cas_loops && !pkmi_decodes_itself(rows, reducer);
}

/* No float's key is all ones, so there a key alone can tell an empty cell. */
static unsigned select_bytes_of(const pkmi_reducer *reducer) {
  int wants_rows = !reducer->select.is_one_shot || reducer->select.result.rows;
  return wants_rows || !pkmi_is_float(pkmi_type_kind(reducer->values.type)) ? sizeof(pkm_word) : sizeof(pkmi_u32);
}

/* Selections of the same column ride along, as many as fit shared memory without another pass. */
static void join_selects(const pkmi_request *request, const pkmi_gpu *gpu, int has_scratch, pkmi_pending *pending,
                         pkmi_accumulation *step) {
  pkmi_accumulation joined = *step;
  unsigned pass_shift = choose_kernel(gpu, has_scratch, step);
  for (unsigned i = 0; i < request->select_count && joined.block.selects < PKMI_MOST_JOINED_SELECTS; i++) {
    const pkmi_reducer *reducer = &request->selects[i];
    if (step->kernels == PKMI_DIRECT_ADD || !(pending->selects >> i & 1) ||
        !can_join(request->source.rows, &step->accumulator, reducer))
      continue;
    joined.block.select_bytes = (unsigned)pkmi_larger(joined.block.select_bytes, select_bytes_of(reducer));
    joined.selects[joined.block.selects].words = reducer->select.table.words;
    joined.selects[joined.block.selects++].op = reducer->select.table.op;
    pkmi_accumulation tried = joined;
    if (choose_kernel(gpu, has_scratch, &tried) > pass_shift || tried.kernels != step->kernels) return;
    *step = tried;
    pending->selects &= ~(1U << i);
  }
}

/* Groups are slower only than a table in each block, and that only while it needs one pass. */
static int takes_groups(const pkmi_gpu *gpu, pkmi_accumulation *step) {
  const pkmi_accumulator *accumulator = &step->accumulator;
  if (!may_group(&step->source, accumulator)) return 0;
  pkmi_accumulation other = *step;
  uint64_t room = pkmi_plane_count(&accumulator->planes) * step->source.index_limit / PKMI_HEAVY_PLANES;
  if (room == 0 || (choose_kernel(gpu, 1, &other) == 0 && other.kernels == PKMI_BLOCK_SUMS)) return 0;
  step->kernels = PKMI_GROUP_SUMS;
  step->heavy_rows = (unsigned)pkmi_larger(LEAST_HEAVY_ROWS, pkmi_divide_up(step->source.rows, room));
  return 1;
}

static int is_whole_in_one_launch(const pkmi_accumulation *step) {
  uint64_t values = values_of(&step->source, &step->accumulator);
  return step->accumulator.totals_count && values <= MOST_ONE_LAUNCH_VALUES &&
         (values < LEAST_BLOCK_VALUES || values <= MOST_ONE_LAUNCH_CROWD * step->accumulator.planes.cells);
}

/* The kernel that adds, without pairs or riders. */
static unsigned rival_of_pairs(const pkmi_gpu *gpu, pkmi_accumulation step, unsigned *pass_shift) {
  if (is_whole_in_one_launch(&step)) return PKMI_CLOSE_PLANES;
  if (!takes_groups(gpu, &step)) *pass_shift = choose_kernel(gpu, 1, &step);
  return step.kernels;
}

static int counts_rows(const pkmi_accumulator *accumulator) { return accumulator->values.type == PKM_NO_TYPE; }

void pkmi_plan_accumulation(const pkmi_request *request, const pkmi_gpu *gpu, int has_scratch, pkmi_pending *pending,
                            pkmi_accumulation *step) {
  /* Those that count rows go last, since another may take them along. */
  unsigned chosen = (unsigned)__builtin_ctz(pending->accumulators);
  for (unsigned i = chosen; i < request->accumulator_count; i++) {
    if ((pending->accumulators >> i & 1) && counts_rows(&request->accumulators[chosen])) chosen = i;
  }
  pending->accumulators &= ~(1U << chosen);
  const pkmi_accumulator *accumulator = &request->accumulators[chosen];
  const pkmi_planes *planes = &accumulator->planes;
  uint64_t values = values_of(&request->source, accumulator);
  *step = (pkmi_accumulation){.source = request->source,
                              .accumulator = *accumulator,
                              .multiprocessors = (unsigned)gpu->multiprocessors,
                              .shared_limit = (unsigned)gpu->shared_bytes - PKMI_STATIC_SHARED_BYTES,
                              .block = {.kind = pkmi_type_kind(accumulator->values.type),
                                        .has_counts = planes->counts != NULL,
                                        .has_sums = planes->digits != NULL,
                                        .has_squares = (unsigned)planes->has_squares}};
  unsigned pass_shift = 0;
  unsigned rival = has_scratch ? rival_of_pairs(gpu, *step, &pass_shift) : 0;
  if (rival && pkmi_plan_pairs(gpu, rival, pass_shift, step)) return;
  if (is_whole_in_one_launch(step)) {
    step->kernels = PKMI_CLOSE_PLANES;
    return;
  }
  if (has_scratch && takes_groups(gpu, step)) return;
  for (unsigned i = 0; i < request->accumulator_count && !step->counter.planes.counts && !counts_rows(accumulator);
       i++) {
    const pkmi_accumulator *other = &request->accumulators[i];
    if (!(pending->accumulators >> i & 1) || !counts_rows(other) || other->features != accumulator->features) continue;
    if (other->totals_count && !accumulator->totals_count) continue;
    pending->accumulators &= ~(1U << i);
    step->counter = *other;
    step->block.has_counts = 1;
  }
  join_selects(request, gpu, has_scratch, pending, step);
  if (values == 0) step->kernels = 0;
  if (!accumulator->totals_count) return;
  uint64_t cheap_bytes = pkmi_larger(CHEAP_PLANE_BYTES, values / 2);
  uint64_t digit_bytes = pkmi_larger(planes->cells, 1) * sizeof(pkmi_u64) * (planes->has_squares ? 3 : 1);
  step->cheap_digits = (unsigned)pkmi_smaller(cheap_bytes / digit_bytes, planes->window.count);
  step->kernels |= PKMI_OPEN_PLANES | PKMI_CLOSE_PLANES;
}
