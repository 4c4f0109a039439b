// Shortest paths from vertex 0, by Bellman and Ford's method with a frontier. A word holds a distance and a
// predecessor, so among equally short paths the lowest predecessor wins, on every run. It prints both for each vertex.
#include <packmin.h>
#include <stdint.h>

#include "common.cuh"

enum { VERTICES = 20000, DEGREE = 4 };

struct Edge {
  unsigned to, length;
};

struct Frontier {
  unsigned count;
  unsigned vertices[VERTICES];
};

__managed__ Edge edges[VERTICES][DEGREE];
__managed__ uint64_t best[VERTICES];
__managed__ unsigned queued_in[VERTICES];  // the last round that put a vertex in a frontier
__managed__ Frontier frontiers[2];

// A distance may fall while this reads it. Its vertex is then in the next frontier, and offers the shorter one too.
__global__ void relax(const Frontier *now, Frontier *next, unsigned round) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= now->count) return;
  unsigned from = now->vertices[i];
  unsigned distance = pkm_value_u32(PKM_MIN, pkm_load(&best[from]));
  for (Edge edge : edges[from]) {
    if (pkm_improve_argmin_u32(&best[edge.to], distance + edge.length, from)) {
      if (atomicExch(&queued_in[edge.to], round) != round) next->vertices[atomicAdd(&next->count, 1)] = edge.to;
    }
  }
}

int main() {
  cudaMemset(best, 0xFF, sizeof best);
  wait_for_gpu();
  for (unsigned i = 0; i < VERTICES * DEGREE; i++)
    edges[i / DEGREE][i % DEGREE] = {scrambled(2 * i) % VERTICES, 1 + scrambled(2 * i + 1) % 3};
  best[0] = pkm_pack_u32(PKM_MIN, 0, 0);
  frontiers[1].count = 1;
  for (unsigned round = 1; frontiers[round % 2].count; round++) {
    Frontier *now = &frontiers[round % 2], *next = &frontiers[1 - round % 2];
    next->count = 0;
    relax<<<now->count / 256 + 1, 256>>>(now, next, round);
    wait_for_gpu();
  }
  for (uint64_t word : best) printf("%u %lld\n", pkm_value_u32(PKM_MIN, word), pkm_row(PKM_MIN, word));
}
