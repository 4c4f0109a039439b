/* An input and its oracle's table, on the case's device, ready for any number of runs. */
#ifndef LIB_STRESS_TRIAL_H
#define LIB_STRESS_TRIAL_H

#include "lib/stress/device.h"
#include "lib/stress/input.h"

enum { MOST_ARRAYS = 12 };

typedef struct {
  const stress_round *round;
  const stress_input *input;
  const stress_device *device;
  stress_call call;
  stress_deal deal;
  uint64_t dealt_order; /* the seed of the order that `deal` last wrote */
  size_t table_bytes, words_bytes;
  void *expected, *expected_on_device;
  void *actual, *host_table;     /* as words, and in the subject's own layout */
  uint64_t rows_in_cells_of[32]; /* [k]: the rows whose cell has 2^k or more */
  void *arrays[MOST_ARRAYS];     /* on the device */
  unsigned array_count;
} stress_trial;

/* The first slot that differs. A narrow word is in the upper half. */
typedef struct {
  uint32_t cell, rank;
  pkm_wide expected, actual;
  uint64_t slots; /* how many differ */
} stress_mismatch;

typedef struct {
  uint64_t offers, contended, busy;
  stress_mismatch mismatch; /* its `slots` is 0 if the table was right */
} stress_result;

/* Asks the oracle. It does not touch the device, so it may run beside another trial. */
void stress_prepare_trial(stress_trial *trial, const stress_round *round, const stress_input *input);

/* Puts a prepared trial on its device. */
void stress_open_trial(stress_trial *trial);

stress_result stress_try(stress_trial *trial, const stress_run *run);

/* Frees a prepared trial, open or not. */
void stress_close_trial(stress_trial *trial);

#endif
