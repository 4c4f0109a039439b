// A scan with your own operator: x = scale * x + shift along each row, starting from 0.
#include <packmin/dense.cuh>

#include "common.cuh"

struct Affine {
  float scale, shift;
};

struct Compose {
  __device__ Affine operator()(Affine first, Affine then) const {
    return {then.scale * first.scale, fmaf(then.scale, first.shift, then.shift)};
  }
};

// `bytes` is at least pkm_rows_workspace_bytes<Affine>(in).
static cudaError_t recur(pkm_rows<Affine> in, Affine *running, void *workspace, size_t bytes) {
  return pkm_scan_rows(in, Compose(), Affine{1, 0}, nullptr, running, nullptr, workspace, bytes, 0);
}

__managed__ Affine steps[2][3] = {{{1, 4}, {0.5F, 1}, {2, -1}}, {{9, 1}, {3, 0}, {1, 7}}};
__managed__ Affine running[2][3];

int main() {
  pkm_rows<Affine> in = {steps[0], 2, 3, 0};
  size_t bytes = pkm_rows_workspace_bytes<Affine>(in);
  void *workspace = nullptr;
  cudaMalloc(&workspace, bytes);
  wait_for_gpu();
  cudaError_t error = recur(in, running[0], workspace, bytes);
  wait_for_gpu();
  for (const Affine *row : running) printf("%g %g %g\n", row[0].shift, row[1].shift, row[2].shift);
  return error != cudaSuccess;
}
