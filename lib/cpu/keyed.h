/* Keyed calls on the CPU. A thread reads a tile's cells a chunk at a time, and each reducer takes each chunk. */
#ifndef LIB_CPU_KEYED_H
#define LIB_CPU_KEYED_H

#include "lib/core/call.h"

enum {
  PKMI_CPU_CHUNK = 512,     /* rows: a chunk's arrays stay in L1 */
  PKMI_PREFETCH_AHEAD = 24, /* rows: about one trip to the last-level cache */
};

typedef struct {
  uint64_t first, tile_end; /* rows of the batch */
  unsigned count;
  int is_alone;                                         /* no other thread has the table */
  pkmi_u64 cells[PKMI_CPU_CHUNK + PKMI_PREFETCH_AHEAD]; /* PKMI_NO_CELL for a row that has none, and past the last */
} pkmi_cpu_chunk;

/* Moves on to the tile's next chunk, or returns 0 at its end. The first call has a chunk whose `count` is 0. */
int pkmi_read_chunk(const pkmi_source *source, pkmi_cpu_chunk *chunk);

/* The reducers. An accumulator's planes hold the cells from `first_cell` on, and rows of other cells are left out. */
void pkmi_select_chunk(const pkmi_source *source, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk);
void pkmi_accumulate_chunk(const pkmi_accumulator *accumulator, pkmi_u64 first_cell, const pkmi_cpu_chunk *chunk);

/* The executor's. */
pkm_status pkmi_reduce_on_cpu(const pkmi_call *call, const pkmi_request *given);
pkm_status pkmi_survey_on_cpu(const pkmi_call *call, const pkmi_survey *survey, pkmi_extent *found);

#endif
