// Accumulate for a table that fits shared memory. Each block adds its rows to a copy of its own, and flushes that at
// the end.
#include "kernels/accumulate/limbs.cuh"

template <Reading READING, class Raw, unsigned SELECT_BYTES>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS, 1)
    block_sums(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Readers readers) {
  constexpr int ROWS = Values<Raw>::ROWS;
  if (pkmi_is_refused(&step.source)) return;
  open_table(step);
  Rounds rounds = rounds_of(step.source.rows * step.accumulator.features, PKMI_SWEEP_THREADS * ROWS);
  unsigned within_tile = warp_in_block() * PKMI_LANES * ROWS;
  do {
    unsigned pass = table.pass;
    unsigned pass_shift = table.layout.pass_shift;
    unsigned copy_shift = table.layout.copy_shift;
    for (unsigned round = 0; round < rounds.count; round++) {
      Values<Raw> chunk;
      pkmi_u64 start = tile_start(rounds, round, blockIdx.x) + within_tile;
      if (!read_values<READING>(readers.of_pass[pass > 0], step.accumulator, start, &chunk)) continue;
      bool combines = copy_shift < 3 && is_in_runs(chunk);
      if (pass_shift) {
        EACH_ROW(j) {
          if (share_of<PKMI_SHARE_INTERLEAVE>(pass_shift, chunk.cell[j]) != pass) chunk.alive &= ~(1U << j);
          chunk.cell[j] = place_in_share<PKMI_SHARE_INTERLEAVE>(pass_shift, chunk.cell[j]);
        }
      }
      if (copy_shift)
        EACH_ROW(j) chunk.cell[j] = chunk.cell[j] << copy_shift | (lane() & ((1U << copy_shift) - 1));
      auto row_of = [&](int j) { return (pkmi_u32)(step.source.first_row + chunk.first) + j * PKMI_LANES; };
      Leftovers left = {};
      if (combines) {
        add_rows<SELECT_BYTES, true>(step, chunk.cell, chunk.raw, chunk.alive, row_of, &left);
      } else {
        add_rows<SELECT_BYTES, false>(step, chunk.cell, chunk.raw, chunk.alive, row_of, &left);
      }
      if (sizeof(Raw) >= 4) finish_rows(step, left, chunk.cell, chunk.raw, 0);
    }
  } while (finish_pass(step));
}

cudaError_t pkmi_launch_block_sums(const pkmi_accumulation *step, cudaStream_t stream) {
  return launch_large(FOR_STEP(step, block_sums), step->blocks, step->shared_bytes, step->shared_limit, stream, *step,
                      readers_of(step->source));
}
