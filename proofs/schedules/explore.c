/* Searches a race's schedules depth first. Threads switch only after a write or a return. That loses nothing, since no
 * other thread can tell when a load ran, and whatever it could read then, it can still read later. */
#include "proofs/schedules/explore.h"

#include <stdio.h>

#include "proofs/schedules/set.h"
#include "proofs/schedules/thread.h"

enum { ANY_THREAD = MOST_THREADS, MOST_ROUNDS = 1000 };

#define RETURNED UINT32_MAX

typedef struct {
  memory now;
  view views[MOST_THREADS];
  history past;
  stop_id stops[MOST_THREADS];
  uint32_t turn;
  uint32_t on_path; /* not in the key */
} state;

/* One step of the schedule at hand. */
typedef struct scheduled_step {
  const struct scheduled_step *before;
  unsigned thread, age;
  const step *request;
  bits128 answer;
  effect outcome;
} scheduled_step;

typedef struct {
  const race *racers;
  int may_wait;
  search_totals *totals;
} search;

static set states = {.key_bytes = offsetof(state, on_path), .record_bytes = sizeof(state), .capacity = 1 << 23};

static void print_bits(const char *label, bits128 bits) {
  printf(" %s %llx:%llx", label, (unsigned long long)(bits >> 64), (unsigned long long)bits);
}

static void print_schedule(const scheduled_step *last) {
  static const char *const NAMES[] = {"load", "store", "cas", "min", "return"};
  if (!last) return;
  print_schedule(last->before);
  const step *request = last->request;
  printf("  thread %u: %s", last->thread, NAMES[request->kind]);
  if (request->kind != RETURN) printf(" [%u]", request->location);
  if (request->kind != RETURN && request->kind != STORE) print_bits(last->age ? "read stale" : "read", last->answer);
  if (request->kind == RETURN || last->outcome != READ_ONLY) print_bits("gave", request->operand);
  printf("\n");
}

static const char *report(const race *racers, const scheduled_step *last, const char *fault) {
  printf("%s, with", fault);
  for (unsigned t = 0; t < racers->threads; t++) print_bits("word", racers->calls[t].word);
  printf("\n");
  print_schedule(last);
  return fault;
}

/* Completes `next`, given its thread and age, and applies it. */
static const char *advance(const race *racers, state *at, scheduled_step *next) {
  unsigned t = next->thread;
  const step *request = next->request = thread_step(at->stops[t]);
  at->turn = ANY_THREAD;
  if (request->kind == RETURN) {
    next->outcome = next->age ? TOO_OLD : READ_ONLY;
    at->stops[t] = RETURNED;
    at->views[t] = (view){{0}};
    return check_return(racers, &at->past, t, request->operand);
  }
  const char *fault = check_address(racers, request);
  if (fault) return fault;
  next->outcome = access_memory(&at->now, &at->views[t], request, next->age, &next->answer);
  if (next->outcome == TOO_OLD || next->outcome == MUST_WRITE) return NULL;
  at->stops[t] = thread_after(at->stops[t], next->answer);
  if (next->outcome == READ_ONLY) {
    at->turn = t;
    return NULL;
  }
  fault = check_write(racers, &at->past, &at->now, t, request);
  return !fault && next->outcome == RACED ? "a store raced with a write that it had not seen" : fault;
}

static int has_ended(const race *racers, const state *at) {
  for (unsigned t = 0; t < racers->threads; t++) {
    if (at->stops[t] != RETURNED) return 0;
  }
  return 1;
}

/* Runs the threads round-robin, with no stale reads. Other faults on the way are left for the search to report. */
static int ends_when_all_run(const race *racers, state at) {
  for (unsigned round = 0; round < MOST_ROUNDS && !has_ended(racers, &at); round++) {
    for (unsigned t = 0; t < racers->threads; t++) {
      if (at.stops[t] != RETURNED) advance(racers, &at, &(scheduled_step){.thread = t});
    }
  }
  return has_ended(racers, &at);
}

static const char *check_spin(const search *task, const state *at) {
  task->totals->spins++;
  if (!task->may_wait) return "a thread never finishes if the others are frozen";
  return ends_when_all_run(task->racers, *at) ? NULL : "a thread never finishes even if all run";
}

static const char *visit(const search *task, const state *at, const scheduled_step *last);

static const char *try_each_age(const search *task, const state *from, const scheduled_step *last, unsigned thread) {
  for (unsigned age = 0;; age++) {
    state to = *from;
    scheduled_step next = {.before = last, .thread = thread, .age = age};
    const char *fault = advance(task->racers, &to, &next);
    if (fault) return report(task->racers, &next, fault);
    if (next.outcome == TOO_OLD) return NULL;
    if (next.outcome == MUST_WRITE) continue;
    task->totals->stale_reads += age > 0;
    task->totals->busy_returns += to.past.busy != from->past.busy;
    fault = visit(task, &to, &next);
    if (fault) return fault;
  }
}

static const char *visit(const search *task, const state *at, const scheduled_step *last) {
  uint32_t known = states.count;
  state *kept = set_at(&states, set_add(&states, at));
  const char *fault = NULL;
  if (states.count == known) {
    if (kept->on_path) fault = check_spin(task, at);
  } else if (has_ended(task->racers, at)) {
    fault = check_end(task->racers, &at->past, &at->now);
  } else {
    kept->on_path = 1;
    for (unsigned t = 0; t < task->racers->threads && !fault; t++) {
      if (at->stops[t] != RETURNED && (at->turn == ANY_THREAD || at->turn == t))
        fault = try_each_age(task, at, last, t);
    }
    kept->on_path = 0;
    return fault;
  }
  return fault ? report(task->racers, last, fault) : NULL;
}

const char *explore(const race *racers, int may_wait, search_totals *totals) {
  state start = {.now = cleared_memory(), .turn = ANY_THREAD};
  for (unsigned t = 0; t < racers->threads; t++) start.stops[t] = thread_start(racers->code, &racers->calls[t]);
  set_clear(&states);
  const char *fault = visit(&(search){racers, may_wait, totals}, &start, NULL);
  totals->races++;
  totals->states += states.count;
  return fault;
}
