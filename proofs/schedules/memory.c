/* Simulates weak memory for the model checker: keeps each location's writes, and lets a load read an old one. */
#include "proofs/schedules/memory.h"

#include "proofs/schedules/set.h"

/* Equal histories share their records, so the number of the latest write stands for a whole history. */
typedef struct {
  uint64_t bits;
  view carried;
  uint32_t before, time;
} event;

static set events = {.key_bytes = sizeof(event), .record_bytes = sizeof(event), .capacity = 1 << 22};

static const event *event_at(uint32_t number) { return set_at(&events, number); }

static void join(view *into, const view *other) {
  for (unsigned i = 0; i < LOCATIONS; i++) {
    if (into->time[i] < other->time[i]) into->time[i] = other->time[i];
  }
}

memory cleared_memory(void) {
  memory now;
  for (unsigned i = 0; i < LOCATIONS; i++) {
    now.latest[i] = set_add(&events, &(event){.bits = i == LOCK ? UINT32_MAX : UINT64_MAX});
  }
  return now;
}

bits128 latest_value(const memory *now, unsigned location, unsigned span) {
  bits128 upper = span == 2 ? event_at(now->latest[location + 1])->bits : 0;
  return upper << 64 | event_at(now->latest[location])->bits;
}

static int would_write(const step *request, bits128 found) {
  if (request->kind == CAS) return found == request->expected;
  return request->kind == MIN ? request->operand < found : request->kind == STORE;
}

static void append(memory *now, view *seen, const step *request, view carried) {
  unsigned first = request->location;
  for (unsigned i = first; i < first + request->span; i++) {
    if (seen->time[i] == UINT8_MAX) give_up("a location is written without end");
    carried.time[i] = ++seen->time[i];
  }
  if (request->order == RELEASE) carried = *seen;
  for (unsigned i = first; i < first + request->span; i++) {
    uint64_t bits = (uint64_t)(request->operand >> 64 * (i - first));
    now->latest[i] = set_add(&events, &(event){bits, carried, now->latest[i], seen->time[i]});
  }
}

effect access_memory(memory *now, view *seen, const step *request, unsigned age, bits128 *answer) {
  view carried = {{0}};
  int behind = 0;
  *answer = 0;
  /* Where there are 128-bit accesses, every write has both halves, so one age is one event. */
  for (unsigned half = 0; half < request->span; half++) {
    unsigned i = request->location + half;
    const event *met = event_at(now->latest[i]);
    unsigned oldest = request->order == THROUGH_L1 ? 0 : seen->time[i];
    if (oldest + age > met->time) return TOO_OLD;
    behind |= seen->time[i] < met->time;
    for (unsigned back = 0; back < age; back++) met = event_at(met->before);
    if (request->order != THROUGH_L1) seen->time[i] = (uint8_t)met->time;
    if (request->kind == STORE) continue;
    *answer |= (bits128)met->bits << 64 * half;
    join(&carried, &met->carried);
  }
  int writes = would_write(request, *answer);
  if (request->order == ACQUIRE && (writes || request->kind == LOAD)) join(seen, &carried);
  if (!writes) return READ_ONLY;
  if (age > 0) return MUST_WRITE;
  append(now, seen, request, carried);
  return request->kind == STORE && behind ? RACED : WROTE;
}
