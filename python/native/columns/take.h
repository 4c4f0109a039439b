/* Turns a call's arguments into buffers. Packed arrays of NumPy, CuPy and PyTorch are read here. Whatever must be
 * copied, masked or decoded goes through the package's `read` hook. */
#ifndef PYTHON_NATIVE_COLUMNS_TAKE_H
#define PYTHON_NATIVE_COLUMNS_TAKE_H

#include "python/native/call.h"

/* What a categorical column is taken for; packmin/_reading.py says what each gives. */
#define AS_NUMBERS "numbers"
#define AS_KEYS "keys"
#define AS_RANKS "ranks"

/* For values that `op` reduces. Min and max follow the order of ordered categories, and so may get their ranks. */
const char *role_under(PyObject *op);

enum { ANY_ROWS = -1 };

/* `data` on the call's device, packed, and copied only if it must be. */
Buffer *take(Call *call, const char *name, PyObject *data, const char *role);

/* One axis, of `rows` elements. `kinds` is "", or the dtype kinds that it may have: "iu" or "b". */
Buffer *take_column(Call *call, const char *name, PyObject *data, int64_t rows, const char *kinds, const char *role);

/* Takes over a buffer, which may be NULL, of elements to compare or add. Gives one whose bools are all 0 or 1. */
Buffer *as_values(Call *call, Buffer *taken);

/* The same elements side by side: a copy if the buffer has chunks. Nulls and labels are left behind then. */
Buffer *in_one_chunk(Call *call, Buffer *buffer);

#endif
