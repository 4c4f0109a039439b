/* What to try next. A round is one input and its oracle; a run is one way to feed that input to the case. Both are
 * functions of the seed and their numbers alone, so that a command line can name them. */
#ifndef LIB_STRESS_ROUND_H
#define LIB_STRESS_ROUND_H

#include "lib/stress/case.h"

typedef enum { ANY_CELL, ONE_CELL, CELL_PER_WARP, ZIPF_CELLS, FEW_TO_A_CELL } stress_places;

typedef enum { RANDOM_VALUES, CLOSE_VALUES, FEW_VALUES, EQUAL_VALUES, IMPROVING_VALUES, SPECIAL_VALUES } stress_values;

/* A pattern fixes where rows go, what they hold, or both. The round draws what is left zero here. */
typedef struct {
  const char *name;
  stress_places places;
  stress_values values;
  uint32_t copies; /* how often each row is offered */
} stress_pattern;

enum { PATTERN_COUNT = 8 };
extern const stress_pattern stress_patterns[PATTERN_COUNT];

/* Most rounds are small, so that they can afford the worst contention. The others are bulk: millions of rows, to fill
 * a GPU and reach the library's tuned kernels, run many times to repay the serial oracle. */
typedef struct {
  const char *name;
  uint32_t cell_work;    /* in a small round: about the most slot updates in one cell, which cannot overlap, */
  uint32_t total_work;   /* and in all cells */
  uint32_t most_blocks;  /* in a small round */
  uint32_t runs;         /* in every round */
  uint32_t bulk_every;   /* one round in this many is bulk */
  uint32_t bulk_rows[2]; /* by pkm_device */
  uint32_t bulk_n[2];    /* by pkm_device: the largest n that the library takes in a bulk round */
  double bulk_seconds;   /* a bulk round adds runs for this long */
  int bulk_offers;       /* bulk rounds are not only for the library */
} stress_size;

enum { SIZE_COUNT = 3 };
extern const stress_size stress_sizes[SIZE_COUNT];

typedef struct {
  uint64_t number, seed;
  const stress_case *tested;
  const stress_pattern *pattern;
  const stress_size *size;
  int bulk;
  pkm_type type;
  uint32_t n;
  stress_places places;
  stress_values values;
  uint32_t rows, cells;
  uint64_t first_row;
} stress_round;

enum { MOST_BATCHES = 16 };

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
  int crowded;         /* other work competes for the device */
  int as_points;
} stress_run;

int stress_takes_bulk(const stress_size *size, const stress_case *tested);

/* Fills in the rest of a round from its fields up to `bulk`. It clears `bulk` where that could take minutes. */
void stress_draw_round(stress_round *round);

/* `rows` is the round's, or fewer while a failing input is being shrunk. */
stress_run stress_draw_run(const stress_round *round, uint32_t rows, uint64_t number);

static inline unsigned word_bytes(const stress_round *round) { return round->tested->subject.wide ? 16 : 8; }

#endif
