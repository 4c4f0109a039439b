/* Every f32, i32 and u32, under every op. */
#include "proofs/exhaustion/sweep.h"

#include "proofs/exhaustion/ops.h"
#include "tests/support/shim.h"

static void sweep(sweep_type type) {
  for (uint64_t first = 0; first <= UINT32_MAX && !test_has_failed(); first += SWEEP_BLOCK) {
    for (unsigned i = 0; i < OP_COUNT; i++) {
      sweep_faults faults = sweep_block(type, OPS[i], (uint32_t)first);
      note("op %d, in the block from value number %#x", OPS[i], (unsigned)first);
      CHECK(!faults.misordered);
      CHECK(!faults.misread);
      CHECK(!faults.wrongly_empty);
      CHECK(!faults.miswidened);
    }
  }
}

TEST(Sweep, EveryF32KeepsItsOrderAndDecodes) { sweep(SWEEP_F32); }

TEST(Sweep, EveryI32KeepsItsOrderAndDecodes) { sweep(SWEEP_I32); }

TEST(Sweep, EveryU32KeepsItsOrderAndDecodes) { sweep(SWEEP_U32); }
