/* Runs one stress trial: permutes the input, clears the table, reduces the batches and compares with the oracle. */
#include "lib/stress/fixture.h"

#include <string.h>

#include "lib/stress/types.h"

/* An offer is contended if its cell averages this many for each batch, and for each block's table in shared memory. */
enum { CONTENDED_OFFERS = 16 };

static void *on_device(stress_fixture *fixture, const void *host, size_t bytes) {
  void *data = fixture->arrays[fixture->array_count++] = fixture->device->allocate(bytes);
  if (host) fixture->device->copy(data, host, bytes);
  return data;
}

static void ask_oracle(stress_fixture *fixture) {
  uint32_t *cell_rows = stress_cpu.allocate(fixture->input->cells * sizeof *cell_rows);
  stress_oracle(fixture->round, fixture->input, fixture->expected, cell_rows);
  for (uint32_t cell = 0; cell < fixture->input->cells; cell++) {
    for (unsigned k = 0; (uint64_t)cell_rows[cell] >> k; k++) fixture->rows_in_cells_of[k] += cell_rows[cell];
  }
  stress_cpu.release(cell_rows);
}

static void upload_input(stress_fixture *fixture) {
  const stress_input *input = fixture->input;
  size_t bytes = value_bytes(fixture->round->type);
  stress_permutation *order = &fixture->order;
  *order = (stress_permutation){.first_row = input->first_row, .rows = input->rows, .value_parts = (uint32_t)bytes / 4};
  order->copies = fixture->round->copies;
  order->cell = on_device(fixture, input->cell, input->rows * sizeof *input->cell);
  order->value = on_device(fixture, input->value, input->rows * bytes);
  if (!fixture->round->permutes) return;
  size_t count = (size_t)input->rows * order->copies;
  order->out_cell = on_device(fixture, NULL, count * sizeof *order->out_cell);
  order->out_value = on_device(fixture, NULL, count * bytes);
  order->out_row = on_device(fixture, NULL, count * sizeof *order->out_row);
}

void stress_prepare_fixture(stress_fixture *fixture, const stress_round *round, const stress_input *input) {
  const stress_case *tested = round->tested;
  const pkm_stress_subject *subject = &tested->subject;
  *fixture = (stress_fixture){round, input, subject->device == PKM_CUDA ? &stress_gpu : &stress_cpu,
                              .call = {.api = tested->api, .shared = tested->shared, .request = tested->request}};
  fixture->call.device = fixture->device;
  fixture->words_bytes = (size_t)input->cells * round->n * word_bytes(round);
  fixture->table_bytes = subject->read ? input->cells * subject->cell_bytes : fixture->words_bytes;
  fixture->expected = stress_cpu.allocate(fixture->words_bytes);
  fixture->actual = stress_cpu.allocate(fixture->words_bytes);
  if (subject->read) fixture->host_table = stress_cpu.allocate(fixture->table_bytes);
  ask_oracle(fixture);
}

void stress_open_fixture(stress_fixture *fixture) {
  const stress_round *round = fixture->round;
  const stress_input *input = fixture->input;
  const stress_case *tested = round->tested;
  const pkm_stress_subject *subject = &tested->subject;
  stress_call *call = &fixture->call;
  void *words = on_device(fixture, NULL, fixture->table_bytes);
  call->table = (pkm_table){sizeof(pkm_table), words, input->cells, round->type, subject->op, round->n, subject->wide};
  call->context = (pkm_context){sizeof(pkm_context), subject->device, .strategy = tested->strategy};
  size_t workspace = tested->workspace_bytes ? tested->workspace_bytes(&call->context, &call->table, input->rows) : 0;
  if (tested->api == BY_TRY_OFFER_N) workspace = input->cells * sizeof(pkm_lock);
  call->context.workspace_bytes = workspace;
  if (workspace) call->context.workspace = on_device(fixture, NULL, workspace);
  if (tested->api == BY_TRY_OFFER_N) call->busy = on_device(fixture, NULL, sizeof *call->busy);
  fixture->expected_on_device = on_device(fixture, fixture->expected, fixture->words_bytes);
  upload_input(fixture);
}

void stress_close_fixture(stress_fixture *fixture) {
  while (fixture->array_count) fixture->device->release(fixture->arrays[--fixture->array_count]);
  for (int i = 0; i < BUFFER_COUNT; i++) {
    if (fixture->call.buffers[i].data) fixture->device->release(fixture->call.buffers[i].data);
  }
  stress_cpu.release(fixture->expected);
  stress_cpu.release(fixture->actual);
  stress_cpu.release(fixture->host_table);
}

/* Orders the chunks as given, reversed, or by a prime stride, which visits each once as it exceeds their number. */
static void reorder(stress_fixture *fixture, uint64_t seed) {
  static const uint32_t primes[] = {2654435761U, 2246822519U, 3266489917U, 668265263U, 374761393U};
  stress_permutation *order = &fixture->order;
  if (order->chunk_rows && fixture->order_seed == seed) return;
  fixture->order_seed = seed;
  order->adjacent_copies = one_in(&seed, 2);
  order->chunk_rows = one_in(&seed, 2) ? 1 : 32;
  uint32_t chunks = (uint32_t)at_least(order->rows / order->chunk_rows, 1);
  switch (draw_below(&seed, 4)) {
    case 0: order->stride = 1, order->offset = 0; break;
    case 1: order->stride = order->offset = chunks - 1; break;
    default: order->stride = primes[draw_below(&seed, LENGTH(primes))], order->offset = draw_below(&seed, chunks);
  }
  fixture->device->permute(order);
}

