#include "lib/src/fit.h"

#include <packmin/detail/sizes.h>

#include "lib/src/table.h"

#define MIB (1ULL << 20)

enum {
  MOST_SLICES = 8,
  GOOD_DEPTH = 15, /* with runs of 7 records, 2^26 cells take 12% longer than with twice the slices */
  MOST_DEPTH = 63,
  LEAST_SIEVE_BYTES = 4096,
  LIST_ALIGNMENT = 128,
};

/* The lists have room for every row and a quarter more, and for what the stages may add. At most, the scratch is the
 * table's size and 1 GiB, and a record's number fits 32 bits. */
size_t pkmi_list_bytes(const pkm_table *table, uint64_t rows) {
  uint64_t most = pkmi_smaller(pkmi_table_bytes(table), 8192 * MIB) / 16 * 16 + 1023 * MIB;
  uint64_t records = pkmi_smaller(rows, most) / 64 * 80;
  return pkmi_smaller(records * pkmi_record_bytes(pkmi_table_mode(table)) + 48 * MIB, most);
}

unsigned pkmi_sweep_room(const pkm_table *table, const pkmi_sweep *sweep) {
  return sweep->shared_limit - pkmi_queue_bytes(pkmi_table_mode(table));
}

static unsigned stage_bytes(int mode, unsigned shift, unsigned depth) {
  return pkmi_stage_bytes(mode, &(pkmi_buckets){.shift = shift, .depth = depth});
}

static int stages_well(int mode, unsigned shift, unsigned room) {
  return 1U << shift <= PKMI_MOST_BUCKETS && stage_bytes(mode, shift, GOOD_DEPTH) + LEAST_SIEVE_BYTES <= room;
}

static unsigned deepest_stage(int mode, unsigned shift, unsigned room) {
  unsigned depth = MOST_DEPTH;
  while (stage_bytes(mode, shift, depth) > room) depth -= 2;
  return depth;
}

/* Takes the fewest buckets that shared memory can reduce whole. If the stage would then be too shallow, each is cut
 * into slices, whose blocks all read its list. */
static int cut_into_slices(const pkm_table *table, pkmi_sweep *sweep) {
  pkmi_buckets *buckets = &sweep->buckets;
  int mode = pkmi_table_mode(table);
  unsigned room = pkmi_sweep_room(table, sweep);
  unsigned line_bytes = pkmi_shared_cell_bytes(table) << PKMI_LINE_SHIFT;
  unsigned least_chained = 8 * pkmi_chunk_rows(mode);
  unsigned fitting = (table->n > 1 ? sweep->shared_limit - pkmi_chain_bytes(mode, least_chained) : room) / line_bytes;
  if (fitting == 0 || !stages_well(mode, PKMI_LEAST_BUCKET_SHIFT, room)) return 0;
  uint64_t lines;
  for (buckets->shift = PKMI_LEAST_BUCKET_SHIFT;; buckets->shift++) {
    lines = pkmi_divide_up(table->cells, 1ULL << (buckets->shift + PKMI_LINE_SHIFT));
    if (lines <= fitting || !stages_well(mode, buckets->shift + 1, room)) break;
  }
  buckets->slices = (unsigned)pkmi_divide_up(lines, fitting);
  unsigned slice_lines = (unsigned)pkmi_divide_up(lines, buckets->slices);
  buckets->slice_cells = slice_lines << PKMI_LINE_SHIFT;
  unsigned spare = sweep->shared_limit - slice_lines * line_bytes - pkmi_chain_bytes(mode, 0);
  buckets->chained = table->n > 1 ? spare / (pkmi_word_bytes(mode) + 4) / 4 * 4 : 0;
  buckets->depth = deepest_stage(mode, buckets->shift, room);
  return lines << PKMI_LINE_SHIFT <= PKMI_MOST_PLACES && buckets->slices <= MOST_SLICES;
}

int pkmi_fit_buckets(const pkmi_job *job, pkmi_scratch *scratch, pkmi_sweep *sweep) {
  pkmi_buckets *buckets = &sweep->buckets;
  int mode = pkmi_table_mode(&job->table);
  if (!cut_into_slices(&job->table, sweep)) return 0;
  uint64_t records = (pkmi_list_bytes(&job->table, job->batch.rows) - LIST_ALIGNMENT) / pkmi_record_bytes(mode);
  buckets->capacity = (unsigned)(records >> buckets->shift) / LIST_ALIGNMENT * LIST_ALIGNMENT;
  buckets->lengths = scratch->lengths;
  buckets->words = scratch->lists + -(uintptr_t)scratch->lists % LIST_ALIGNMENT;
  buckets->places = pkmi_slot(mode, buckets->words, (uint64_t)buckets->capacity << buckets->shift);
  return buckets->capacity > 2 * buckets->depth * sweep->blocks;
}

/* The finest sieve that fits. A finer group is worth more than a finer tile. */
static pkmi_sieve finest_sieve(uint64_t cells, unsigned room, pkmi_scratch *scratch) {
  for (pkmi_sieve sieve = {.memory = &scratch->sieve};; sieve.group_shift++) {
    uint64_t groups = pkmi_round_up(pkmi_divide_up(cells, 1ULL << sieve.group_shift), PKMI_SURVEY_GROUPS);
    if (groups > PKMI_MOST_GROUPS) continue;
    sieve.groups = (unsigned)groups;
    for (sieve.tile_shift = PKMI_LEAST_TILE_SHIFT; sieve.tile_shift <= PKMI_GREATEST_TILE_SHIFT; sieve.tile_shift++) {
      if (groups >> sieve.tile_shift <= PKMI_MOST_TILES && pkmi_sieve_bytes(&sieve) <= room) return sieve;
    }
  }
}

void pkmi_fit_sieve(const pkm_table *table, pkmi_scratch *scratch, pkmi_sweep *sweep) {
  const unsigned leaves_l1_enough = 160 * 1024;
  int mode = pkmi_table_mode(table);
  int deals = sweep->sink == PKMI_TO_BUCKETS;
  unsigned room = pkmi_sweep_room(table, sweep);
  unsigned staged = deals ? stage_bytes(mode, sweep->buckets.shift, GOOD_DEPTH) : 0;
  sweep->sieve = finest_sieve(table->cells, (unsigned)pkmi_smaller(room - staged, leaves_l1_enough), scratch);
  if (deals) sweep->buckets.depth = deepest_stage(mode, sweep->buckets.shift, room - pkmi_sieve_bytes(&sweep->sieve));
}
