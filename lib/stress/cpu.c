/* The stress tester's device interface on the CPU, made of malloc and POSIX threads. */
#include <stdlib.h>
#include <string.h>

#include "lib/stress/device.h"
#include "lib/stress/watchdog.h"

enum { MOST_THREADS = 16, LOAD_THREADS = 4 };

static void *allocate(size_t bytes) {
  void *data = malloc(bytes);
  if (!data) stress_fail("malloc", "out of memory");
  return data;
}

static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

static void fill(void *data, int byte, size_t bytes) { memset(data, byte, bytes); }

static int same(const void *a, const void *b, size_t bytes) { return memcmp(a, b, bytes) == 0; }

static void permute(const stress_permutation *order) {
  for (uint32_t i = 0; i < order->rows * order->copies; i++) permute_one(order, i);
}

typedef struct {
  pthread_t thread;
  stress_reduce_fn *reduce;
  pkm_stress_batch batch;
  pthread_barrier_t *barrier;
  unsigned *awake; /* how many workers have passed the barrier */
} worker;

static void *work(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->barrier);
  /* A small slice can finish before a second thread wakes, so the first spins briefly until another has started. */
  __atomic_fetch_add(self->awake, 1, __ATOMIC_RELAXED);
  for (int spins = 0; spins < 2000 && __atomic_load_n(self->awake, __ATOMIC_RELAXED) < 2; spins++) pkmi_pause(1);
  self->reduce(&self->batch);
  return NULL;
}

static void dispatch(stress_reduce_fn *reduce, const pkm_stress_batch *batch, unsigned value_bytes) {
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

static pthread_t load_threads[LOAD_THREADS];
static int loading;

/* Each time it wakes, it preempts some worker at an arbitrary instruction. */
static void *preempt_others(void *unused) {
  while (__atomic_load_n(&loading, __ATOMIC_RELAXED)) {
    pkmi_pause(100);
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
  }
  return unused;
}

static void start_load(void) {
  __atomic_store_n(&loading, 1, __ATOMIC_RELAXED);
  for (int t = 0; t < LOAD_THREADS; t++) load_threads[t] = stress_start_thread(preempt_others, NULL);
}

static void stop_load(void) {
  if (!__atomic_exchange_n(&loading, 0, __ATOMIC_RELAXED)) return;
  for (int t = 0; t < LOAD_THREADS; t++) pthread_join(load_threads[t], NULL);
}

const stress_device stress_cpu = {allocate, free, copy, fill, same, permute, dispatch, start_load, stop_load};

/* Without CUDA the CPU is the only device, and no case is scheduled on the other. */
#ifndef WITH_CUDA
stress_device stress_gpu;
const char *stress_why_no_gpu(void) { return "built without CUDA"; }
#endif
