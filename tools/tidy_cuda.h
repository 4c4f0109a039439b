/* For clang-tidy alone: what nvcc declares and clang's CUDA headers do not. */
struct pkm_wide;
__device__ pkm_wide atomicCAS(pkm_wide *at, pkm_wide expected, pkm_wide desired);

#undef __managed__
#define __managed__ __device__ /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
