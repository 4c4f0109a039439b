#include "lib/stress/trial.h"

#include <string.h>

#include "lib/stress/oracle.h"
#include "lib/stress/types.h"

/* An offer counts as contended if its cell averages this many for each batch, and for each block's own table. */
enum { CROWD = 16 };

static void *on_device(stress_trial *trial, const void *host, size_t bytes) {
  void *data = trial->arrays[trial->array_count++] = trial->device->allocate(bytes);
  if (host) trial->device->copy(data, host, bytes);
  return data;
}

static void ask_oracle(stress_trial *trial) {
  uint32_t *cell_rows = stress_cpu.allocate(trial->input->cells * sizeof *cell_rows);
  stress_oracle(trial->round, trial->input, trial->expected, cell_rows);
  for (uint32_t cell = 0; cell < trial->input->cells; cell++) {
    for (unsigned k = 0; (uint64_t)cell_rows[cell] >> k; k++) trial->rows_in_cells_of[k] += cell_rows[cell];
  }
  stress_cpu.release(cell_rows);
}

static void place_input(stress_trial *trial) {
  const stress_input *input = trial->input;
  size_t bytes = value_bytes(trial->round->type);
  stress_deal *deal = &trial->deal;
  *deal = (stress_deal){.first_row = input->first_row, .rows = input->rows, .value_parts = (uint32_t)bytes / 4};
  deal->copies = trial->round->pattern->copies;
  deal->cell = on_device(trial, input->cell, input->rows * sizeof *input->cell);
  deal->value = on_device(trial, input->value, input->rows * bytes);
  if (trial->call.way == BY_LIBRARY) return;
  size_t count = (size_t)input->rows * deal->copies;
  deal->dealt_cell = on_device(trial, NULL, count * sizeof *deal->dealt_cell);
  deal->dealt_value = on_device(trial, NULL, count * bytes);
  deal->dealt_row = on_device(trial, NULL, count * sizeof *deal->dealt_row);
}

void stress_prepare_trial(stress_trial *trial, const stress_round *round, const stress_input *input) {
  const stress_case *tested = round->tested;
  const pkm_stress_subject *subject = &tested->subject;
  *trial = (stress_trial){round, input, subject->device == PKM_CUDA ? &stress_gpu : &stress_cpu,
                          .call = {.way = tested->way, .shared = tested->shared}};
  trial->words_bytes = (size_t)input->cells * round->n * word_bytes(round);
  trial->table_bytes = subject->read ? input->cells * subject->cell_bytes : trial->words_bytes;
  trial->expected = stress_cpu.allocate(trial->words_bytes);
  trial->actual = stress_cpu.allocate(trial->words_bytes);
  if (subject->read) trial->host_table = stress_cpu.allocate(trial->table_bytes);
  ask_oracle(trial);
}

void stress_open_trial(stress_trial *trial) {
  const stress_round *round = trial->round;
  const stress_input *input = trial->input;
  const stress_case *tested = round->tested;
  const pkm_stress_subject *subject = &tested->subject;
  stress_call *call = &trial->call;
  call->table = (pkm_table){
      sizeof(pkm_table), on_device(trial, NULL, trial->table_bytes), input->cells, round->type, subject->op, round->n,
      subject->wide};
  call->context = (pkm_context){sizeof(pkm_context), subject->device, .strategy = tested->strategy};
  size_t scratch = tested->scratch_bytes ? tested->scratch_bytes(&call->context, &call->table, input->rows) : 0;
  call->context.workspace_bytes = scratch;
  if (scratch) call->context.workspace = on_device(trial, NULL, scratch);
  if (tested->way == BY_TRY_OFFER_N) call->busy = on_device(trial, NULL, sizeof *call->busy);
  trial->expected_on_device = on_device(trial, trial->expected, trial->words_bytes);
  place_input(trial);
}

void stress_close_trial(stress_trial *trial) {
  while (trial->array_count) trial->device->release(trial->arrays[--trial->array_count]);
  stress_cpu.release(trial->expected);
  stress_cpu.release(trial->actual);
  stress_cpu.release(trial->host_table);
}

/* As given, reversed, or by a prime stride, which visits every group once because there are fewer groups than that. */
static void reorder(stress_trial *trial, uint64_t seed) {
  static const uint32_t primes[] = {2654435761U, 2246822519U, 3266489917U, 668265263U, 374761393U};
  stress_deal *deal = &trial->deal;
  if (deal->grain && trial->dealt_order == seed) return;
  trial->dealt_order = seed;
  deal->copies_adjoin = one_in(&seed, 2);
  deal->grain = one_in(&seed, 2) ? 1 : 32;
  uint32_t groups = (uint32_t)at_least(deal->rows / deal->grain, 1);
  switch (draw_below(&seed, 4)) {
    case 0: deal->stride = 1, deal->offset = 0; break;
    case 1: deal->stride = deal->offset = groups - 1; break;
    default: deal->stride = primes[draw_below(&seed, LENGTH(primes))], deal->offset = draw_below(&seed, groups);
  }
  trial->device->deal(deal);
}

