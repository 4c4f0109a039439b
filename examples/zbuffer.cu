// A point cloud's z-buffer. A word's lower half is the colour, so one atomic update settles depth and colour together.
//   zbuffer > spheres.ppm
#include <packmin.h>

#include "common.cuh"

enum { SIDE = 256, RADIUS = 70, POINTS = 3000000 };

__managed__ pkm_word screen[SIDE * SIDE];

// Points on three spheres that cut through each other: a blue, a green and a red.
__global__ void draw() {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  int sphere = (int)(i % 3);
  int x = (int)(scrambled(2 * i) % (2 * RADIUS)) - RADIUS;
  int y = (int)(scrambled(2 * i + 1) % (2 * RADIUS)) - RADIUS;
  int height_squared = RADIUS * RADIUS - x * x - y * y;
  if (i >= POINTS || height_squared < 0) return;

  float height = sqrtf((float)height_squared);
  unsigned colour = (45 + 3 * (unsigned)height) << 8 * sphere;
  int pixel = (y + 100 + sphere % 2 * 56) * SIDE + x + 88 + sphere * 40;
  pkm_offer(&screen[pixel], pkm_pack_f32(PKM_MIN, (float)(8 * sphere) - height, colour));
}

int main() {
  wait_for_gpu();
  cudaMemset(screen, 0xFF, sizeof screen);
  draw<<<POINTS / 256 + 1, 256>>>();
  wait_for_gpu();
  printf("P3 %d %d 255\n", SIDE, SIDE);
  for (pkm_word word : screen) {
    long long colour = pkm_is_empty(word) ? 0 : pkm_row(PKM_MIN, word);
    printf("%lld %lld %lld\n", colour >> 16, colour >> 8 & 255, colour & 255);
  }
}
