/* where(max) over more rows than are in memory at once: the hour of each station's highest reading. One pass over the
 * batches finds the winning rows, and a second looks another column up in them. */
#include <packmin/reduce.h>
#include <stdio.h>
#include <stdlib.h>

enum { STATIONS = 5, BATCHES = 10, BATCH_ROWS = 100000 };

static uint8_t station[BATCH_ROWS];
static float reading[BATCH_ROWS];
static int16_t hour[BATCH_ROWS];
static pkm_error error;

/* Stands in for a file or a socket. */
static void read_batch(uint64_t first_row) {
  for (uint64_t i = 0; i < BATCH_ROWS; i++) {
    uint64_t row = first_row + i;
    station[i] = (uint8_t)(row % STATIONS);
    reading[i] = (float)(row * row % 999983) / 8;
    hour[i] = (int16_t)(row / 1000);
  }
}

static void must(pkm_status status) {
  if (status == PKM_OK) return;
  (void)fprintf(stderr, "%s\n", error.message);
  exit(1);
}

int main(void) {
  const uint64_t all_rows = (uint64_t)BATCHES * BATCH_ROWS;
  pkm_word words[STATIONS];
  pkm_table table = {.size = sizeof table, .words = words, .cells = STATIONS, .type = PKM_F32, .op = PKM_MAX};
  must(pkm_clear(NULL, &table, &error));
  for (uint64_t first = 0; first < all_rows; first += BATCH_ROWS) {
    read_batch(first);
    pkm_batch batch = {.size = sizeof batch, .rows = BATCH_ROWS, .first_row = first, .values = reading};
    must(pkm_scatter(NULL, &table, &batch, (pkm_column){station, PKM_U8}, &error));
  }

  float highest[STATIONS];
  int64_t rows[STATIONS];
  int16_t when[STATIONS];
  must(pkm_decode(NULL, &table, NULL, highest, rows, &error));
  for (uint64_t first = 0; first < all_rows; first += BATCH_ROWS) {
    read_batch(first);
    must(pkm_lookup(NULL, rows, STATIONS, (pkm_column){hour, PKM_I16}, first, BATCH_ROWS, NULL, when, &error));
  }
  for (int i = 0; i < STATIONS; i++) printf("station %d: %.3f at hour %d\n", i, highest[i], when[i]);
  return 0;
}