static void clear(stress_trial *trial) {
  const stress_call *call = &trial->call;
  const pkm_stress_subject *subject = &trial->round->tested->subject;
  trial->device->set_ones(call->table.words, trial->table_bytes);
  if (subject->clear) {
    memset(trial->host_table, 0xFF, trial->table_bytes);
    subject->clear(trial->host_table, call->table.cells);
    trial->device->copy(call->table.words, trial->host_table, trial->table_bytes);
  }
  if (call->way == BY_TRY_OFFER_N) {
    trial->device->set_ones(call->context.workspace, call->context.workspace_bytes);
    trial->device->copy(call->busy, &(unsigned long long){0}, sizeof *call->busy);
  }
}

static void reduce_batch(stress_trial *trial, const stress_run *run, uint32_t begin, uint32_t end) {
  const pkm_stress_subject *subject = &trial->round->tested->subject;
  const stress_deal *deal = &trial->deal;
  stress_call *call = &trial->call;
  int dealt = call->way != BY_LIBRARY;
  pkm_stress_batch batch = {
      .size = sizeof batch,
      .table = call->table.words,
      .cells = call->table.cells,
      .count = end - begin,
      .cell = (dealt ? deal->dealt_cell : deal->cell) + begin,
      .value = (dealt ? deal->dealt_value : deal->value) + (size_t)begin * deal->value_parts,
      .row = dealt ? deal->dealt_row + begin : NULL,
      .blocks = run->blocks,
      .threads = run->threads,
      .user = call->way == BY_USER ? subject->user : call,
  };
  call->first_row = deal->first_row + begin;
  if (dealt) {
    trial->device->spread(subject->reduce, &batch, value_bytes(trial->round->type));
  } else {
    subject->reduce(&batch);
  }
}

static void read_own_layout(stress_trial *trial) {
  const pkm_table *table = &trial->call.table;
  trial->device->copy(trial->host_table, table->words, trial->table_bytes);
  for (uint64_t slot = 0; slot < table->cells * table->n; slot++) {
    any_value value = {0};
    int64_t row = trial->round->tested->subject.read(trial->host_table, table->cells, slot, &value);
    stress_write_word(trial->round, trial->actual, slot, value.bits, row);
  }
}

static pkm_wide word_at(const pkm_table *table, const void *words, uint64_t slot) {
  return table->wide ? ((const pkm_wide *)words)[slot] : (pkm_wide){~0ULL, ((const pkm_word *)words)[slot]};
}

static stress_mismatch compare(stress_trial *trial) {
  const pkm_table *table = &trial->call.table;
  stress_mismatch first = {0};
  if (trial->round->tested->subject.read) {
    read_own_layout(trial);
  } else if (trial->device->same(table->words, trial->expected_on_device, trial->words_bytes)) {
    return first;
  } else {
    trial->device->copy(trial->actual, table->words, trial->words_bytes);
  }
  for (uint32_t slot = 0; slot < table->cells * table->n; slot++) {
    pkm_wide expected = word_at(table, trial->expected, slot);
    pkm_wide actual = word_at(table, trial->actual, slot);
    if ((expected.hi != actual.hi || expected.lo != actual.lo) && first.slots++ == 0) {
      first = (stress_mismatch){slot / table->n, slot % table->n, expected, actual, 1};
    }
  }
  return first;
}

static uint64_t contended_offers(const stress_trial *trial, const stress_run *run) {
  const stress_call *call = &trial->call;
  /* The library gives a small batch to one CPU thread. */
  if (call->way == BY_LIBRARY && call->context.device == PKM_CPU && !trial->round->bulk) return 0;
  uint64_t needed = (uint64_t)CROWD * run->batch_count * (call->shared ? run->blocks : 1);
  unsigned k = 0;
  while ((uint64_t)trial->deal.copies << k < needed) k++;
  return trial->rows_in_cells_of[k] * trial->deal.copies;
}

stress_result stress_try(stress_trial *trial, const stress_run *run) {
  stress_call *call = &trial->call;
  stress_result result = {.contended = contended_offers(trial, run)};
  call->context.threads = run->threads;
  call->as_points = run->as_points;
  call->max_spins = run->max_spins;
  call->delay_seed = run->delay_seed;
  if (call->way != BY_LIBRARY) reorder(trial, run->order_seed);
  clear(trial);
  trial->device->wait();

  if (run->crowded) trial->device->crowd();
  for (uint32_t b = 0; b < run->batch_count; b++) {
    reduce_batch(trial, run, run->batches[b].begin, run->batches[b].end);
    result.offers += run->batches[b].end - run->batches[b].begin;
  }
  trial->device->wait();

  if (call->busy) trial->device->copy(&result.busy, call->busy, sizeof result.busy);
  result.mismatch = compare(trial);
  return result;
}
