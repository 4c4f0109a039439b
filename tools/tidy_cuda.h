/* For clang-tidy alone: what nvcc declares and clang's CUDA headers do not. */
struct pkm_wide;
__device__ pkm_wide atomicCAS(pkm_wide *at, pkm_wide expected, pkm_wide desired);
template <class Item>
__device__ void __stcg(Item *at, Item item); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#undef __managed__
#define __managed__ __device__ /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
