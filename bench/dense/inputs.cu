// Generates the dense inputs. Every element is a function of its number, so they are the same every time.
#include "bench/dense/dense.h"
#include "bench/harness/device.cuh"

// Differences of integers below 2^23: every sum of adjacent ones is exact, in any order, and so can be checked.
static __device__ float summand(u64 i) { return (float)((int)(mix(i + 1) >> 41) - (int)(mix(i) >> 41)); }

void make_matrix(const bench_job *given) {
  bench_job job = *given;
  each(job.rows * job.columns, [=] __device__(u64 i) {
    float value = (float)(mix(i) >> 40) * 0x1p-23F - 1;
    if (job.input == FALLING_VALUES) value = __uint_as_float(0x4F000000U - (unsigned)(i % job.columns));
    if (job.input == TIED_VALUES) value = (float)(mix(i) % 8);
    ((float *)job.values)[i] = job.is_sum ? summand(i) : value;
  });
}
