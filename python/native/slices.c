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

static uint64_t items_for_a_thread(const Slice *slice) { return larger(WORDS_FOR_A_THREAD / slice->weight, 1); }

Slice first_slice(Call *call, uint64_t items, uint64_t weight) {
  Slice slice = {0, items, items, larger(weight, 1), call->threads, 0, false};
  settle(call);
  if (is_on_gpu(call) || items <= items_for_a_thread(&slice)) return slice;
  slice.threads = call->threads ? smaller(call->threads, usable_cores()) : usable_cores();
  slice.count = smaller(larger(items_for_a_thread(&slice), slice.threads), items);
  slice.started = now();
  return slice;
}

void next_slice(Slice *slice) {
  slice->first += slice->count;
  slice->is_over = slice->first == slice->items || PyErr_CheckSignals() != 0;
  if (slice->is_over) return;
  double ended = now();
  if (ended - slice->started < SHORT_SECONDS) slice->count *= 2;
  if (ended - slice->started > 4 * SHORT_SECONDS) slice->count /= 2;
  slice->started = ended;
  /* Cheap rows say nothing of the next ones, so there is a limit that time does not lift. */
  uint64_t most = smaller(items_for_a_thread(slice) * slice->threads, slice->items - slice->first);
  slice->count = smaller(larger(slice->count, slice->threads), most);
}
