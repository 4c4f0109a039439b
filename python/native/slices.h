/* Runs the library without the GIL. Long work on the CPU is cut into slices, between which Python's signal handlers
 * run, so that Ctrl-C ends it within a second. A GPU's work is only queued, and is one slice. */
#ifndef PYTHON_NATIVE_SLICES_H
#define PYTHON_NATIVE_SLICES_H

#include "python/native/call.h"

/* Raises the library's message for a status other than PKM_OK. */
bool succeeded(pkm_status status, const pkm_error *error);

/* Calls a function of the library, whose last argument is its pkm_error, and returns from the caller if it fails. */
#define RUN(function, ...)                               \
  do {                                                   \
    pkm_error error;                                     \
    pkm_status status;                                   \
    WITHOUT_GIL(status = function(__VA_ARGS__, &error)); \
    TRY(succeeded(status, &error));                      \
  } while (0)

typedef struct {
  uint64_t first, count; /* of the items */
  uint64_t items, least, most;
  double started; /* in seconds */
  bool is_over;
} Slice;

/* `weight` is about how many words of memory one item can touch. No slice but the last has fewer than `least` items. */
Slice first_slice(Call *call, uint64_t items, uint64_t weight, uint64_t least);
void next_slice(Slice *slice);

/* There is always a first slice, so that the library checks the arguments of empty work too. Afterwards,
 * PyErr_Occurred tells whether a signal handler ended the loop. */
#define EACH_SLICE(slice, call, items, weight) \
  for (Slice slice = first_slice(call, items, weight, 1); !slice.is_over; next_slice(&slice))

/* `count` items past `data`, which may be NULL. */
static inline void *past(void *data, uint64_t count, uint64_t item_bytes) {
  return data ? (char *)data + count * item_bytes : NULL;
}

#endif
