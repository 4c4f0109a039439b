/* The library's merge, on every way that the words of two or three cells can interleave and coincide.
 *
 * Merging only compares and copies words, so k cells of n words need only k * n distinct ones. A `selection` is a
 * set of these, with one bit for each, the best word lowest. */
#include <stdio.h>
#include <string.h>

#include "lib/core/table_ops.h"
#include "proofs/exhaustion/ops.h"
#include "tests/support/shim.h"

enum { MOST_N = 5, MOST_N_OF_THREE = 3, MOST_WORDS = 2 * MOST_N, FIRST_ROW = 7 };

typedef unsigned selection;

/* With room for one word more, which must stay empty. */
typedef struct {
  pkm_wide words[MOST_N + 1];
} cell;

/* Neighbours tie in value, so wide words differ now in the upper half and now in the lower alone. */
static pkm_wide word_of_rank(const pkm_table *table, unsigned rank, unsigned rows_earlier) {
  unsigned value = prefers_larger(table->op) ? MOST_WORDS - rank / 2 : rank / 2;
  unsigned row = FIRST_ROW - rows_earlier + (table->op == PKM_LAST ? MOST_WORDS - rank : rank);
  return table->wide ? pkm_wide_pack_u32(table->op, value, row) : pkmi_lift(pkm_pack_u32(table->op, value, row));
}

/* The n best of the words. */
static cell cell_of(const pkm_table *table, selection words, unsigned rows_earlier) {
  cell made;
  memset(&made, 0xFF, sizeof made);
  size_t bytes = table->wide ? sizeof(pkm_wide) : sizeof(pkm_word);
  for (unsigned slot = 0; words && slot < table->n; slot++, words &= words - 1) {
    pkm_wide word = word_of_rank(table, (unsigned)__builtin_ctz(words), rows_earlier);
    memcpy((char *)made.words + slot * bytes, table->wide ? (void *)&word : (void *)&word.hi, bytes);
  }
  return made;
}

static cell merged(pkmi_merging how, cell ours, cell theirs) {
  how.table.words = ours.words;
  how.other.words = theirs.words;
  pkmi_merge_cell(&how, 0);
  return ours;
}

static int same(cell a, cell b) { return memcmp(&a, &b, sizeof a) == 0; }

/* The next selection of at most n words. */
static selection after(selection words, unsigned n) {
  do words++;
  while ((unsigned)__builtin_popcount(words) > n);
  return words;
}

static unsigned long check_pairs(pkmi_merging how) {
  unsigned n = how.table.n;
  unsigned long pairs = 0;
  for (selection a = 0; a < 1U << 2 * n; a = after(a, n)) {
    cell ours = cell_of(&how.table, a, 0);
    for (selection b = 0; b < 1U << 2 * n; b = after(b, n), pairs++) {
      cell theirs = cell_of(&how.other, b, (unsigned)how.row_offset);
      int keeps_the_smallest = same(merged(how, ours, theirs), cell_of(&how.table, a | b, 0));
      if (keeps_the_smallest) continue;
      note("op %d, n = %u, wide %u from %u, words %#x and %#x", how.table.op, n, how.table.wide, how.other.wide, a, b);
      CHECK(keeps_the_smallest);
      return pairs;
    }
  }
  return pairs;
}

static unsigned long check_laws(pkmi_merging how) {
  unsigned n = how.table.n;
  unsigned long triples = 0;
  for (selection a = 0; a < 1U << 3 * n; a = after(a, n)) {
    for (selection b = 0; b < 1U << 3 * n && !test_has_failed(); b = after(b, n)) {
      cell x = cell_of(&how.table, a, 0);
      cell y = cell_of(&how.table, b, 0);
      cell both = merged(how, x, y);
      int idempotent = same(merged(how, x, x), x);
      int commutative = same(both, merged(how, y, x));
      int associative = 1;
      for (selection c = 0; c < 1U << 3 * n; c = after(c, n), triples++) {
        cell z = cell_of(&how.table, c, 0);
        associative &= same(merged(how, both, z), merged(how, x, merged(how, y, z)));
      }
      note("op %d, n = %u, wide %u, words %#x and %#x", how.table.op, n, how.table.wide, a, b);
      CHECK(idempotent);
      CHECK(commutative);
      CHECK(associative);
    }
  }
  return triples;
}

static unsigned long for_each_op_and_n(unsigned long (*check)(pkmi_merging), unsigned most_n, pkmi_merging how) {
  unsigned long cases = 0;
  for (unsigned n = 1; n <= most_n; n++) {
    for (unsigned i = 0; i < OP_COUNT && !test_has_failed(); i++) {
      how.table.n = how.other.n = n;
      how.table.op = how.other.op = OPS[i];
      cases += check(how);
    }
  }
  return cases;
}

TEST(Merge, KeepsTheSmallestDistinctWordsOfBothCells) {
  unsigned long pairs = 0;
  for (unsigned into = 0; into <= 1; into++) {
    for (unsigned from = 0; from <= into; from++) {
      for (unsigned offset = 0; offset <= FIRST_ROW; offset += FIRST_ROW) {
        pairs += for_each_op_and_n(check_pairs, MOST_N, (pkmi_merging){{.wide = into}, {.wide = from}, offset});
      }
    }
  }
  printf("%lu pairs\n", pairs);
}

TEST(Merge, IsCommutativeAssociativeAndIdempotent) {
  unsigned long triples = 0;
  for (unsigned wide = 0; wide <= 1; wide++) {
    triples += for_each_op_and_n(check_laws, MOST_N_OF_THREE, (pkmi_merging){{.wide = wide}, {.wide = wide}, 0});
  }
  printf("%lu triples\n", triples);
}
