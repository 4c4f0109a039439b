/* Seeded columns, in host memory. */
#ifndef TESTS_SUPPORT_INPUTS_H
#define TESTS_SUPPORT_INPUTS_H

#include "tests/support/random.h"
#include "tests/support/scenario.h"

typedef enum { ANY_BITS, EDGE_VALUES, FEW_VALUES, FALLING, NARROW_BAND, VALUE_PATTERNS } value_pattern;

typedef enum { UNIFORM, HOT, SORTED, SPARSE, INDEX_PATTERNS } index_pattern;

extern const int EVERY_OP[6];

/* Whether the library takes this pair. */
int op_suits(int op, pkm_type type);

const void *make_values(uint64_t *seed, pkm_type type, uint64_t count, value_pattern pattern);

/* Indices below `limit`, as far as the type reaches. */
pkm_column make_index(uint64_t *seed, pkm_type type, uint64_t count, uint64_t limit, index_pattern pattern);

/* Overwrites about one index in 50 with one that is negative, too large, or in range only if it wraps. */
void add_out_of_range(uint64_t *seed, pkm_column index, uint64_t count, uint64_t limit);

const uint8_t *make_mask(uint64_t *seed, uint64_t count);

/* A canvas for move_to_points has lines of this many cells. */
enum { WIDTH = 97, CATEGORIES = 3, LINE = WIDTH * CATEGORIES };

/* Each replaces an index of PKM_I32, all in range, with another source. Points give most rows the same cells. Offsets
 * give cells as many rows, but leave a few rows before the first cell and after the last. */
void move_to_points(scenario *s);
void move_to_offsets(scenario *s, pkm_type type);

/* Fills in a scatter's columns and its remaining options at random. */
void fill_scatter(uint64_t *seed, scenario *s);

#endif
