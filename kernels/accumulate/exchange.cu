// Accumulate for a table that fits the shared memory of 128 blocks together. Each owns a share of the cells. In each
// round a block sorts a tile of rows by owner, and passes them on through a ring that stays in L2, so that few rows
// need a global atomic. The blocks wait for each other, so they are launched together.
//
// A block's warps go through a round in step, so the last round's runs are loaded while this round's are stored.
#include "kernels/accumulate/overflow.cuh"
#include "kernels/accumulate/runs.cuh"

static __shared__ Rounds rounds;

// Turns count the rounds of all passes. Each pass has one more, in which the last runs arrive.
static PKMI_DEVICE unsigned turn_of(unsigned round) { return table.pass * (rounds.count + 1) + round; }

template <Reading READING, class Raw, unsigned SELECT_BYTES>
static PKMI_DEVICE void send(const pkmi_accumulation &step, const Readers &readers, unsigned round, pkmi_u64 tile,
                             unsigned chunk_number) {
  constexpr int ROWS = Values<Raw>::ROWS;
  Values<Raw> chunk;
  unsigned pass = table.pass;
  pkmi_u64 start = tile + (pkmi_u64)chunk_number * PKMI_LANES * ROWS;
  if (!read_values<READING>(readers.of_pass[pass > 0], step.accumulator, start, &chunk)) return;
  unsigned pass_shift = table.layout.pass_shift;
  unsigned shift = PKMI_OWNER_SHIFT + pass_shift;
  auto row_of = [&](int j) { return (pkmi_u32)(step.source.first_row + chunk.first) + j * PKMI_LANES; };
  unsigned cached = 0;
  Leftovers left = {};
  // Runs have no need of an owner, so the passes take their chunks in turn.
  bool in_runs = is_in_runs(chunk);
  if (in_runs) {
    if ((chunk_number + chunk_number / PKMI_SWEEP_WARPS - pass) & ((1U << pass_shift) - 1)) return;
    left.unplaced = chunk.alive;
  } else {
    if (pass_shift)
      EACH_ROW(j)
        if (share_of<PKMI_SHARE_INTERLEAVE>(shift, chunk.cell[j]) >> PKMI_OWNER_SHIFT != pass)
          chunk.alive &= ~(1U << j);
    cached = find_crowded(&chunk);
    // The batch's last chunk backs up, perhaps into another tile, but has no live row there.
    left.unplaced =
        stage_rows<Run<Raw, SELECT_BYTES>>(chunk, shift, (unsigned)(chunk.first - tile), chunk.alive & ~cached);
    if (left.unplaced) left.unplaced = queue_rows(round, chunk, left.unplaced, row_of(0));
  }
  if (left.unplaced) cached |= claim_entries(&chunk, left.unplaced, in_runs ? IN_RUNS : OVERFLOWED);
  left.unplaced &= ~cached;
  if (__any_sync(ALL_LANES, cached != 0)) {
    if (in_runs) {
      add_rows<SELECT_BYTES, true>(step, chunk.cell, chunk.raw, cached, row_of, &left);
    } else {
      add_rows<SELECT_BYTES, false>(step, chunk.cell, chunk.raw, cached, row_of, &left);
    }
  }
  finish_rows(step, left, chunk.cell, chunk.raw, row_of(0));
}

// Once every block has finished the turn before this, its runs can be loaded, and those that it loaded
// overwritten. One warp waits for that, and fetches the runs' lengths.
static PKMI_DEVICE void wait_for_senders(pkmi_ring *ring, unsigned turn) {
  while (pkmi_load_32(&ring->arrivals) < turn * PKMI_OWNERS) {
  }
  asm volatile("{ .reg .u32 found; ld.acquire.gpu.u32 found, [%0]; }" ::"l"(&ring->arrivals) : "memory");
  unsigned its_lane = thread_here() % PKMI_LANES;
  const uint4 *lengths = (const uint4 *)&ring->lengths[run_number(turn - 1, blockIdx.x, 0)];
  ((uint4 *)stage.incoming)[its_lane] = turn ? __ldcg(lengths + its_lane) : uint4{};
}

