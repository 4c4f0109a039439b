/* Golden vectors: the words' layout is public, and these never change. */
#include <math.h>
#include <string.h>

#include "tests/header_forms.h"
#include "tests/support/inputs.h"

#define PROPAGATE PKM_PROPAGATE_NAN

/* Every one is in row 0x1234. 64-bit types have no narrow word. */
static const struct {
  pkm_type type;
  int op;
  double value;
  pkm_word narrow;
  uint64_t hi, lo;
} GOLDEN[] = {
    {PKM_F32, PKM_MIN, 1.5, 0xBFC0000000001234, 0xBFC0000000000000, 0x2469},
    {PKM_F32, PKM_MIN, -1.5, 0x403FFFFF00001234, 0x403FFFFF00000000, 0x2469},
    {PKM_F32, PKM_MAX, 1.5, 0x403FFFFF00001234, 0x403FFFFF00000000, 0x2469},
    {PKM_F32, PKM_MIN, -0.0, 0x8000000000001234, 0x8000000000000000, 0x2469},
    {PKM_F32, PKM_MIN, 0x1p-149, 0x8000000100001234, 0x8000000100000000, 0x2469},
    {PKM_F32, PKM_MIN, INFINITY, 0xFF80000000001234, 0xFF80000000000000, 0x2469},
    {PKM_F32, PKM_MIN, NAN, 0xFFFFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF},
    {PKM_F32, PKM_MIN | PROPAGATE, NAN, 0x1234, 0, 0x2469},
    {PKM_F32, PKM_MAX | PROPAGATE, NAN, 0x1234, 0, 0x2469},
    {PKM_F32, PKM_FIRST, -1.5, 0x00001234BFC00000, 0x2469, 0x7F80000000000001},
    {PKM_F32, PKM_LAST, -0.0, 0xFFFFEDCA80000000, 0xFFFFFFFFFFFFDB95, 0x1},
    {PKM_F16, PKM_MIN, 1.5, 0xBFC0000000001234, 0xBFC0000000000000, 0x2469},
    {PKM_BF16, PKM_FIRST, -1.5, 0x00001234BFC00000, 0x2469, 0x7F80000000000001},
    {PKM_I32, PKM_MIN, -2, 0x7FFFFFFE00001234, 0x7FFFFFFE00000000, 0x2469},
    {PKM_I32, PKM_MAX, -2, 0x8000000100001234, 0x8000000100000000, 0x2469},
    {PKM_I8, PKM_FIRST, -2, 0x00001234FFFFFFFE, 0x2469, 0xFFFFFFFC00000001},
    {PKM_U32, PKM_MIN, 4294967295, 0xFFFFFFFF00001234, 0xFFFFFFFF00000000, 0x2469},
    {PKM_U16, PKM_MAX, 7, 0xFFFFFFF800001234, 0xFFFFFFF800000000, 0x2469},
    {PKM_F64, PKM_MIN, 1.5, 0, 0xBFF8000000000000, 0x2469},
    {PKM_F64, PKM_MAX, -1.5, 0, 0xBFF8000000000000, 0x2469},
    {PKM_F64, PKM_MAX | PROPAGATE, NAN, 0, 0, 0x2469},
    {PKM_F64, PKM_LAST, 1.5, 0, 0xFFFFFFFFFFFFDB94, 0x7FF0000000000001},
    {PKM_I64, PKM_MIN, -2, 0, 0x7FFFFFFFFFFFFFFE, 0x2469},
    {PKM_I64, PKM_FIRST, -2, 0, 0x2469, 0xFFFFFFFFFFFFFFFD},
    {PKM_U64, PKM_MAX, 7, 0, 0xFFFFFFFFFFFFFFF8, 0x2469},
    {PKM_TIME64, PKM_MAX, 7, 0, 0x7FFFFFFFFFFFFFF8, 0x2469},
    {PKM_TIME64, PKM_MAX | PROPAGATE, 7, 0, 0x7FFFFFFFFFFFFFF9, 0x2469},
    {PKM_TIME64, PKM_MAX | PROPAGATE, NAN, 0, 0, 0x2469},
};

static void check_word(size_t i, unsigned wide, const uint64_t *halves) {
  note("vector %zu, wide %u", i, wide);
  CHECK_EQUAL(halves[0], wide ? GOLDEN[i].lo : GOLDEN[i].narrow);
  if (wide) CHECK_EQUAL(halves[1], GOLDEN[i].hi);
}

TEST_ON_BOTH(Layout, TheLibraryAndTheHeaderWriteTheGoldenWords) {
  const uint32_t index = 0;
  for (size_t i = 0; i < COUNT_OF(GOLDEN); i++) {
    uint64_t value;
    CHECK(put_number(GOLDEN[i].type, &value, 0, GOLDEN[i].value));
    scenario s = {.type = GOLDEN[i].type, .op = GOLDEN[i].op, .n = 1, .cells = 1, .rows = 1, .first_row = 0x1234};
    s.values = &value;
    s.index = (pkm_column){&index, PKM_U32};
    for (s.wide = size_of(s.type) == 8; s.wide <= 1; s.wide++) {
      rig r = open_rig(on, &s);
      apply(&r, &s, 0, 1);
      check_word(i, s.wide, download(on, r.table.words, r.bytes));
      if (header_has(s.type)) check_word(i, s.wide, fill_by_header(on, &s, BY_OFFER, 0));
    }
  }
}

TEST(Layout, WideningANarrowGoldenWordGivesTheWideOne) {
  for (size_t i = 0; i < COUNT_OF(GOLDEN); i++) {
    if (size_of(GOLDEN[i].type) == 8) continue;
    pkm_wide wide = pkm_widen(GOLDEN[i].op, GOLDEN[i].narrow);
    uint64_t halves[2];
    memcpy(halves, &wide, sizeof wide);
    check_word(i, 1, halves);
  }
}

TEST(Layout, AllOnesIsEmptyAndHasNoRow) {
  _Static_assert(sizeof(pkm_word) == 8 && sizeof(pkm_wide) == 16 && _Alignof(pkm_wide) == 16, "sizes are public");
  pkm_wide wide;
  memset(&wide, 0xFF, sizeof wide);
  CHECK(pkm_is_empty(~0ULL) && pkm_wide_is_empty(wide) && !pkm_wide_less(wide, PKM_WIDE_EMPTY));
  for (size_t i = 0; i < COUNT_OF(EVERY_OP); i++) {
    CHECK(pkm_row(EVERY_OP[i], PKM_EMPTY) == -1 && pkm_wide_row(EVERY_OP[i], wide) == -1);
  }
}

TEST(Layout, AFloatWordCarriesAnyPayload) {
  for (int op = PKM_MIN; op <= PKM_MAX; op++) {
    pkm_word white = pkm_pack_f32(op, op == PKM_MIN ? INFINITY : -INFINITY, 0xFFFFFFFF);
    CHECK(!pkm_is_empty(white));
    CHECK_EQUAL(pkm_row(op, white), 0xFFFFFFFF);
  }
}
