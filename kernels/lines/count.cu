// Counts lines. A window holds 32-bit counts, which are added to the table when it closes.
#include "kernels/common/shared.cuh"
#include "kernels/lines/draw.cuh"

extern __shared__ pkmi_u32 window_counts[];

struct CountingInk : Feature {
  const pkmi_source &source;
  pkmi_u64 *counts;

  PKMI_DEVICE bool dip(pkmi_u64 row, Paint *) const {
    return !values.type || !pkmi_is_nan(pkmi_type_kind(values.type), pkmi_value_bits(values.type, raw_at(row)));
  }

  PKMI_DEVICE void plot_place(bool is_on, Paint, unsigned place) const {
    add_one_if(is_on, shared_address(window_counts) + place * 4);
  }

  PKMI_DEVICE void plot_cell(bool is_on, Paint, pkmi_u64 cell) const {
    if (is_on) pkmi_add_64(&counts[cell_for(cell)], 1);
  }

  PKMI_DEVICE void flush() const {}

  PKMI_DEVICE void open() const {
    for_each_place(source, [](unsigned place) { window_counts[place] = 0; });
  }

  PKMI_DEVICE void close() const {
    for_each_place(source, [&](unsigned place) {
      if (window_counts[place]) pkmi_add_64(&counts[cell_for(cell_at_place(source, place))], window_counts[place]);
    });
  }
};

static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS)
    count_lines(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ pkmi_drawing plan,
                const unsigned feature) {
  if (pkmi_is_refused(&step.source)) return;
  const pkmi_accumulator &accumulator = step.accumulator;
  CountingInk ink = {{accumulator.values, accumulator.features, feature}, step.source, accumulator.planes.counts};
  draw_lines<true>(step.source, plan, ink);
}

cudaError_t pkmi_launch_count_lines(const pkmi_accumulation *step, const pkmi_drawing *plan, cudaStream_t stream) {
  cudaError_t error = cudaSuccess;
  for (unsigned feature = 0; feature < step->accumulator.features && plan->blocks && !error; feature++)
    error =
        launch_large(count_lines, plan->blocks, plan->shared_bytes, plan->shared_limit, stream, *step, *plan, feature);
  return error;
}
