/* The drop-in header against the oracle, in host, global and shared memory. */
#include "tests/header_forms.h"
#include "tests/support/inputs.h"

static void decode_narrow(const scenario *s, pkm_word word, result out, uint64_t i) {
  out.rows[i] = pkm_row(s->op, word);
  if (s->type == PKM_F32) ((float *)out.values)[i] = pkm_value_f32(s->op, word);
  if (s->type == PKM_I32) ((int32_t *)out.values)[i] = pkm_value_i32(s->op, word);
  if (s->type == PKM_U32) ((uint32_t *)out.values)[i] = pkm_value_u32(s->op, word);
}

static void decode_wide(const scenario *s, pkm_wide word, result out, uint64_t i) {
  out.rows[i] = pkm_wide_row(s->op, word);
  if (s->type == PKM_F32) ((float *)out.values)[i] = pkm_wide_value_f32(s->op, word);
  if (s->type == PKM_I32) ((int32_t *)out.values)[i] = pkm_wide_value_i32(s->op, word);
  if (s->type == PKM_U32) ((uint32_t *)out.values)[i] = pkm_wide_value_u32(s->op, word);
  if (s->type == PKM_F64) ((double *)out.values)[i] = pkm_wide_value_f64(s->op, word);
  if (s->type == PKM_I64) ((int64_t *)out.values)[i] = pkm_wide_value_i64(s->op, word);
  if (s->type == PKM_U64) ((uint64_t *)out.values)[i] = pkm_wide_value_u64(s->op, word);
}

static result check_form(backend on, const scenario *s, header_form form, int in_shared) {
  uint64_t slots = s->cells * s->n;
  const void *words = fill_by_header(on, s, form, in_shared);
  result out = {allocate(ON_CPU, slots * size_of(s->type)), allocate(ON_CPU, slots * sizeof(int64_t)), 0, 0, NULL};
  for (uint64_t i = 0; i < slots; i++) {
    if (s->wide) {
      decode_wide(s, ((const pkm_wide *)words)[i], out, i);
    } else {
      decode_narrow(s, ((const pkm_word *)words)[i], out, i);
    }
  }
  check_same(s, out, oracle(s));
  return out;
}

static void check_every_form(backend on, int in_shared) {
  const uint64_t sizes[] = {0, 1, 31, 33, 1031, 5003};
  uint64_t seed = 1;
  for (pkm_type type = PKM_F16; type <= PKM_TIME64; type++) {
    for (unsigned i = 0; i < FORMS * 6 * 2 && header_has(type) && !test_has_failed(); i++) {
      header_form form = (header_form)(i % FORMS);
      scenario s = {.type = type, .op = EVERY_OP[i / FORMS % 6], .wide = i / FORMS / 6 || size_of(type) == 8};
      if ((form == BY_ONE_LINER || form == BY_IMPROVING) && (s.op > PKM_MAX || s.wide != (size_of(type) == 8)))
        continue;
      size_t mark = memory_mark();
      s.n = form >= BY_CASCADE ? 1 + (unsigned)below(&seed, 9) : 1;
      s.cells = 1 + below(&seed, 40);
      s.rows = sizes[below(&seed, 2) ? 4 + below(&seed, 2) : below(&seed, 4)];
      s.first_row = below(&seed, 2) * ((s.wide ? INT64_MAX : UINT32_MAX) - s.rows);
      s.values = make_values(&seed, type, s.rows, (value_pattern)below(&seed, VALUE_PATTERNS));
      s.index = make_index(&seed, PKM_U32, s.rows, s.cells, (index_pattern)below(&seed, INDEX_PATTERNS));
      check_form(on, &s, form, in_shared);
      release_to(mark);
    }
  }
}

TEST_ON_BOTH(Header, EveryFormTypeAndOpMatchesTheOracle) { check_every_form(on, 0); }

TEST_ON_GPU(Header, EveryFormWorksInSharedMemory) { check_every_form(on, 1); }

