load("//proofs:broken.bzl", "broken_c_proof")
load("//tools:rules.bzl", "C11")

package(default_testonly = True)

# Optimised in every mode: unoptimised code keeps dead counters, and so a spin would never repeat a state.
OPTIMISED = ["-O2"]

cc_library(
    name = "step",
    hdrs = ["step.h"],
)

# The model checker, from the bottom up. It is handed the code under proof as a function pointer.
[cc_library(
    name = name,
    srcs = [name + ".c"],
    hdrs = [name + ".h"],
    copts = C11 + OPTIMISED,
    deps = deps,
) for name, deps in [
    ("set", []),
    (
        "thread",
        [
            ":set",
            ":step",
        ],
    ),
    (
        "memory",
        [
            ":set",
            ":step",
        ],
    ),
    (
        "invariants",
        [
            ":memory",
            "//lib:header",
        ],
    ),
    (
        "explore",
        [
            ":invariants",
            ":set",
            ":thread",
        ],
    ),
    (
        "races",
        [":explore"],
    ),
]]

# What calls.c needs to run the shipped header as a thread of the checker.
cc_library(
    name = "calls_headers",
    hdrs = [
        "atomics.h",
        "calls.h",
    ],
    deps = [
        ":thread",
        "//lib:header",
    ],
)

# The test cases. Each program below adds its own build of calls.c.
cc_library(
    name = "proof",
    srcs = ["schedules_test.c"],
    copts = C11 + OPTIMISED,
    linkstatic = True,
    deps = [
        ":calls_headers",
        ":races",
        "//tests/support:shim",
    ],
    alwayslink = True,
)

PLATFORMS = {name: OPTIMISED + [
    "-DPKMI_WIDE_ACCESS=" + wide_access,
    "-DPKMI_HAS_NATIVE_MIN=" + native_min,
] for name, wide_access, native_min in [
    ("host", "PKMI_WIDE_CAS_ONLY", "0"),
    ("sm_75", "PKMI_WIDE_LOCK_BIT", "1"),
    ("sm_90", "PKMI_WIDE_WHOLE", "1"),
]}

[cc_test(
    name = name + "_test",
    srcs = ["calls.c"],
    copts = C11 + flags,
    deps = [":proof"],
) for name, flags in PLATFORMS.items()]

