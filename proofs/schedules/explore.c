/* Depth first, with one reduction: threads switch only after a write or a return. That loses nothing, since no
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
  record past;
  place_id places[MOST_THREADS];
  uint32_t turn;
  uint32_t on_path; /* not in the key */
} state;

/* One step of the schedule at hand. */
typedef struct move {
  const struct move *before;
  unsigned thread, age;
  const step *request;
  datum answer;
  effect outcome;
} move;

typedef struct {
  const race *all;
  int may_wait;
  tally *sums;
} search;

static set states = {.key_bytes = offsetof(state, on_path), .record_bytes = sizeof(state), .capacity = 1 << 23};

static void print_datum(const char *label, datum bits) {
  printf(" %s %llx:%llx", label, (unsigned long long)(bits >> 64), (unsigned long long)bits);
}

static void print_moves(const move *last) {
  static const char *const NAMES[] = {"load", "store", "cas", "min", "return"};
  if (!last) return;
  print_moves(last->before);
  const step *request = last->request;
  printf("  thread %u: %s", last->thread, NAMES[request->kind]);
  if (request->kind != RETURN) printf(" [%u]", request->location);
  if (request->kind != RETURN && request->kind != STORE) print_datum(last->age ? "read stale" : "read", last->answer);
  if (request->kind == RETURN || last->outcome != READ_ONLY) print_datum("gave", request->operand);
  printf("\n");
}

static const char *report(const race *all, const move *last, const char *fault) {
  printf("%s, with", fault);
  for (unsigned t = 0; t < all->threads; t++) print_datum("word", all->calls[t].word);
  printf("\n");
  print_moves(last);
  return fault;
}

/* Completes `next`, given its thread and age, and applies it. */
static const char *advance(const race *all, state *at, move *next) {
  unsigned t = next->thread;
  const step *request = next->request = thread_step(at->places[t]);
  at->turn = ANY_THREAD;
  if (request->kind == RETURN) {
    next->outcome = next->age ? TOO_OLD : READ_ONLY;
    at->places[t] = RETURNED;
    at->views[t] = (view){{0}};
    return judge_return(all, &at->past, t, request->operand);
  }
  const char *fault = judge_address(all, request);
  if (fault) return fault;
  next->outcome = access_memory(&at->now, &at->views[t], request, next->age, &next->answer);
  if (next->outcome == TOO_OLD || next->outcome == MUST_WRITE) return NULL;
  at->places[t] = thread_after(at->places[t], next->answer);
  if (next->outcome == READ_ONLY) {
    at->turn = t;
    return NULL;
  }
  fault = judge_write(all, &at->past, &at->now, t, request);
  return !fault && next->outcome == RACED ? "a store raced with a write that it had not seen" : fault;
}

static int has_ended(const race *all, const state *at) {
  for (unsigned t = 0; t < all->threads; t++) {
    if (at->places[t] != RETURNED) return 0;
  }
  return 1;
}

/* Runs the threads in turn, on fresh readings. Other faults on the way are left for the search to report. */
static int ends_when_all_run(const race *all, state at) {
  for (unsigned round = 0; round < MOST_ROUNDS && !has_ended(all, &at); round++) {
    for (unsigned t = 0; t < all->threads; t++) {
      if (at.places[t] != RETURNED) advance(all, &at, &(move){.thread = t});
    }
  }
  return has_ended(all, &at);
}

static const char *judge_spin(const search *task, const state *at) {
  task->sums->spins++;
  if (!task->may_wait) return "a thread never finishes if the others are frozen";
  return ends_when_all_run(task->all, *at) ? NULL : "a thread never finishes even if all run";
}

static const char *visit(const search *task, const state *at, const move *last);

static const char *try_each_age(const search *task, const state *from, const move *last, unsigned thread) {
  for (unsigned age = 0;; age++) {
    state to = *from;
    move next = {.before = last, .thread = thread, .age = age};
    const char *fault = advance(task->all, &to, &next);
    if (fault) return report(task->all, &next, fault);
    if (next.outcome == TOO_OLD) return NULL;
    if (next.outcome == MUST_WRITE) continue;
    task->sums->stale_reads += age > 0;
    task->sums->busy_returns += to.past.busy != from->past.busy;
    fault = visit(task, &to, &next);
    if (fault) return fault;
  }
}

static const char *visit(const search *task, const state *at, const move *last) {
  uint32_t known = states.count;
  state *kept = set_at(&states, set_add(&states, at));
  const char *fault = NULL;
  if (states.count == known) {
    if (kept->on_path) fault = judge_spin(task, at);
  } else if (has_ended(task->all, at)) {
    fault = judge_end(task->all, &at->past, &at->now);
  } else {
    kept->on_path = 1;
    for (unsigned t = 0; t < task->all->threads && !fault; t++) {
      if (at->places[t] != RETURNED && (at->turn == ANY_THREAD || at->turn == t))
        fault = try_each_age(task, at, last, t);
    }
    kept->on_path = 0;
    return fault;
  }
  return fault ? report(task->all, last, fault) : NULL;
}

const char *explore(const race *all, int may_wait, tally *sums) {
  state start = {.now = cleared_memory(), .turn = ANY_THREAD};
  for (unsigned t = 0; t < all->threads; t++) start.places[t] = thread_start(&all->calls[t]);
  set_clear(&states);
  const char *fault = visit(&(search){all, may_wait, sums}, &start, NULL);
  sums->races++;
  sums->states += states.count;
  return fault;
}