template <Reading READING, class Raw, unsigned SELECT_BYTES>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS, 1)
    exchange(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Readers readers, pkmi_ring *ring) {
  using Layout = Run<Raw, SELECT_BYTES>;
  if (pkmi_is_refused(&step.source)) return;
  open_table(step);
  reset_cache();
  if (threadIdx.x < PKMI_OWNERS) stage.lengths[threadIdx.x] = 0;
  if (threadIdx.x == 0) {
    queues[0].length = queues[1].length = 0;
    rounds = rounds_of(step.source.rows * step.accumulator.features,
                       step.round_chunks * PKMI_LANES * Values<Raw>::ROWS << table.layout.pass_shift);
    stage.runs_address = shared_address(dynamic_memory) + step.block.room;
    stage.lengths_address = shared_address(stage.lengths);
  }
  __syncthreads();
  // The last warps have the fewest chunks, and so take the chores.
  do {
    static_assert(PKMI_OWNERS * Layout::BYTES >= sizeof(unsigned) << TALLY_SHIFT, "the stage holds the tallies");
    sample_crowded<READING, Raw>(step, readers.of_pass[1], tile_start(rounds, 0, blockIdx.x),
                                 (unsigned *)((char *)dynamic_memory + step.block.room));
    for (unsigned round = 0; round <= rounds.count; round++) {
      unsigned warp = thread_here() / PKMI_LANES;
      if (round < rounds.count) {
        pkmi_u64 tile = tile_start(rounds, round, blockIdx.x);
        for (unsigned chunk = warp; chunk < step.round_chunks << table.layout.pass_shift; chunk += PKMI_SWEEP_WARPS)
          send<READING, Raw, SELECT_BYTES>(step, readers, round, tile, chunk);
      }
      if (warp == PKMI_SWEEP_WARPS - 2 && queues[(round - 1) % 2].length) drain_queue(step, round - 1);
      if (warp == PKMI_SWEEP_WARPS - 1) wait_for_senders(ring, turn_of(round));
      if (__syncthreads_or(is_cache_worn())) empty_cache(step);

      unsigned turn = turn_of(round);
      unsigned thread = thread_here();
      unsigned sender = thread / TEAM_LANES;
      unsigned number = run_number(turn - 1, blockIdx.x, sender);
      unsigned length = stage.incoming[sender];
      Records<Layout, Raw, Layout::HEAD / TEAM_LANES> head;
      Records<Layout, Raw, Layout::AT_ONCE> tail;
      load_records(thread, ring, number, 0, length, &head);
      if (Layout::DEPTH > Layout::HEAD) load_records(thread, ring, number, Layout::HEAD, length, &tail);
      publish<Layout>(thread, ring, turn);
      __syncthreads();
      if (thread == PKMI_SWEEP_THREADS - 1)
        asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(&ring->arrivals) : "memory");

      pkmi_u32 first_row = (pkmi_u32)(step.source.first_row + tile_start(rounds, round - 1, sender));
      add_records<SELECT_BYTES>(step, head, first_row);
      if (Layout::DEPTH > Layout::HEAD) add_records<SELECT_BYTES>(step, tail, first_row);
    }
  } while (finish_pass(step));
}

cudaError_t pkmi_launch_exchange(const pkmi_accumulation *step, cudaStream_t stream) {
  char *after_state = (char *)(step->state + 1);
  pkmi_ring *ring = (pkmi_ring *)(after_state + -(uintptr_t)after_state % alignof(pkmi_ring));
  auto kernel = FOR_STEP(step, exchange);
  cudaError_t error = cudaMemsetAsync(&ring->arrivals, 0, sizeof ring->arrivals, stream);
  if (!error) error = allow_shared(kernel, step->shared_bytes, step->shared_limit);
  return error ? error
               : launch_together(kernel, PKMI_OWNERS, PKMI_SWEEP_THREADS, step->shared_bytes, stream, *step,
                                 readers_of(step->source), ring);
}
