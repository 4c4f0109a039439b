/* A call's memory: arrays and scratch from the caller's own library, and copies. */
#ifndef PYTHON_NATIVE_MEMORY_H
#define PYTHON_NATIVE_MEMORY_H

#include "python/native/call.h"

/* Raises MemoryError, naming `what`, unless these elements fit beside all that the call has yet to write. A call
 * allocates all that it needs before it starts work. */
bool reserve(Call *call, const char *what, uint64_t count, unsigned item_bytes);

/* Says that everything reserved so far has been written. */
static inline void settle(Call *call) { call->untouched_bytes = 0; }

/* A new array of the call's library. */
Buffer *empty(Call *call, const char *what, const Shape *shape, const ElementType *type);

/* The same, of int64. */
Buffer *empty_integers(Call *call, const char *what, const Shape *shape);

/* A result's values, and their rows or columns. Either may be NULL. */
typedef struct {
  Buffer *values, *numbers;
} Pair;

void release_pair(Pair *pair);

/* There are no values if `type` is no type. */
bool empty_pair(Call *call, const Shape *shape, const ElementType *type, Pair *pair);

/* Bytes that have been reserved. They are aligned to 16, and live until the call ends. */
bool scratch(Call *call, uint64_t bytes, char **data);

bool copy_bytes(Call *call, void *to, const void *from, uint64_t bytes);

bool zero_bytes(Call *call, void *data, uint64_t bytes);

/* A buffer that `empty` made, as its library's array; None for NULL. */
PyObject *give(const Buffer *buffer);

#endif
