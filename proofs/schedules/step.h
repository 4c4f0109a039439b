/* What a thread is asked to do, and the steps by which it does it. */
#ifndef PROOFS_SCHEDULES_STEP_H
#define PROOFS_SCHEDULES_STEP_H

#include <stdint.h>

typedef __uint128_t value;

/* Memory is one cell, as locations of 64 bits, and its lock. A wide slot is two locations, the lower half first. */
enum { LOCK = 7, LOCATIONS = 8 };

/* The header's functions, each in either width. */
typedef enum { NO_CALL, READ, OFFER, OFFER_CAS, OFFER_WARP, OFFER_N, TRY_OFFER_N, RETRY_OFFER_N } form;

typedef struct {
  value word;
  uint32_t form, wide, n, max_spins;
} call;

typedef enum { LOAD, STORE, CAS, MIN, RETURN } step_kind;

typedef struct {
  value operand; /* what to write, or what the call returned */
  value expected;
  uint32_t kind;
  uint32_t ordered; /* release for a store, acquire for the rest */
  uint32_t location;
  uint32_t span; /* 2 for a 128-bit access, else 1 */
} step;

#endif
