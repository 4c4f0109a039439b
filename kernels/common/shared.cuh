// Accesses to shared memory by address. Written in C, each works its address out again, and a condition becomes a
// branch, which doubles the instructions of a loop over rows.
#ifndef KERNELS_COMMON_SHARED_CUH
#define KERNELS_COMMON_SHARED_CUH

#include "kernels/common/grid.cuh"

static PKMI_DEVICE unsigned shared_address(const void *at) { return (unsigned)__cvta_generic_to_shared(at); }

// Returns the word as it was.
static PKMI_DEVICE pkmi_u32 add_at(unsigned address, pkmi_u32 amount) {
  pkmi_u32 before;
  asm volatile("atom.shared.add.u32 %0, [%1], %2;" : "=r"(before) : "r"(address), "r"(amount) : "memory");
  return before;
}

// Lanes that add one to the same word, and want no result, cost no more than one lane.
static PKMI_DEVICE void add_one_at(unsigned address) {
  asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(address) : "memory");
}

static PKMI_DEVICE void add_one_if(bool condition, unsigned address) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p red.shared.add.u32 [%1], 1; }" ::"r"((unsigned)condition),
               "r"(address)
               : "memory");
}

static PKMI_DEVICE void lower_at(unsigned address, pkmi_u32 value) {
  asm volatile("red.shared.min.u32 [%0], %1;" ::"r"(address), "r"(value) : "memory");
}

template <class Item>
static PKMI_DEVICE void store_if(bool condition, unsigned address, Item item) {
#define STORE_IF(bits, constraint)                                                                                     \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.b" #bits " [%1], %2; }" ::"r"((unsigned)condition), \
               "r"(address), constraint(item)                                                                          \
               : "memory")
  if constexpr (sizeof(Item) == 2) STORE_IF(16, "h");
  if constexpr (sizeof(Item) == 4) STORE_IF(32, "r");
  if constexpr (sizeof(Item) == 8) STORE_IF(64, "l");
#undef STORE_IF
}

#endif
