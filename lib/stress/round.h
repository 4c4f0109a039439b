/* The two units of a stress test. A round is one input for one case; a trial is one way to feed it to that case, and is
 * checked. Both follow from the seed and their numbers alone, so that a command line can repeat them. */
#ifndef LIB_STRESS_ROUND_H
#define LIB_STRESS_ROUND_H

#include "lib/stress/case.h"

typedef enum {
  ANY_CELL,
  ONE_CELL,
  CELL_PER_WARP,
  ZIPF_CELLS,
  FEW_ROWS_PER_CELL,
  RUNS,
  CROWDED_CELLS
} stress_distribution;

typedef enum {
  RANDOM_VALUES,
  CLOSE_VALUES,
  FEW_VALUES,
  EQUAL_VALUES,
  IMPROVING_VALUES,
  SPECIAL_VALUES,
  /* For sums alone. */
  CARRYING_VALUES,
  SPREAD_VALUES,
  OUTLYING_VALUES
} stress_values;

/* A --pattern fixes the rows' cells, their values, or both. Each round draws whichever is left zero here. */
typedef struct {
  const char *name;
  stress_distribution distribution;
  stress_values values;
  uint32_t copies; /* how often each row is offered to a selection */
  int cancels;     /* most values of a sum meet their negations */
} stress_pattern;

enum { PATTERN_COUNT = 8, SUM_PATTERN_COUNT = 11 };
extern const stress_pattern stress_patterns[PATTERN_COUNT], stress_sum_patterns[SUM_PATTERN_COUNT];

/* A --size. Most rounds are small, so that they can afford the worst contention. The others are bulk: millions of rows,
 * to fill a GPU and reach the library's tuned kernels, with many trials to repay the serial oracle. */
typedef struct {
  const char *name;
  uint32_t work_per_cell; /* in a small round: about the most slot updates in one cell */
  uint32_t total_work;    /* and in all cells together */
  uint32_t most_blocks;   /* in a small round */
  uint32_t trials;        /* in every round */
  uint32_t bulk_every;    /* one round in this many is bulk */
  uint32_t bulk_rows[2];  /* by pkm_device */
  uint32_t bulk_n[2];     /* by pkm_device: the largest n that the library takes in a bulk round */
  double bulk_seconds;    /* a bulk round adds trials for this long */
  int bulk_for_header;    /* if 0, only the library's cases get bulk rounds */
  uint32_t most_copies;   /* of each row, in a bulk round of the library's sums on a GPU */
} stress_size;

enum { SIZE_COUNT = 3 };
extern const stress_size stress_sizes[SIZE_COUNT], stress_sum_sizes[SIZE_COUNT];

typedef struct {
  uint64_t number, seed;
  const stress_case *tested;
  const stress_pattern *pattern;
  const stress_size *size;
  int bulk;
  pkm_type type;
  uint32_t n; /* slots in a cell. Those of sums are the words of the header's cell, or the results */
  stress_distribution distribution;
  stress_values values;
  uint32_t rows, cells;
  uint64_t first_row;
  int cancels;
  uint32_t copies;      /* how often each row is given */
  int permutes;         /* otherwise the rows stay in order, for the library to number them */
  uint32_t least_batch; /* about the fewest rows in a batch, unless there is only one */
} stress_round;

enum { MOST_BATCHES = 16 };

enum { BULK_BATCH = 1 << 17 }; /* the library gives smaller batches to one CPU thread, or to its plain kernel */

typedef struct {
  uint64_t number;
  uint64_t order_seed;
  uint32_t blocks, threads; /* one block on the CPU */
  uint32_t batch_count;
  struct {
    uint32_t begin, end;
  } batches[MOST_BATCHES];
  uint32_t max_spins;
  uint32_t delay_seed; /* 0 for no delays */
  int background_load; /* other work competes for the device */
  int as_points, fits_digits;
} stress_trial;

int stress_takes_bulk(const stress_size *size, const stress_case *tested);

/* Fills in the rest of a round from its fields up to `bulk`. The first, for a selection, clears `bulk` where that could
 * take minutes. */
void stress_draw_round(stress_round *round);
void stress_draw_sum_round(stress_round *round);

/* `rows` is the round's, or fewer while a failing input is being shrunk. */
stress_trial stress_draw_trial(const stress_round *round, uint32_t rows, uint64_t number);

static inline unsigned word_bytes(const stress_round *round) { return round->tested->subject.wide ? 16 : 8; }

/* The library is asked for f64, in which a lost row shows sooner. */
static inline pkm_type total_type(const stress_round *round) {
  return round->tested->api == BY_LIBRARY ? PKM_F64 : round->type;
}

#endif
