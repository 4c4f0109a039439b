// Row-wise reduce and scan on a GPU, for your own type and operator. It needs nvcc, C++17 and no linking.
//
//   pkm_rows<float> rows = {data, row_count, column_count, pitch};
//   pkm_reduce_rows(rows, Add(), 0.0F, totals, workspace, workspace_bytes, stream);
//
// - `combine(earlier, later)` is associative, and has `identity` on both sides. It need not commute.
// - The order of association depends on the row's length and the sizes of the types alone. So a result has the same
//   bytes on every run, whatever the other rows, the pitch or the GPU; and a row's total is its scan's last element.
//   If your code multiplies and adds floats, that needs explicit fmaf or __fmul_rn, or -fmad=false: otherwise the
//   compiler fuses different products in different places.
// - The State that is combined may differ from the Element that is stored: `lift(element, column)` makes one of the
//   other, by default with a conversion. Both are trivially copyable, aligned to at most 16 bytes, and at most
//   256 bytes each.
// - Calls only queue work: they allocate nothing, do not wait, and can be captured in a CUDA graph.
// - Arrays are device memory and do not overlap. The workspace is aligned to 8 bytes, and serves one call at a time.
//
// libpackmin's min, max, sum and product are instances of the same kernel. The files in detail/ are internal.
#ifndef PACKMIN_DENSE_CUH
#define PACKMIN_DENSE_CUH

#include <type_traits>

#include "detail/dense/kernel.cuh"

// To take a range of columns, move `data` on to its first, and keep the pitch.
template <class Element>
struct pkm_rows {
  const Element *data;
  size_t rows, columns;
  size_t pitch;  // elements from one row to the next; 0 stands for `columns`
};

template <class State>
struct pkmi_convert {
  template <class Element>
  PKMI_DEVICE State operator()(const Element &element, size_t) const {
    return State(element);
  }
};

template <class Element, class UserState, class Combine, class Lift>
struct pkmi_user_rule {
  using State = UserState;
  Combine user_combine;
  Lift user_lift;
  State user_identity;
  const State *carries;
  State *running, *totals;

  static __host__ __device__ constexpr int unrolling(int) { return sizeof(State) <= 16 ? 8 : 1; }
  template <class Body>
  PKMI_DEVICE void with_type(Body body) const {
    body(0);
  }
  PKMI_DEVICE State identity() const { return user_identity; }
  PKMI_DEVICE State combine(const State &earlier, const State &later) const { return user_combine(earlier, later); }
  PKMI_DEVICE State lift(int, const char *elements, unsigned i, size_t column) const {
    return user_lift(((const Element *)elements)[i], column);
  }
  PKMI_DEVICE State append(int type, const State &state, const char *elements, unsigned i, size_t column) const {
    return combine(state, lift(type, elements, i, column));
  }
  PKMI_DEVICE State carry(size_t row) const { return carries ? carries[row] : user_identity; }
  PKMI_DEVICE void put_running(int, size_t, size_t index, const State &state) const { running[index] = state; }
  PKMI_DEVICE void put_total(size_t row, const State &state) const {
    if (totals) totals[row] = state;
  }
};

template <class State, class Element>
static pkmi_dense_shape pkmi_user_shape(const pkm_rows<Element> &in, bool scans) {
  static_assert(std::is_trivially_copyable_v<Element> && std::is_trivially_copyable_v<State>,
                "Packmin copies elements and states as bytes");
  static_assert(alignof(Element) <= 16 && alignof(State) <= 16, "Packmin aligns elements and states to 16 bytes");
  static_assert(sizeof(Element) <= 256 && sizeof(State) <= 256, "an element and a state must each fit in 256 bytes");
  pkmi_tiling tiling = pkmi_tile_row(in.columns, pkmi_longest_strip(sizeof(Element) + sizeof(State)));
  return pkmi_choose_shape(tiling, in.rows, sizeof(Element), scans ? sizeof(State) : 0);
}

// The workspace that either call needs for these rows. Short rows, and many rows, need none.
template <class State, class Element>
static size_t pkm_rows_workspace_bytes(const pkm_rows<Element> &in) {
  pkmi_dense_shape shapes[] = {pkmi_user_shape<State>(in, false), pkmi_user_shape<State>(in, true)};
  return pkmi_larger(pkmi_tile_totals_bytes(&shapes[0], in.rows, sizeof(State)),
                     pkmi_tile_totals_bytes(&shapes[1], in.rows, sizeof(State)));
}

template <class Item>
static bool pkmi_is_array(const Item *items, bool needed) {
  return items ? (size_t)items % alignof(Item) == 0 : !needed;
}

template <bool Scan, class Element, class Rule>
static cudaError_t pkmi_fold_user_rows(const pkm_rows<Element> &in, const Rule &rule, void *workspace,
                                       size_t workspace_bytes, cudaStream_t stream) {
  using State = typename Rule::State;
  size_t pitch = in.pitch ? in.pitch : in.columns;
  if (pitch < in.columns) return cudaErrorInvalidPitchValue;
  if (in.rows == 0) return cudaSuccess;
  if (pitch > (~(size_t)0 >> 1) / (sizeof(Element) + sizeof(State)) / in.rows) return cudaErrorInvalidValue;
  size_t needed = pkm_rows_workspace_bytes<State>(in);
  if (!pkmi_is_array(in.data, in.columns > 0) || !pkmi_is_array(rule.running, Scan && in.columns > 0) ||
      !pkmi_is_array(rule.totals, !Scan) || !pkmi_is_array(rule.carries, false) ||
      !pkmi_is_array((pkmi_u64 *)workspace, needed > 0)) {
    return cudaErrorInvalidDevicePointer;
  }
  if (workspace_bytes < needed || (rule.carries && rule.carries == rule.totals)) return cudaErrorInvalidValue;
  return pkmi_launch_fold<Scan>(rule, in.data, in.rows, pitch, sizeof(Element), pkmi_user_shape<State>(in, Scan),
                                workspace, stream);
}

// totals[row] is the combination of the row's elements, or the identity if it has none.
//
// Both calls refuse, with nothing queued: a pitch below `columns` (cudaErrorInvalidPitchValue); an array that is
// missing or misaligned (cudaErrorInvalidDevicePointer); too small a workspace, a size that overflows, or totals
// written over the carries (cudaErrorInvalidValue).
template <class Element, class State, class Combine, class Lift = pkmi_convert<State>>
static cudaError_t pkm_reduce_rows(const pkm_rows<Element> &in, Combine combine, State identity, State *totals,
                                   void *workspace, size_t workspace_bytes, cudaStream_t stream, Lift lift = Lift()) {
  pkmi_user_rule<Element, State, Combine, Lift> rule = {combine, lift, identity, nullptr, nullptr, totals};
  return pkmi_fold_user_rows<false>(in, rule, workspace, workspace_bytes, stream);
}

// running[row * columns + column] is the combination of carries[row] and the row's elements up to and including that
// column. totals[row] is the last of those: the carry for the columns that follow. Either of the two may be null.
template <class Element, class State, class Combine, class Lift = pkmi_convert<State>>
static cudaError_t pkm_scan_rows(const pkm_rows<Element> &in, Combine combine, State identity,
                                 const std::remove_cv_t<State> *carries, State *running,
                                 std::remove_cv_t<State> *totals, void *workspace, size_t workspace_bytes,
                                 cudaStream_t stream, Lift lift = Lift()) {
  pkmi_user_rule<Element, State, Combine, Lift> rule = {combine, lift, identity, carries, running, totals};
  return pkmi_fold_user_rows<true>(in, rule, workspace, workspace_bytes, stream);
}

#endif