[broken_c_proof(
    name = name,
    srcs = ["calls.c"],
    case = case,
    copts = PLATFORMS[platform] + [
        "-include",
        "proofs/schedules/atomics.h",
    ],
    fault = fault,
    file = file,
    new = new,
    old = old,
    deps = [":proof"],
) for name, platform, case, file, old, new, fault in [
    (
        "cas_that_is_not_retried",
        "host",
        "Narrow.CasLoops*",
        "slot.h",
        "if (pkmi_equal(found, seen)) break;",
        "break;",
        "the cell is not the n smallest words",
    ),
    (
        "cas_retried_without_comparing",
        "host",
        "Narrow.CasLoops*",
        "slot.h",
        "while (pkm_wide_less(word, seen)) {",
        "for (;;) {",
        "a slot rose",
    ),
    (
        "wide_look_in_two_halves",
        "host",
        "Wide.EveryKind*",
        "slot.h",
        "pkmi_load_64(PKMI_WIDE, &wide->hi) == hi",
        "(hi = pkmi_load_64(PKMI_WIDE, &wide->hi), 1)",
        "the cell is not the n smallest words",
    ),
    (
        "wide_load_that_does_not_look_again",
        "host",
        "Wide.Offers*",
        "slot.h",
        " && pkmi_load_64(PKMI_WIDE, &wide->hi) == hi",
        "",
        "a load gave a word that the slot never held",
    ),
    (
        "fetch_that_returns_its_look",
        "sm_90",
        "Narrow.Fetching*",
        "slot.h",
        "? pkmi_lower(mode, slot, word, seen) : seen;",
        "? (pkmi_lower(mode, slot, word, seen), seen) : seen;",
        "a call reported a fall that it did not make",
    ),
    (
        "fetch_that_claims_a_lost_cas",
        "host",
        "Narrow.Fetching*",
        "slot.h",
        "seen = found;",
        "if (!pkm_wide_less(word, found)) break; else seen = found;",
        "a call reported a fall that it did not make",
    ),
    (
        "fetch_that_hides_a_fall",
        "sm_75",
        "Wide.Fetching*",
        "slot.h",
        "if (pkmi_equal(found, seen)) break;",
        "if (pkmi_equal(found, seen)) return word;",
        "a fall was not reported with its word",
    ),
    (
        "wide_fetch_from_half_a_look",
        "host",
        "Wide.Fetching*",
        "slot.h",
        "pkm_wide seen = pkmi_load(mode, slot);",
        "pkm_wide seen = pkmi_look(mode, slot, word);",
        "a load gave a word that the slot never held",
    ),
    (
        "top_n_that_keeps_duplicates",
        "sm_90",
        "Narrow.LockFree*",
        "topn.h",
        " || pkmi_equal(met, word)",
        "",
        "the cell is not the n smallest words",
    ),
    (
        "top_n_that_drops_the_loser",
        "sm_90",
        "Wide.LockFree*",
        "topn.h",
        "word = met;",
        "return;",
        "the cell is not the n smallest words",
    ),
    (
        "top_n_that_waits_for_a_full_cell",
        "host",
        "Narrow.LockFree*",
        "topn.h",
        "word = met;",
        "word = met; else while (pkmi_may_win(mode, slots, n, word)) {}",
        "a thread never finishes if the others are frozen",
    ),
    (
        "lock_that_drops_a_word_on_time_out",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "return PKM_BUSY;",
        "return PKM_BEATEN;",
        "the cell is not the n smallest words",
    ),
    (
        "lock_that_is_busy_after_inserting",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "return outcome;",
        "return spins ? PKM_BUSY : outcome;",
        "PKM_BUSY changed something",
    ),
    (
        "lock_that_spins_without_bound",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "if (spins == max_spins) return PKM_BUSY;",
        "spins = 0;",
        "a thread never finishes if the others are frozen",
    ),
    (
        "lock_that_ignores_a_failed_cas",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "PKMI_HELD) == PKMI_FREE",
        "PKMI_HELD) <= PKMI_FREE",
        "a store raced with a write that it had not seen",
    ),
    (
        "lock_broken_open_on_time_out",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "return PKM_BUSY;",
        "return pkmi_cas_acquire_32(lock, PKMI_HELD, PKMI_FREE), PKM_BUSY;",
        "a lock did not exclude",
    ),
    (
        "lock_without_acquire",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "pkmi_cas_acquire_32(lock, PKMI_FREE, PKMI_HELD)",
        "request_step(CAS, RELAXED, lock, 1, PKMI_HELD, PKMI_FREE)",
        "a store raced with a write that it had not seen",
    ),
    (
        "lock_without_release",
        "sm_90",
        "Narrow.Locked*",
        "topn.h",
        "pkmi_store_release_32(lock, PKMI_FREE)",
        "request_step(STORE, RELAXED, lock, 1, PKMI_FREE, 0)",
        "a store raced with a write that it had not seen",
    ),
    (
        "lock_whose_holder_looks_through_l1",
        "sm_90",
        "Narrow.L1*",
        "topn.h",
        "mode &= ~PKMI_NEAR_LOOK;",
        "",
        "the cell is not the n smallest words",
    ),
    (
        "lock_bit_that_is_never_cleared",
        "sm_75",
        "Wide.Offers*",
        "slot.h",
        "expected.lo - 1",
        "expected.lo",
        "a slot was written without its lock",
    ),
    (
        "lock_bit_without_acquire",
        "sm_75",
        "Wide.Offers*",
        "slot.h",
        "pkmi_cas_acquire_64(",
        "pkmi_cas_64(",
        "a store raced with a write that it had not seen",
    ),
    (
        "lock_bit_with_a_relaxed_upper_half",
        "sm_75",
        "Wide.Offers*",
        "slot.h",
        "pkmi_store_release_64(&slot->hi",
        "pkmi_store_64(&slot->hi",
        "a load gave a word that the slot never held",
    ),
    (
        "lock_bit_whose_holder_waits_for_it",
        "sm_75",
        "Wide.Offers*",
        "slot.h",
        "pkmi_load_64(PKMI_WIDE, &slot->hi)",
        "pkmi_load(PKMI_WIDE, slot).hi",
        "a thread never finishes even if all run",
    ),
]]
