// The latest event for each key, from timestamps stored as separate columns of any integer width. One kernel decodes
// and offers them. It prints a line of nanoseconds and row for each key, for two ways of storing the columns.
#include <packmin.h>
#include <stdint.h>

#include "common.cuh"

enum { KEYS = 8, EVENTS = 100000 };

template <class Day, class Second, class Tick>
struct Events {
  unsigned key[EVENTS];
  Day day[EVENTS];  // since 1970
  Second second[EVENTS];
  Tick tick[EVENTS];
  long long tick_nanoseconds;
};

// A time needs 64 bits, so the slots are wide.
template <class Day, class Second, class Tick>
__global__ void find_latest(pkm_wide *latest, const Events<Day, Second, Tick> *events) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= EVENTS) return;
  long long seconds = (long long)events->day[i] * 86400 + (long long)events->second[i];
  long long time = seconds * 1000000000 + (long long)events->tick[i] * events->tick_nanoseconds;
  pkm_argmax_i64(&latest[events->key[i]], time, i);
}

__managed__ pkm_wide latest[KEYS];

template <class Day, class Second, class Tick>
static void run(long long first_day, unsigned ticks_a_second) {
  Events<Day, Second, Tick> *events;
  cudaMallocManaged(&events, sizeof *events);
  wait_for_gpu();
  events->tick_nanoseconds = 1000000000 / ticks_a_second;
  for (unsigned i = 0; i < EVENTS; i++) {
    events->key[i] = scrambled(4 * i) % KEYS;
    events->day[i] = (Day)(first_day + scrambled(4 * i + 1) % 3);
    events->second[i] = (Second)(scrambled(4 * i + 2) % 120);
    events->tick[i] = (Tick)(scrambled(4 * i + 3) % ticks_a_second);
  }
  cudaMemset(latest, 0xFF, sizeof latest);
  find_latest<<<EVENTS / 256 + 1, 256>>>(latest, events);
  wait_for_gpu();
  for (pkm_wide word : latest) printf("%lld %lld\n", pkm_wide_value_i64(PKM_MAX, word), pkm_wide_row(PKM_MAX, word));
  cudaFree(events);
}

int main() {
  run<uint16_t, int32_t, uint64_t>(20000, 1000000000);
  run<int64_t, int8_t, uint8_t>(-400, 10);
}
