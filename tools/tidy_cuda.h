/* For clang-tidy alone: what nvcc declares and clang's CUDA headers do not. */
struct pkm_wide;
__device__ pkm_wide atomicCAS(pkm_wide *at, pkm_wide expected, pkm_wide desired);
