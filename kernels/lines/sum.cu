// Sums lines, with each pixel straight to the planes. A one-shot call finds its digits first, and clears and decodes
// too, so its blocks are launched together.
#include "kernels/accumulate/one_shot.cuh"
#include "kernels/lines/draw.cuh"

// The planes hold the cells from `first_cell` on.
struct SummingInk : Feature {
  const pkmi_planes &planes;
  pkmi_u64 first_cell;

  PKMI_DEVICE bool dip(pkmi_u64 row, Paint *paint) const {
    paint->payload = pkmi_value_bits(values.type, raw_at(row));
    return true;
  }

  PKMI_DEVICE void plot_place(bool, Paint, unsigned) const {}

  PKMI_DEVICE void plot_cell(bool is_on, Paint paint, pkmi_u64 cell) const {
    pkmi_u64 own = cell_for(cell) - first_cell;
    if (is_on && own < planes.cells) add_to_planes(planes, own, pkmi_type_kind(values.type), paint.payload);
  }

  PKMI_DEVICE void flush() const {}
  PKMI_DEVICE void open() const {}
  PKMI_DEVICE void close() const {}
};

static __device__ __noinline__ void add_lines(const pkmi_accumulation &step, const pkmi_drawing &plan,
                                              const pkmi_planes planes, pkmi_u64 first_cell) {
  for (unsigned feature = 0; feature < step.accumulator.features; feature++) {
    SummingInk ink = {{step.accumulator.values, step.accumulator.features, feature}, planes, first_cell};
    draw_lines<false>(step.source, plan, ink);
  }
}

static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS)
    sum_lines(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ pkmi_drawing plan) {
  const pkmi_accumulator &accumulator = step.accumulator;
  if (pkmi_is_refused(&step.source)) return;
  if (!accumulator.totals_count) return add_lines(step, plan, accumulator.planes, 0);
  pkmi_planes planes = pkmi_lay_out(&accumulator.planes, exact_window(step));
  for (pkmi_u64 first = 0; first < accumulator.planes.cells; first += planes.cells) {
    if (first) wait_for_grid();
    clear_planes(planes);
    wait_for_grid();
    add_lines(step, plan, planes, first);
    wait_for_grid();
    decode<true>(accumulator, planes, first, step.findings);
  }
}

cudaError_t pkmi_launch_sum_lines(const pkmi_accumulation *step, const pkmi_drawing *plan, cudaStream_t stream) {
  auto start = step->accumulator.totals_count ? launch_together<pkmi_accumulation, pkmi_drawing>
                                              : launch<pkmi_accumulation, pkmi_drawing>;
  return start(sum_lines, plan->blocks, PKMI_SWEEP_THREADS, 0, stream, *step, *plan);
}
