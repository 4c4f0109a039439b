/* The order in which a batch's pieces are visited. It decides how soon good words arrive, and never the result. */
#ifndef LIB_SRC_SCRAMBLE_H
#define LIB_SRC_SCRAMBLE_H

#include "kernels/shapes.h"

pkmi_scramble pkmi_scramble_of(int op, uint64_t count);

/* The piece that a step visits. */
uint64_t pkmi_scrambled(pkmi_scramble order, uint64_t step);

#endif
