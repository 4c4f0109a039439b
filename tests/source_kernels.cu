// The reducers of source_test.c on a GPU. They read rows as the library's kernels do, and take their launchers' names.
#include "kernels/read/strip.cuh"
#include "kernels/read/values.cuh"
#include "tests/source_visits.h"

pkmi_launcher visit_one_block asm("__wrap_pkmi_launch_one_block"), visit_direct asm("__wrap_pkmi_launch_direct_select"),
    visit_sweep asm("__wrap_pkmi_launch_sweep"), visit_partition asm("__wrap_pkmi_launch_partition"),
    skip_buckets asm("__wrap_pkmi_launch_reduce_buckets"), visit_features asm("__wrap_pkmi_launch_features");
pkmi_accumulate_launcher visit_values asm("__wrap_pkmi_launch_block_sums");

static __device__ void record(visit *at, pkmi_u64 cell) {
  atomicAdd(&at->times, 1);
  at->cell = (unsigned)cell;
}

static __global__ void by_value(const __grid_constant__ pkmi_job job, visit *out) {
  unsigned features = job.reducer.features;
  for_each_value(job,
                 [&](pkmi_u64 cell, pkmi_u64 row, pkmi_u64) { record(out + row * features + cell % features, cell); });
}

cudaError_t visit_direct(const pkmi_job *job, const pkmi_phase *, pkmi_scratch *, cudaStream_t stream) {
  return launch(by_value, 7, ITEM_THREADS, 0, stream, *job, visits);
}

cudaError_t visit_one_block(const pkmi_job *job, const pkmi_phase *, pkmi_scratch *, cudaStream_t stream) {
  return launch(by_value, 1, PKMI_SWEEP_THREADS, 0, stream, *job, visits);
}

template <pkm_source_kind SOURCE, int ROWS>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS)
    by_chunk(const __grid_constant__ Reader reader, const pkmi_phase phase, pkmi_scratch *scratch, visit *out) {
  if (pkmi_is_shut(&phase.gate, &scratch->sample)) return;
  pkmi_u64 first;
  unsigned unread;
  for (Walk walk = start_walk(phase, warp_in_block()); step_on<ROWS>(reader.source, phase, &walk, &first, &unread);) {
    pkmi_u32 cell[ROWS];
    unsigned yielded = read_cells<SOURCE>(reader, first, unread, cell);
    EACH_ROW(j) {
      if (yielded >> j & 1) record(out + first + (pkmi_u64)j * PKMI_LANES, cell[j]);
    }
  }
}

cudaError_t visit_sweep(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch, cudaStream_t stream) {
  auto kernel = job->reducer.select.table.wide ? FOR_SOURCE(job->source, by_chunk, PKMI_WIDE_LANE_ROWS)
                                               : FOR_SOURCE(job->source, by_chunk, PKMI_NARROW_LANE_ROWS);
  return launch(kernel, phase->sweep.blocks, PKMI_SWEEP_THREADS, 0, stream, reader_of(job->source), *phase, scratch,
                visits);
}

cudaError_t visit_partition(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch, cudaStream_t stream) {
  return visit_sweep(job, phase, scratch, stream);
}

// No list was written.
cudaError_t skip_buckets(const pkmi_job *, const pkmi_phase *, pkmi_scratch *, cudaStream_t) { return cudaSuccess; }

static __global__ void by_strip(const __grid_constant__ pkmi_job job, const Listing listing, visit *out) {
  pkmi_u64 features = job.reducer.features;
  Strip strip;
  if (!find_strip(job, listing, &strip)) return;
  for (pkmi_listed rows[AT_ONCE]; strip.at < strip.end; strip.at += AT_ONCE) {
    read_rows(job.source, listing, strip, rows);
    for (pkmi_listed row : rows) {
      visit *at = out + (listing.first + row.row) * features + strip.feature;
      if (row.index != NO_INDEX) record(at, row.index * features + strip.feature);
    }
  }
}

cudaError_t visit_features(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch, cudaStream_t stream) {
  Listing listing = listing_of(phase, scratch);
  return launch(by_strip, strip_blocks(listing, job->reducer.features), ITEM_THREADS, 0, stream, *job, listing, visits);
}

// It reads the rows twice, as a kernel of two passes does, and records the second reading.
template <Reading READING, class Raw, unsigned SELECT_BYTES>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS)
    by_values(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Readers readers, visit *out) {
  constexpr int ROWS = Values<Raw>::ROWS;
  Rounds rounds = rounds_of(step.source.rows * step.accumulator.features, PKMI_SWEEP_THREADS * ROWS);
  for (unsigned turn = 0; turn < 2 * rounds.count; turn++) {
    Values<Raw> chunk;
    pkmi_u64 start = tile_start(rounds, turn / 2, blockIdx.x) + (pkmi_u64)warp_in_block() * PKMI_LANES * ROWS;
    if (!read_values<READING>(readers.of_pass[turn % 2], step.accumulator, start, &chunk) || turn % 2 == 0) continue;
    EACH_ROW(j) {
      if (chunk.alive >> j & 1) record(out + chunk.first + (pkmi_u64)j * PKMI_LANES, chunk.cell[j]);
    }
  }
}

cudaError_t visit_values(const pkmi_accumulation *step, cudaStream_t stream) {
  return launch(FOR_STEP(step, by_values), step->blocks, PKMI_SWEEP_THREADS, 0, stream, *step, readers_of(step->source),
                visits);
}
