/* One reading of a request's rows on CPU threads: each chunk's cells are read once, and go to every reducer.
 * lib/plan/cpu.h lists the ways in which the threads share the accumulators. */
#include <string.h>

#include "lib/cpu/records.h"
#include "lib/cpu/threads.h"

enum { MERGED_CELLS = 2048 /* in one step */ };

typedef struct {
  uint64_t next_step;
  unsigned spoiled;
} progress;

typedef struct {
  const pkmi_request *request;
  pkmi_cpu_plan plan;
  pkmi_u64 first_cell;
  void *scratch;
  pkmi_records *records;
  uint64_t begin, end; /* this round's steps of the order */
  progress *shared;
} pass;

static void spoil_unless(const pass *doing, unsigned accumulator, int fits) {
  if (!fits) __atomic_fetch_or(&doing->shared->spoiled, 1U << accumulator, __ATOMIC_RELAXED);
}

static pkmi_u64 words_of(const pkmi_planes *planes) { return pkmi_plane_count(planes) * planes->cells; }

static int has_records(const pass *doing, unsigned accumulator) {
  return (doing->plan.records >> accumulator & 1) != 0;
}

/* Copy 0 is the planes themselves. */
static pkmi_cpu_sums sums_of(const pass *doing, unsigned which, uint64_t copy) {
  const pkmi_accumulator *all = doing->request->accumulators;
  pkmi_cpu_sums sums = {all[which].values, all[which].features, all[which].planes, doing->first_cell, NULL, NULL};
  if (has_records(doing, which)) sums.records = &doing->records[which];
  if (copy == 0 || sums.records) return sums;
  pkmi_u64 *words = (pkmi_u64 *)doing->scratch + (copy - 1) * doing->plan.copy_words;
  for (unsigned i = 0; i < which; i++) words += has_records(doing, i) ? 0 : words_of(&all[i].planes);
  pkmi_place_planes(&sums.planes, words);
  return sums;
}

static pkmi_sorted_chunk *sorted_tile(const pass *doing, uint64_t step) {
  return (pkmi_sorted_chunk *)doing->scratch +
         (step - doing->begin) * pkmi_divide_up(doing->plan.tile_rows, PKMI_CPU_CHUNK);
}

static uint64_t tile_start(const pass *doing, uint64_t tile) {
  const pkmi_source *source = &doing->request->source;
  uint64_t row = pkmi_smaller(tile * doing->plan.tile_rows, source->rows);
  if (doing->plan.sharing != PKMI_CPU_WHOLE_CELLS || row == source->rows) return row;
  uint64_t reached = pkmi_offsets_reached(source, row, 0, source->index_limit + 1);
  return reached ? pkmi_larger(pkmi_offset_at(source, reached - 1), source->first_row) - source->first_row : row;
}

static void reduce_tile(const pass *doing, uint64_t step, const pkmi_cpu_sums *sums, pkmi_tallies *tallies,
                        pkmi_settled *settled) {
  const pkmi_request *request = doing->request;
  uint64_t tile = pkmi_tile_at(doing->plan.order, step);
  pkmi_sorted_chunk *sorted = doing->plan.sharing == PKMI_CPU_EXCHANGE ? sorted_tile(doing, step) : NULL;
  pkmi_cpu_chunk chunk;
  chunk.first = tile_start(doing, tile);
  chunk.tile_end = tile_start(doing, tile + 1);
  chunk.count = 0;
  chunk.is_alone = doing->plan.is_alone;
  unsigned unsettled = 0;
  for (unsigned i = 0; i < request->select_count; i++)
    if (!pkmi_is_settled(&request->source, &request->selects[i], &chunk, &settled[i])) unsettled |= 1U << i;
  while (pkmi_read_chunk(&request->source, &chunk)) {
    for (unsigned left = unsettled; left; left &= left - 1)
      pkmi_select_chunk(&request->source, &request->selects[__builtin_ctz(left)], &chunk);
    if (sorted) pkmi_sort_chunk(&chunk, request->accumulators->features, sorted++);
    for (unsigned i = 0; i < request->accumulator_count && !sorted; i++) {
      if (tallies) {
        pkmi_tally_chunk(&sums[i], &chunk, tallies);
      } else {
        spoil_unless(doing, i, pkmi_accumulate_chunk(&sums[i], &chunk, NULL));
      }
    }
  }
  /* The batch's last tile may be short. */
  for (; sorted && sorted < sorted_tile(doing, step + 1); sorted++)
    memset(sorted, 0, offsetof(pkmi_sorted_chunk, records));
}

