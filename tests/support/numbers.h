/* Elements of any type as long double, which holds every one exactly. No code is shared with the library. */
#ifndef TESTS_SUPPORT_NUMBERS_H
#define TESTS_SUPPORT_NUMBERS_H

#include <packmin/request.h>

size_t size_of(pkm_type type);
int is_float(pkm_type type);
int has_nan(pkm_type type);
long double lowest_of(pkm_type type); /* finite */
long double highest_of(pkm_type type);

uint64_t bits_at(pkm_type type, const void *data, uint64_t i);
void put_bits(pkm_type type, void *data, uint64_t i, uint64_t bits);

/* A float type's significant bits, and the exponent of its smallest number. Every integer has 64 and 0. */
int precision_of(pkm_type type);
int least_exponent_of(pkm_type type);

/* NaT is NaN. */
long double number_at(pkm_type type, const void *data, uint64_t i);

/* Stores the number, or one near it, and returns whether it is exact. */
int put_number(pkm_type type, void *data, uint64_t i, long double number);

#endif
