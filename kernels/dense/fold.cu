// Min, max, sum and product as instances of the kernel that <packmin/dense.cuh> offers to users.
#include <packmin/detail/dense/kernel.cuh>

#include "kernels/common/launch.h"
#include "kernels/dense/types.cuh"

template <pkmi_family Family>
struct LibraryRule {
  using State = StateOf<Family>;
  pkmi_dense_job job;

  // Unrolling every loop as far as f32's would double the time to compile.
  static __host__ __device__ constexpr int unrolling(pkm_type type) {
    return type == PKM_F32 ? 8 : type == PKM_NO_TYPE ? 1 : 2;
  }
  template <class Body>
  PKMI_DEVICE void with_type(Body body) const {
    with_family_type<Family>(job.type, body);
  }
  PKMI_DEVICE State identity() const { return packed<State>(pkmi_identity(Family, job.op)); }
  PKMI_DEVICE State combine(State earlier, State later) const {
    return packed<State>(pkmi_combine(Family, job.type, job.op, unpacked(earlier), unpacked(later)));
  }
  PKMI_DEVICE State lift(pkm_type type, const char *elements, unsigned i, pkmi_u64 column) const {
    int op = pkmi_has_words(Family) ? pkmi_known_by_value(job.op) : job.op;
    return packed<State>(pkmi_state_of(Family, type, op, pkmi_element(type, elements, i), column));
  }
  PKMI_DEVICE State append(pkm_type type, State state, const char *elements, unsigned i, pkmi_u64 column) const {
    if constexpr (Family == PKMI_NARROW_WORDS) {
      // A later column loses ties, so keys alone decide.
      pkmi_u32 key = element_key<pkmi_u32>(type, pkmi_known_by_value(job.op), elements, i);
      return key < pkmi_to_u32(state) ? pkmi_join(PKMI_NARROW, PKM_MIN, pkmi_from_u32(key), column + 1).hi : state;
    } else {
      return combine(state, lift(type, elements, i, column));
    }
  }
  PKMI_DEVICE State carry(pkmi_u64 row) const { return packed<State>(pkmi_carry(Family, &job, row)); }
  PKMI_DEVICE void put_running(pkm_type type, pkmi_u64 row, pkmi_u64 index, State state) const {
    pkmi_put_result(Family, type, &job, job.running, row, index, unpacked(state));
  }
  PKMI_DEVICE void put_total(pkmi_u64 row, State state) const {
    if (!job.totals.values && !job.totals.columns) return;
    with_type([&](auto type) { pkmi_put_result(Family, type, &job, job.totals, row, row, unpacked(state)); });
  }
};

template <pkmi_family Family>
static cudaError_t launch_family(const pkmi_dense_job *job, const pkmi_dense_shape *shape, void *workspace,
                                 cudaStream_t stream) {
  using Rule = LibraryRule<Family>;
  auto launch = pkmi_job_scans(job) ? pkmi_launch_fold<true, Rule> : pkmi_launch_fold<false, Rule>;
  return launch(Rule{*job}, job->data, job->rows, job->pitch, pkmi_type_bytes(job->type), *shape, workspace, stream);
}

cudaError_t pkmi_launch_dense_fold(const pkmi_dense_job *job, const pkmi_dense_shape *shape, void *workspace,
                                   cudaStream_t stream) {
  switch (pkmi_job_family(job)) {
    case PKMI_NARROW_WORDS: return launch_family<PKMI_NARROW_WORDS>(job, shape, workspace, stream);
    case PKMI_WIDE_WORDS: return launch_family<PKMI_WIDE_WORDS>(job, shape, workspace, stream);
    case PKMI_FLOATS: return launch_family<PKMI_FLOATS>(job, shape, workspace, stream);
    case PKMI_DOUBLES: return launch_family<PKMI_DOUBLES>(job, shape, workspace, stream);
    default: return launch_family<PKMI_INTEGERS>(job, shape, workspace, stream);
  }
}
