/* For clang-tidy alone: what nvcc declares and clang's CUDA headers do not. */
template <class Item>
__device__ void __stcg(Item *at, Item item); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#undef __managed__
#define __managed__ __device__ /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
