// Types are data, but an inner loop must know its type. So one kernel serves a family, and picks among small loops.
#ifndef KERNELS_DENSE_TYPES_CUH
#define KERNELS_DENSE_TYPES_CUH

#include <packmin/dense/tile.cuh>
#include <type_traits>

#include "kernels/dense/states.h"

template <pkm_type Type>
struct Known {
  __host__ __device__ constexpr operator pkm_type() const { return Type; }
};

template <pkm_type First, pkm_type... Rest, class Body>
static PKMI_DEVICE void pick_type(pkm_type type, Body body) {
  if (type == First) {
    body(Known<First>());
  } else if constexpr (sizeof...(Rest) > 0) {
    pick_type<Rest...>(type, body);
  }
}

// Calls body(type), where `type` is a Known one, or else a pkm_type.
template <pkmi_family Family, class Body>
static PKMI_DEVICE void with_family_type(pkm_type type, Body body) {
  if constexpr (Family == PKMI_NARROW_WORDS) {
    pick_type<PKM_F32, PKM_BF16, PKM_F16, PKM_I32, PKM_U32, PKM_I16, PKM_U16, PKM_I8, PKM_U8>(type, body);
  } else if constexpr (Family == PKMI_WIDE_WORDS) {
    // A smaller type comes here only with 2^32 - 1 columns or more.
    if (pkmi_type_bytes(type) < 8) return body(type);
    pick_type<PKM_F64, PKM_I64, PKM_U64, PKM_TIME64>(type, body);
  } else if constexpr (Family == PKMI_FLOATS) {
    pick_type<PKM_F32, PKM_BF16, PKM_F16>(type, body);
  } else if constexpr (Family == PKMI_DOUBLES) {
    body(Known<PKM_F64>());
  } else {
    pick_type<PKM_I64, PKM_I32, PKM_U8, PKM_U64, PKM_U32, PKM_I16, PKM_U16, PKM_I8, PKM_TIME64>(type, body);
  }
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

// The op without the bit of first and last, whose code then folds away.
static PKMI_DEVICE int by_value(int op) { return op & ~PKM_FIRST; }

#endif
