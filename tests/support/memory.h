/* Memory on the CPU or the GPU, freed when the test ends. Running out of it aborts the test. */
#ifndef TESTS_SUPPORT_MEMORY_H
#define TESTS_SUPPORT_MEMORY_H

#include <stddef.h>

#include "tests/support/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NULL if there is a GPU. */
const char *why_no_gpu(void);

/* Uninitialised, and aligned to 16 bytes or more. */
void *allocate(backend on, size_t bytes);

void *filled(backend on, int byte, size_t bytes);

/* A copy of host memory on a device. NULL stays NULL. */
void *upload(backend on, const void *host, size_t bytes);

/* A host copy of a device's memory, after all its work has ended. */
void *download(backend on, const void *data, size_t bytes);

/* Between any two addresses, after all the device's work has ended. */
void copy(backend on, void *to, const void *from, size_t bytes);

/* A loop frees each round's memory with release_to(mark). */
size_t memory_mark(void);
void release_to(size_t mark);

#ifdef __cplusplus
}
#endif

#endif
