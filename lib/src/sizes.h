/* Arithmetic on counts. */
#ifndef LIB_SRC_SIZES_H
#define LIB_SRC_SIZES_H

#include <stdint.h>

static inline uint64_t pkmi_smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static inline uint64_t pkmi_larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

static inline uint64_t pkmi_divide_up(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

static inline uint64_t pkmi_round_up(uint64_t a, uint64_t multiple) { return pkmi_divide_up(a, multiple) * multiple; }

#endif
