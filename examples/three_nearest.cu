// The three nearest points to each pixel's centre, under the bounded lock. It prints a line of rows for each pixel.
#include <packmin.h>

#include "common.cuh"

enum { SIDE = 16, STEPS = 256, POINTS = 20000, N = 3 };  // a pixel is STEPS wide

__managed__ pkm_word nearest[SIDE * SIDE][N];
__managed__ pkm_lock locks[SIDE * SIDE];

// Offers a point to one of the nine pixels around it.
__device__ pkm_outcome offer(unsigned row, int x, int y, int which) {
  int column = x / STEPS + which % 3 - 1;
  int line = y / STEPS + which / 3 - 1;
  if (column < 0 || column >= SIDE || line < 0 || line >= SIDE) return PKM_BEATEN;
  int across = column * STEPS + STEPS / 2 - x;
  int down = line * STEPS + STEPS / 2 - y;
  int pixel = line * SIDE + column;
  pkm_word word = pkm_pack_i32(PKM_MIN, across * across + down * down, row);
  return pkm_try_offer_n(nearest[pixel], N, &locks[pixel], word, 4);
}

__global__ void splat() {
  unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  int x = (int)(scrambled(2 * row) % (SIDE * STEPS));
  int y = (int)(scrambled(2 * row + 1) % (SIDE * STEPS));
  // PKM_BUSY means that nothing changed and the word is still ours: go on to the other pixels, and come back.
  for (unsigned waiting = row < POINTS ? 0x1FF : 0; waiting;) {
    for (int which = 0; which < 9; which++) {
      if ((waiting >> which & 1) && offer(row, x, y, which) != PKM_BUSY) waiting ^= 1U << which;
    }
  }
}

int main() {
  wait_for_gpu();
  cudaMemset(nearest, 0xFF, sizeof nearest);
  cudaMemset(locks, 0xFF, sizeof locks);
  splat<<<POINTS / 256 + 1, 256>>>();
  wait_for_gpu();
  for (const pkm_word *words : nearest) {
    printf("%lld %lld %lld\n", pkm_row(PKM_MIN, words[0]), pkm_row(PKM_MIN, words[1]), pkm_row(PKM_MIN, words[2]));
  }
}
