// Types are data, but an inner loop must know its type. So one kernel serves a family, and picks among small loops.
#ifndef KERNELS_DENSE_TYPES_CUH
#define KERNELS_DENSE_TYPES_CUH

#include <packmin/detail/dense/tile.cuh>
#include <type_traits>

#include "lib/core/dense_states.h"

template <pkm_type Type>
struct Known {
  __host__ __device__ constexpr operator pkm_type() const { return Type; }
};

#define CALL_IF_IN_FAMILY(listed, bytes, kind, ...)                                            \
  if constexpr (PKMI_WORD_FAMILY(bytes) == Family || PKMI_ARITHMETIC_FAMILY(kind) == Family) { \
    if (type == listed) return body(Known<listed>());                                          \
  }

// Calls body(type), where `type` is a Known one, or else a pkm_type.
template <pkmi_family Family, class Body>
static PKMI_DEVICE void with_family_type(pkm_type type, Body body) {
  if constexpr (Family == PKMI_WIDE_WORDS) {
    // A smaller type comes here only with 2^32 - 1 columns or more.
    if (pkmi_type_bytes(type) < 8) return body(type);
  }
  PKMI_TYPES(CALL_IF_IN_FAMILY, )
}

// A family's state, in no more bytes than it needs.
template <pkmi_family Family>
using StateOf = std::conditional_t<Family == PKMI_WIDE_WORDS, pkm_wide,
                                   std::conditional_t<Family == PKMI_FLOATS, pkmi_u32, pkmi_u64>>;

static PKMI_DEVICE pkm_wide unpacked(pkm_wide state) { return state; }
static PKMI_DEVICE pkm_wide unpacked(pkmi_u64 state) { return pkmi_lift(state); }
static PKMI_DEVICE pkm_wide unpacked(pkmi_u32 state) { return pkmi_lift(pkmi_from_u32(state)); }

template <class State>
static PKMI_DEVICE State packed(pkm_wide state) {
  if constexpr (std::is_same_v<State, pkm_wide>) {
    return state;
  } else {
    return (State)(state.hi >> (64 - 8 * sizeof(State)));
  }
}

template <pkmi_family Family>
using KeyOf = std::conditional_t<Family == PKMI_WIDE_WORDS, pkmi_u64, pkmi_u32>;

// The key of an element's word. A skipped NaN has all ones, as has an integer type's worst value.
template <class Key>
static PKMI_DEVICE Key element_key(pkm_type type, int op, const char *elements, unsigned i) {
  pkmi_kind kind = pkmi_type_kind(type);
  pkmi_u64 bits = pkmi_element(type, elements, i);
  if (sizeof(Key) == 4 && kind == PKMI_F32) {
    // The same as below, in three integer instructions instead of nine: those are what bound these kernels. Adding 0
    // turns -0.0 into +0.0, negation inverts a key, and a GPU makes 0x7FFFFFFF of any NaN, whose key is all ones. It
    // is assembly so that no compiler flag can flush denormals.
    int clean;
    asm("{ .reg .f32 sum; add.rn.f32 sum, %1, 0f00000000; mul.rn.f32 sum, sum, %2; mov.b32 %0, sum; }"
        : "=r"(clean)
        : "f"(pkmi_to_f32(bits)), "f"(pkmi_inverts(op) ? -1.0F : 1.0F));
    pkmi_u32 key = (pkmi_u32)clean ^ ((pkmi_u32)(clean >> 31) | 0x80000000U);
    return min(key, key + pkmi_propagates(op));
  }
  if (pkmi_is_nan(kind, bits)) return pkmi_propagates(op) ? 0 : ~Key(0);
  return (Key)(pkmi_key(kind, op, bits) >> (64 - 8 * sizeof(Key)));
}

#endif
