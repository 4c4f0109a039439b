#include "python/native/slices.h"

#include <time.h>

#include "python/native/memory.h"

/* A word that misses every cache takes about 100 ns, so one thread gets through this many in under half a second. */
enum { WORDS_FOR_A_THREAD = 1 << 22 };

/* Slices double while they take less than this, and halve when they take four times as long. Short ones would cost
 * speed: the library culls best when it can take many rows out of order. */
static const double SHORT_SECONDS = 0.06;

bool succeeded(pkm_status status, const pkm_error *error) {
  switch (status) {
    case PKM_OK: return true;
    case PKM_BAD_ARGUMENT:
    case PKM_NEEDS_WIDE: REFUSE(ValueError, "%s", error->message);
    default: REFUSE(RuntimeError, "%s", error->message);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void resize(Slice *slice, uint64_t count) {
  slice->count = smaller(larger(smaller(count, slice->most), slice->least), slice->items - slice->first);
}

Slice first_slice(Call *call, uint64_t items, uint64_t weight, uint64_t least) {
  Slice slice = {.count = items, .items = items};
  uint64_t for_a_thread = larger(WORDS_FOR_A_THREAD / larger(weight, 1), 1);
  settle(call);
  if (is_on_gpu(call) || items <= for_a_thread) return slice;
  uint64_t threads = working_threads(call);
  /* Time moves the size only so far: cheap rows say nothing of the next ones, nor a stalled process of any. */
  slice.least = larger(larger(least, threads), for_a_thread / 16);
  slice.most = for_a_thread * threads;
  slice.started = now();
  resize(&slice, for_a_thread);
  return slice;
}

void next_slice(Slice *slice) {
  slice->first += slice->count;
  slice->is_over = slice->first == slice->items || PyErr_CheckSignals() != 0;
  if (slice->is_over) return;
  double seconds = now() - slice->started;
  slice->started += seconds;
  resize(slice, seconds < SHORT_SECONDS ? slice->count * 2 : slice->count / (seconds > 4 * SHORT_SECONDS ? 2 : 1));
}
