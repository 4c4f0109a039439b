#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/stress/device.h"
#include "lib/stress/watchdog.h"

enum { MOST_THREADS = 16, CROWD_THREADS = 4 };

static const char *why_not(void) { return NULL; }

static void *allocate(size_t bytes) {
  void *data = malloc(bytes);
  if (!data) stress_fail("malloc", "out of memory");
  return data;
}

static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

static void set_ones(void *data, size_t bytes) { memset(data, 0xFF, bytes); }

static int same(const void *a, const void *b, size_t bytes) { return memcmp(a, b, bytes) == 0; }

static void deal_all(const stress_deal *deal) {
  for (uint32_t i = 0; i < deal->rows * deal->copies; i++) deal_one(deal, i);
}

typedef struct {
  pthread_t thread;
  stress_reduce_fn *reduce;
  pkm_stress_batch batch;
  pthread_barrier_t *barrier;
  unsigned *awake;
} worker;

static void *work(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->barrier);
  /* A small slice is done sooner than a second thread wakes, so the first waits a little for company. */
  __atomic_fetch_add(self->awake, 1, __ATOMIC_RELAXED);
  for (int spins = 0; spins < 2000 && __atomic_load_n(self->awake, __ATOMIC_RELAXED) < 2; spins++) pkmi_pause(1);
  self->reduce(&self->batch);
  return NULL;
}

static void spread(stress_reduce_fn *reduce, const pkm_stress_batch *batch, unsigned value_bytes) {
  unsigned threads = (unsigned)at_most(at_most(batch->threads, MOST_THREADS), batch->count);
  worker workers[MOST_THREADS];
  pthread_barrier_t barrier;
  unsigned awake = 0;
  pthread_barrier_init(&barrier, NULL, threads);
  for (unsigned t = 0; t < threads; t++) {
    workers[t] = (worker){.reduce = reduce, .batch = *batch, .barrier = &barrier, .awake = &awake};
    pkm_stress_batch *slice = &workers[t].batch;
    uint64_t begin = batch->count * t / threads;
    slice->count = batch->count * (t + 1) / threads - begin;
    slice->cell += begin;
    slice->value = (const char *)slice->value + begin * value_bytes;
    slice->row += begin;
    workers[t].thread = stress_start_thread(work, &workers[t]);
  }
  for (unsigned t = 0; t < threads; t++) pthread_join(workers[t].thread, NULL);
  pthread_barrier_destroy(&barrier);
}

static pthread_t crowd_threads[CROWD_THREADS];
static int crowding;

/* Each time it wakes it takes a core from some thread, at whatever instruction that had reached. */
static void *jostle(void *unused) {
  while (__atomic_load_n(&crowding, __ATOMIC_RELAXED)) {
    pkmi_pause(100);
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
  }
  return unused;
}

static void crowd(void) {
  __atomic_store_n(&crowding, 1, __ATOMIC_RELAXED);
  for (int t = 0; t < CROWD_THREADS; t++) crowd_threads[t] = stress_start_thread(jostle, NULL);
}

static void end_crowd(void) {
  if (!__atomic_exchange_n(&crowding, 0, __ATOMIC_RELAXED)) return;
  for (int t = 0; t < CROWD_THREADS; t++) pthread_join(crowd_threads[t], NULL);
}

const stress_device stress_cpu = {why_not, allocate, free, copy, set_ones, same, deal_all, spread, crowd, end_crowd};
