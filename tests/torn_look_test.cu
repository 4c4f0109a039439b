// A look through L1 is outside the PTX memory model, which promises nothing of a load at block scope that races with
// another block. The sweep relies on it to give a word that the slot has held, never halves of two.
#include "lib/core/select.h"
#include "tests/support/memory.h"

constexpr unsigned SLOTS = 512;
constexpr unsigned ROUNDS = 4000;

enum Look { THROUGH_L1, IN_HALVES };

struct Sightings {
  pkmi_u64 torn, changed;
};

// Each word's lower half follows from its upper half. The empty word's does too.
static __device__ pkmi_u64 lower_half_of(pkmi_u64 hi) { return ~(~hi * 0x9E3779B97F4A7C15ULL << 1); }

// Even warps lower the slots as the sweep does, and odd ones look at them.
static __global__ void race(const __grid_constant__ pkmi_select select, Look look, Sightings *sightings) {
  const int mode = PKMI_WIDE | PKMI_NEAR_LOOK;
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned cell = (thread / 64 * 32 + thread % 32) % SLOTS;
  const pkm_wide *slot = (const pkm_wide *)select.table.words + cell;
  if (thread / 32 % 2 == 0) {
    for (pkmi_u64 round = 1; round <= ROUNDS; round++) {
      pkmi_u64 hi = ~(round << 32 | thread);
      pkmi_offer_to_cell(mode, select.locks != nullptr, &select, cell, pkmi_halves(hi, lower_half_of(hi)));
    }
    return;
  }
  Sightings own = {0, 0};
  pkmi_u64 before = ~0ULL;
  for (unsigned round = 0; round < 8 * ROUNDS; round++) {
    pkm_wide seen = look == THROUGH_L1 ? pkmi_load(mode, slot)
                                       : pkmi_halves(pkmi_load_acquire_64(&slot->hi), pkmi_load_acquire_64(&slot->lo));
    own.torn += seen.lo != lower_half_of(seen.hi);
    own.changed += seen.hi != before;
    before = seen.hi;
  }
  atomicAdd(&sightings->torn, own.torn);
  atomicAdd(&sightings->changed, own.changed);
}

static Sightings run_race(Look look, bool locked) {
  pkm_table table = {sizeof table, filled(ON_GPU, 0xFF, SLOTS * sizeof(pkm_wide)), SLOTS, PKM_U64, PKM_MIN, 1, 1};
  pkmi_select select = {};
  select.table = table;
  if (locked) select.locks = (pkm_lock *)filled(ON_GPU, 0xFF, SLOTS * sizeof(pkm_lock));
  Sightings *sightings = (Sightings *)filled(ON_GPU, 0, sizeof *sightings);
  race<<<128, 256>>>(select, look, sightings);
  CHECK_EQUAL(cudaGetLastError(), cudaSuccess);
  return *(Sightings *)download(ON_GPU, sightings, sizeof *sightings);
}

TEST_ON_GPU(WideLook, ThroughL1IsNeverTornByACasOrByALockHoldersStore) {
  for (int locked = 0; locked < 2; locked++) {
    Sightings sightings = run_race(THROUGH_L1, locked);
    CHECK_EQUAL(sightings.torn, 0);
    CHECK(sightings.changed > 100000);  // so the looks did race with the writes
  }
}

TEST_ON_GPU(WideLook, InTwoHalvesIsCaughtTorn) { CHECK(run_race(IN_HALVES, false).torn > 0); }
