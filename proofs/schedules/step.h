/* What a thread is asked to do, and the steps by which it does it. */
#ifndef PROOFS_SCHEDULES_STEP_H
#define PROOFS_SCHEDULES_STEP_H

#include <stdint.h>

typedef __uint128_t datum;

/* Memory is one cell, as locations of 64 bits, and its lock. A wide slot is two locations, the lower half first. */
enum { LOCK = 7, LOCATIONS = 8 };

/* The header's functions, each in either width. */
typedef enum { NO_CALL, READ, OFFER, OFFER_CAS, OFFER_WARP, OFFER_N, TRY_OFFER_N, RETRY_OFFER_N } form;

typedef struct {
  datum word;
  uint32_t form, n, max_spins;
  uint16_t wide;
  uint16_t near; /* with PKMI_NEAR_LOOK, as the library's kernels call it */
} call;

typedef enum { LOAD, STORE, CAS, MIN, RETURN } step_kind;

typedef enum { RELAXED, ACQUIRE, RELEASE, NEAR } step_order;

typedef struct {
  datum operand; /* what to write, or what the call returned */
  datum expected;
  uint32_t kind, order, location;
  uint32_t span; /* 2 for a 128-bit access, else 1 */
} step;

#endif
