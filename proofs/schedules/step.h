/* The model checker's vocabulary: the call that a thread makes, the race of such calls, and their atomic steps. */
#ifndef PROOFS_SCHEDULES_STEP_H
#define PROOFS_SCHEDULES_STEP_H

#include <stdint.h>

typedef __uint128_t bits128;

/* Memory is one cell, as locations of 64 bits, and its lock. A wide slot is two locations, the lower half first. */
enum { LOCK = 7, LOCATIONS = 8 };

enum { MOST_THREADS = 5, MOST_SLOTS = 4 };

/* The header's functions, each in either width. */
typedef enum {
  NO_CALL,
  READ,
  OFFER,
  OFFER_CAS,
  OFFER_WARP,
  FETCH_OFFER,
  OFFER_N,
  TRY_OFFER_N,
  RETRY_OFFER_N
} call_kind;

typedef struct {
  bits128 word;
  uint32_t kind, n, max_spins;
  uint16_t wide;
  uint16_t l1_look; /* with PKMI_NEAR_LOOK, as the library's kernels call it */
} call;

/* The code under proof: makes one call. Returns the word that was read or fetched, or a pkm_outcome, or 0. */
typedef bits128 call_fn(const call *job);

/* One call for each thread, all on the same cell, with the same width and n. */
typedef struct {
  call_fn *code;
  call calls[MOST_THREADS];
  unsigned threads;
} race;

typedef enum { LOAD, STORE, CAS, MIN, RETURN } step_kind;

typedef enum { RELAXED, ACQUIRE, RELEASE, THROUGH_L1 } step_order;

typedef struct {
  bits128 operand; /* what to write, or what the call returned */
  bits128 expected;
  uint32_t kind, order, location;
  uint32_t span; /* 2 for a 128-bit access, else 1 */
} step;

#endif