static void take_tiles(const void *work, uint64_t thread) {
  const pass *doing = work;
  uint64_t copy = doing->plan.sharing == PKMI_CPU_COPIES ? thread : 0;
  pkmi_cpu_sums sums[PKM_MAX_REDUCTIONS];
  pkmi_settled settled[PKM_MAX_REDUCTIONS] = {{0, 0}};
  pkmi_tallies own;
  pkmi_tallies *tallies = doing->plan.sharing == PKMI_CPU_TALLIES ? memset(&own, 0, sizeof own) : NULL;
  for (unsigned i = 0; i < doing->request->accumulator_count; i++) {
    sums[i] = sums_of(doing, i, copy);
    if (sums[i].records) {
      sums[i].set = pkmi_open_set(sums[i].records, thread);
    } else if (copy && words_of(&sums[i].planes)) {
      memset(pkmi_first_word(&sums[i].planes), 0, words_of(&sums[i].planes) * sizeof(pkmi_u64));
    }
  }
  for (uint64_t step; (step = __atomic_fetch_add(&doing->shared->next_step, 1, __ATOMIC_RELAXED)) < doing->end;)
    reduce_tile(doing, step, sums, tallies, settled);
  if (tallies) pkmi_send_tallies(tallies);
}

static void take_share(const void *work, uint64_t owner) {
  const pass *doing = work;
  const pkmi_sorted_chunk *sorted = doing->scratch;
  for (unsigned i = 0; i < doing->request->accumulator_count; i++) {
    pkmi_cpu_sums sums = sums_of(doing, i, 0);
    spoil_unless(
        doing, i,
        pkmi_accumulate_sorted(&sums, sorted, (uint64_t)(sorted_tile(doing, doing->end) - sorted), (unsigned)owner));
  }
}

static int merge_cells(const pkmi_planes *to, const pkmi_planes *from, pkmi_u64 first, pkmi_u64 end) {
  int fits = 1;
  for (pkmi_u64 cell = first; cell < end && to->counts; cell++) to->counts[cell] += from->counts[cell];
  /* A copy's fields are 0 or 1, so this cannot fill one up. */
  for (pkmi_u64 cell = first; cell < end && to->specials; cell++) to->specials[cell] |= from->specials[cell];
  for (unsigned k = 0; to->digits && k < to->window.count * (to->has_squares ? 3 : 1); k++) {
    int is_square = k >= to->window.count;
    for (pkmi_u64 cell = first; cell < end; cell++) {
      pkmi_u64 amount = from->digits[k * from->cells + cell];
      if (!amount) continue;
      pkmi_digits digits = is_square ? pkmi_squares_in(to, cell) : pkmi_sum_in(to, cell);
      fits &= pkmi_add_amount(1, digits, digits.window.first + k - (is_square ? to->window.count : 0), amount);
    }
  }
  return fits;
}

static void merge_copies(const void *work, uint64_t step) {
  const pass *doing = work;
  for (unsigned i = 0; i < doing->request->accumulator_count; i++) {
    const pkmi_planes *to = &doing->request->accumulators[i].planes;
    for (unsigned copy = 1; copy < doing->plan.threads && !has_records(doing, i); copy++) {
      pkmi_cpu_sums from = sums_of(doing, i, copy);
      spoil_unless(
          doing, i,
          merge_cells(to, &from.planes, step * MERGED_CELLS, pkmi_smaller((step + 1) * MERGED_CELLS, to->cells)));
    }
  }
}

unsigned pkmi_run_pass(const pkmi_request *request, const pkmi_cpu_plan *plan, void *scratch, pkmi_records *records,
                       pkmi_u64 first_cell) {
  progress shared = {0, 0};
  pass doing = {request, *plan, first_cell, scratch, records, 0, 0, &shared};
  for (; doing.begin < plan->order.count; shared.next_step = doing.begin = doing.end) {
    doing.end = pkmi_smaller(doing.begin + plan->round_tiles, plan->order.count);
    pkmi_on_threads(plan->threads, plan->threads, take_tiles, &doing);
    if (plan->sharing == PKMI_CPU_EXCHANGE)
      pkmi_on_threads(pkmi_smaller(plan->threads, PKMI_CPU_OWNERS), PKMI_CPU_OWNERS, take_share, &doing);
  }
  pkmi_u64 cells = 0;
  for (unsigned i = 0; i < request->accumulator_count; i++)
    if (!has_records(&doing, i)) cells = pkmi_larger(cells, request->accumulators[i].planes.cells);
  if (plan->sharing == PKMI_CPU_COPIES && plan->threads > 1)
    pkmi_in_parallel(plan->threads, pkmi_divide_up(cells, MERGED_CELLS), merge_copies, &doing);
  return shared.spoiled;
}
