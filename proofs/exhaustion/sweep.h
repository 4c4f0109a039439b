/* A walk over the bit patterns of a 32-bit type in rising order of value, against the processor's own comparisons.
 * Order between all neighbours is order between all pairs. */
#ifndef PROOFS_EXHAUSTION_SWEEP_H
#define PROOFS_EXHAUSTION_SWEEP_H

#include <stdint.h>

typedef enum { SWEEP_F32, SWEEP_I32, SWEEP_U32 } sweep_type;

enum { SWEEP_BLOCK = 1 << 16 };

/* Each is zero if the block has no such fault. */
typedef struct {
  int misordered, misread, wrongly_empty, miswidened;
} sweep_faults;

/* Packs, widens and decodes SWEEP_BLOCK values, from the `first` in order. */
sweep_faults sweep_block(sweep_type type, int op, uint32_t first);

#endif