static void check_one_cell(backend on, header_form form, unsigned n, const float *values, uint64_t rows, int64_t best) {
  scenario s = {.type = PKM_F32, .n = n, .cells = 1, .rows = rows, .values = values};
  s.index = (pkm_column){filled(ON_CPU, 0, rows * sizeof(unsigned)), PKM_U32};
  for (s.wide = 0; s.wide <= 1; s.wide++) {
    for (int in_shared = 0; in_shared <= (on == ON_GPU); in_shared++) {
      CHECK_EQUAL(check_form(on, &s, form, in_shared).rows[0], best);
    }
  }
}

TEST_ON_BOTH(Header, APartialWarpCombines) {
  float ones[16];
  for (size_t i = 0; i < 16; i++) ones[i] = 1;
  check_one_cell(on, BY_WARP, 1, ones, 16, 0);
}

TEST_ON_BOTH(Header, AWholeWarpGetsThroughOneLock) {
  float falling[32];
  for (size_t i = 0; i < 32; i++) falling[i] = (float)(32 - i);
  check_one_cell(on, BY_LOCK, 4, falling, 32, 31);
  check_one_cell(on, BY_LOCK, 32, falling, 32, 31);
}

TEST_ON_BOTH(Header, EachFallIsReportedOnceWhenEveryRowImproves) {
  enum { ROWS = 20000 };
  float *falling = allocate(ON_CPU, ROWS * sizeof *falling);
  for (size_t i = 0; i < ROWS; i++) falling[i] = (float)(ROWS - i);
  check_one_cell(on, BY_FETCH, 1, falling, ROWS, ROWS - 1);
}

/* Plain stores and loads of uint64_t lie between the calls, which the optimiser must not move past them. */
TEST(Header, ASlotMayBeAUint64) {
  uint64_t *slots = allocate(ON_CPU, 2 * sizeof *slots);
  pkm_lock lock = ~0U;
  slots[0] = slots[1] = 90;
  pkm_offer(slots, 80);
  CHECK_EQUAL(slots[0], 80);
  slots[0] = 75;
  CHECK_EQUAL(pkm_fetch_offer(slots, 70), 75);
  pkm_offer_cas(slots, 60);
  pkm_offer_warp(slots, 50);
  pkm_offer_n(slots, 2, 55);
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, 40, 0), PKM_KEPT);
  CHECK(pkm_load(slots) == 40 && pkm_load((const uint64_t *)slots + 1) == 50);
  CHECK(pkm_improve_argmin_u32(slots, 0, 7) && !pkm_improve_argmin_u32(slots, 0, 8) && slots[0] == 7);
}

TEST(Header, ALockedOfferSaysWhatBecameOfTheWord) {
  pkm_word slots[2] = {PKM_EMPTY, PKM_EMPTY};
  pkm_lock lock = ~0U;
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, 20, 0), PKM_KEPT);
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, 20, 0), PKM_BEATEN);
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, PKM_EMPTY, 0), PKM_BEATEN);
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, 10, 0), PKM_KEPT);
  CHECK_EQUAL(lock, ~0U);

  lock = 0;
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, 30, 0), PKM_BEATEN);
  CHECK_EQUAL(pkm_try_offer_n(slots, 2, &lock, 5, 100), PKM_BUSY);
  CHECK(slots[0] == 10 && slots[1] == 20 && lock == 0);
}

TEST(Header, AWordOfferedTwiceCountsOnce) {
  pkm_word slots[3] = {PKM_EMPTY, PKM_EMPTY, PKM_EMPTY};
  const pkm_word offers[] = {7, 3, 7, 3, PKM_EMPTY};
  for (size_t i = 0; i < COUNT_OF(offers); i++) pkm_offer_n(slots, 3, offers[i]);
  CHECK(slots[0] == 3 && slots[1] == 7 && pkm_is_empty(slots[2]));
}
