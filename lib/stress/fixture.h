/* A fixture holds one test input, its expected table and the buffers on the device, for any number of trials. */
#ifndef LIB_STRESS_FIXTURE_H
#define LIB_STRESS_FIXTURE_H

#include "lib/stress/device.h"
#include "lib/stress/input.h"

enum { MOST_ARRAYS = 12 };

typedef struct {
  const stress_round *round;
  const stress_input *input;
  const stress_device *device;
  stress_call call;
  stress_permutation order;
  uint64_t order_seed; /* from which `order` was last drawn */
  size_t table_bytes, words_bytes;
  void *expected, *expected_on_device;
  void *actual, *host_table;     /* as words, and in the subject's own layout */
  uint64_t rows_in_cells_of[32]; /* [k]: how many rows are in cells of 2^k rows or more */
  void *arrays[MOST_ARRAYS];     /* on the device */
  unsigned array_count;
} stress_fixture;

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

/* Computes the expected table. It does not touch the device, so it may overlap another fixture's trials. */
void stress_prepare_fixture(stress_fixture *fixture, const stress_round *round, const stress_input *input);

/* Copies a prepared fixture to its device. */
void stress_open_fixture(stress_fixture *fixture);

stress_result stress_run_trial(stress_fixture *fixture, const stress_trial *trial);

/* Frees a prepared fixture, open or not. */
void stress_close_fixture(stress_fixture *fixture);

#endif
