// Selects from lines. A window holds a 32-bit bound for each cell, which culls the pixels that are sure to lose.
// Outside it, a look at the table does. The survivors wait in a queue until a warp has enough to offer together.
#include "kernels/common/shared.cuh"
#include "kernels/lines/draw.cuh"

constexpr pkmi_u64 OUTSIDE = PKMI_SIGN;

struct __align__(16) Survivor {
  pkmi_u64 where;  // a place in the window, or OUTSIDE and a cell of the source
  pkmi_u64 row;
};

static_assert(sizeof(Survivor) * PKMI_SWEEP_THREADS == PKMI_LINE_QUEUE_BYTES, "each lane has room for one");

extern __shared__ Survivor survivors[];

static PKMI_DEVICE volatile pkmi_u32 *bounds() { return (pkmi_u32 *)(survivors + PKMI_SWEEP_THREADS); }

// 32 bits that never fall as a word rises. The top of a wide word of first or last is the same for all of a batch's
// rows, so there they count from its best.
template <int MODE>
static PKMI_DEVICE pkmi_u32 key_of(const pkmi_job &job, pkm_wide word) {
  int op = job.reducer.select.table.op;
  if (!(MODE & PKMI_WIDE) || !pkmi_by_row(op)) return (pkmi_u32)(word.hi >> 32);
  pkmi_u64 best = pkmi_join(MODE, op, 0, job.source.first_row + (pkmi_inverts(op) ? job.source.rows - 1 : 0)).hi;
  return (pkmi_u32)pkmi_smaller((pkmi_larger(word.hi, best) - best) >> 1, ~0U);
}

template <int MODE>
static PKMI_DEVICE pkm_wide word_at(const pkmi_job &job, const Feature &feature, pkmi_u64 row) {
  auto word_as = [&](pkm_type type) {
    pkmi_u64 raw = pkmi_raw_at({feature.values.data, type}, row * feature.count + feature.number);
    return pkmi_word_of(MODE, type, job.reducer.select.table.op, raw, job.source.first_row + row);
  };
  constexpr pkm_type COMMONEST = MODE & PKMI_WIDE ? PKM_F64 : PKM_F32;
  return feature.values.type == COMMONEST ? word_as(COMMONEST) : word_as(feature.values.type);
}

template <int MODE>
static PKMI_DEVICE const void *last_slot(const pkmi_select &select, pkmi_u64 cell) {
  return pkmi_slot(MODE, select.table.words, (cell + 1) * select.table.n - 1);
}

// A cell's last slot then bounds it, with all that the other blocks have found.
template <int MODE>
static __device__ __noinline__ void offer_survivors(const pkmi_job &job, unsigned number, unsigned count) {
  const pkmi_select &select = job.reducer.select;
  Feature feature = {job.reducer.values, job.reducer.features, number};
  __syncwarp();
  if (lane() < count) {
    Survivor own = survivors[threadIdx.x];
    bool is_inside = own.where < OUTSIDE;
    pkmi_u64 cell = feature.cell_for(is_inside ? cell_at_place(job.source, (unsigned)own.where) : own.where - OUTSIDE);
    pkm_wide last = pkmi_load(MODE, last_slot<MODE>(select, cell));
    pkm_wide word = word_at<MODE>(job, feature, own.row);
    if (pkm_wide_less(word, last)) pkmi_offer_to_cell(MODE, select.locks != nullptr, &select, cell, word);
    if (is_inside) lower_at(shared_address((void *)&bounds()[own.where]), key_of<MODE>(job, last));
  }
  __syncwarp();
}

template <int MODE>
struct SelectingInk : Feature {
  const pkmi_job &job;
  unsigned queued;

  PKMI_DEVICE bool dip(pkmi_u64 row, Paint *paint) const {
    pkm_wide word = word_at<MODE>(job, *this, row);
    paint->payload = row;
    paint->key = key_of<MODE>(job, word);
    return !pkm_wide_is_empty(word);
  }

  // From the upper half alone of a wide word.
  PKMI_DEVICE pkmi_u32 table_bound(pkmi_u64 cell) const {
    auto *last = (const pkmi_u64 *)last_slot<MODE>(job.reducer.select, cell_for(cell));
    return key_of<MODE>(job, pkmi_lift(pkmi_load_64(0, last + (MODE & PKMI_WIDE))));
  }

  // Where a cell keeps one word, a survivor is itself a bound, which the rest of the warp must beat too.
  PKMI_DEVICE void plot_place(bool is_on, Paint paint, unsigned place) {
    auto passes = [&] { return is_on && paint.key <= bounds()[place]; };
    is_on = passes();
    if (!__any_sync(ALL_LANES, is_on)) return;
    if (job.reducer.select.table.n == 1) {
      if (is_on) lower_at(shared_address((void *)&bounds()[place]), paint.key);
      __syncwarp();
      is_on = passes();
    }
    queue(is_on, {place, paint.payload});
  }

  PKMI_DEVICE void plot_cell(bool is_on, Paint paint, pkmi_u64 cell) {
    is_on = is_on && paint.key <= table_bound(cell);
    if (__any_sync(ALL_LANES, is_on)) queue(is_on, {OUTSIDE + cell, paint.payload});
  }

  PKMI_DEVICE void queue(bool is_on, Survivor survivor) {
    unsigned lanes = __ballot_sync(ALL_LANES, is_on);
    if (__builtin_expect(queued + __popc(lanes) > PKMI_LANES, 0)) flush();
    if (is_on) survivors[threadIdx.x - lane() + queued + __popc(lanes & ~(ALL_LANES << lane()))] = survivor;
    queued += __popc(lanes);
  }

  PKMI_DEVICE void flush() {
    offer_survivors<MODE>(job, number, queued);
    queued = 0;
  }

  PKMI_DEVICE void open() const {
    for_each_place(job.source, [](unsigned place) { bounds()[place] = ~0U; });
  }

  PKMI_DEVICE void close() const {}
};

template <int MODE>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS)
    select_lines(const __grid_constant__ pkmi_job job, const __grid_constant__ pkmi_drawing plan,
                 const unsigned feature) {
  if (pkmi_is_refused(&job.source)) return;
  SelectingInk<MODE> ink = {{job.reducer.values, job.reducer.features, feature}, job, 0};
  draw_lines<true>(job.source, plan, ink);
}

cudaError_t pkmi_launch_select_lines(const pkmi_job *job, const pkmi_drawing *plan, cudaStream_t stream) {
  auto kernel = job->reducer.select.table.wide ? select_lines<PKMI_WIDE> : select_lines<PKMI_NARROW>;
  cudaError_t error = cudaSuccess;
  for (unsigned feature = 0; feature < job->reducer.features && plan->blocks && !error; feature++)
    error = launch_large(kernel, plan->blocks, plan->shared_bytes, plan->shared_limit, stream, *job, *plan, feature);
  return error;
}