static void clear(stress_fixture *fixture) {
  const stress_call *call = &fixture->call;
  const pkm_stress_subject *subject = &fixture->round->tested->subject;
  /* The library's results start as ones, which no count or total is. */
  int empty = accumulates(fixture->round->tested) && call->api != BY_LIBRARY ? 0 : 0xFF;
  fixture->device->fill(call->table.words, empty, fixture->table_bytes);
  if (subject->clear) {
    memset(fixture->host_table, empty, fixture->table_bytes);
    subject->clear(fixture->host_table, call->table.cells);
    fixture->device->copy(call->table.words, fixture->host_table, fixture->table_bytes);
  }
  if (call->api == BY_TRY_OFFER_N) {
    fixture->device->fill(call->context.workspace, 0xFF, call->context.workspace_bytes);
    fixture->device->copy(call->busy, &(unsigned long long){0}, sizeof *call->busy);
  }
}

static void reduce_batch(stress_fixture *fixture, const stress_trial *trial, uint32_t begin, uint32_t end) {
  const pkm_stress_subject *subject = &fixture->round->tested->subject;
  const stress_permutation *order = &fixture->order;
  stress_call *call = &fixture->call;
  int permuted = fixture->round->permutes;
  pkm_stress_batch batch = {
      .size = sizeof batch,
      .table = call->table.words,
      .cells = call->table.cells,
      .count = end - begin,
      .cell = (permuted ? order->out_cell : order->cell) + begin,
      .value = (permuted ? order->out_value : order->value) + (size_t)begin * order->value_parts,
      .row = permuted ? order->out_row + begin : NULL,
      .blocks = trial->blocks,
      .threads = trial->threads,
      .user = call->api == BY_USER ? subject->user : call,
  };
  call->first_row = order->first_row + begin;
  if (call->api != BY_LIBRARY) fixture->device->dispatch(subject->reduce, &batch, value_bytes(fixture->round->type));
  if (call->api == BY_LIBRARY) subject->reduce(&batch); /* the library starts its own threads */
}

static void read_own_layout(stress_fixture *fixture) {
  const pkm_table *table = &fixture->call.table;
  fixture->device->copy(fixture->host_table, table->words, fixture->table_bytes);
  for (uint64_t slot = 0; slot < table->cells * table->n; slot++) {
    any_value value = {0};
    int64_t row = fixture->round->tested->subject.read(fixture->host_table, table->cells, slot, &value);
    if (accumulates(fixture->round->tested)) {
      ((uint64_t *)fixture->actual)[slot] = row < 0 ? 0 : stress_plain_total(table->type, value.bits);
    } else {
      stress_write_word(fixture->round, fixture->actual, slot, value.bits, row);
    }
  }
}

static pkm_wide word_at(const pkm_table *table, const void *words, uint64_t slot) {
  return table->wide ? ((const pkm_wide *)words)[slot] : (pkm_wide){~0ULL, ((const pkm_word *)words)[slot]};
}

static stress_mismatch compare(stress_fixture *fixture) {
  const pkm_table *table = &fixture->call.table;
  stress_mismatch first = {0};
  if (fixture->round->tested->subject.read) {
    read_own_layout(fixture);
  } else if (fixture->device->same(table->words, fixture->expected_on_device, fixture->words_bytes)) {
    return first;
  } else {
    fixture->device->copy(fixture->actual, table->words, fixture->words_bytes);
  }
  for (uint32_t slot = 0; slot < table->cells * table->n; slot++) {
    pkm_wide expected = word_at(table, fixture->expected, slot);
    pkm_wide actual = word_at(table, fixture->actual, slot);
    if ((expected.hi != actual.hi || expected.lo != actual.lo) && first.slots++ == 0) {
      first = (stress_mismatch){slot / table->n, slot % table->n, expected, actual, 1};
      if (fixture->call.request.count) first.cell = slot % table->cells, first.rank = slot / table->cells;
    }
  }
  return first;
}

static uint64_t contended_offers(const stress_fixture *fixture, const stress_trial *trial) {
  const stress_call *call = &fixture->call;
  /* The library gives a small batch to one CPU thread. */
  if (call->api == BY_LIBRARY && call->context.device == PKM_CPU && !fixture->round->bulk) return 0;
  uint64_t needed = (uint64_t)CONTENDED_OFFERS * trial->batch_count * (call->shared ? trial->blocks : 1);
  unsigned k = 0;
  while ((uint64_t)fixture->order.copies << k < needed) k++;
  return fixture->rows_in_cells_of[k] * fixture->order.copies;
}

stress_result stress_run_trial(stress_fixture *fixture, const stress_trial *trial) {
  const stress_case *tested = fixture->round->tested;
  stress_call *call = &fixture->call;
  stress_result result = {.contended = contended_offers(fixture, trial)};
  call->context.threads = trial->threads;
  call->as_points = trial->as_points;
  call->max_spins = trial->max_spins;
  call->delay_seed = trial->delay_seed;
  call->fits_digits = trial->fits_digits;
  if (fixture->round->permutes) reorder(fixture, trial->order_seed);
  clear(fixture);
  if (tested->begin) tested->begin(call, fixture->order.value, fixture->order.rows);
  fixture->device->wait();

  if (trial->background_load) fixture->device->start_load();
  for (uint32_t b = 0; b < trial->batch_count; b++) {
    reduce_batch(fixture, trial, trial->batches[b].begin, trial->batches[b].end);
    result.offers += trial->batches[b].end - trial->batches[b].begin;
  }
  if (tested->end) tested->end(call);
  fixture->device->wait();

  if (call->busy) fixture->device->copy(&result.busy, call->busy, sizeof result.busy);
  result.mismatch = compare(fixture);
  return result;
}
