// Reduces the buckets' lists. A block has a slice of one bucket's cells to itself: it copies them to shared memory,
// offers them their records there, and copies them back.
#include "kernels/partition/buckets.cuh"
#include "kernels/partition/owner_lists.cuh"
#include "kernels/select/cull.cuh"

// Calls copy(slot in shared memory, slot in the table) for each slot of the slice.
template <int MODE, class Copy>
static PKMI_DEVICE void each_slot(const pkm_table &table, const Buckets &buckets, unsigned bucket, unsigned first_place,
                                  void *block_table, Copy copy) {
  unsigned reciprocal = (1U << 31) / table.n + 1;  // exact for the slots that shared memory can hold
  for (unsigned i = threadIdx.x; i < buckets.slice_cells * table.n; i += PKMI_SWEEP_THREADS) {
    unsigned place = __umulhi(2 * i, reciprocal);
    unsigned rank = i - place * table.n;
    pkmi_u64 cell = cell_at(buckets, bucket, first_place + place);
    if (cell >= table.cells) continue;
    copy(pkmi_slot(MODE, block_table, place * pkmi_shared_pitch(&table) + rank),
         pkmi_slot(MODE, table.words, cell * table.n + rank));
  }
}

template <int MODE>
static PKMI_DEVICE pkm_wide stream_word(const void *words, pkmi_u64 i) {
  if (!(MODE & PKMI_WIDE)) return pkmi_lift(__ldcs((const pkm_word *)words + i));
  ulonglong2 halves = __ldcs((const ulonglong2 *)words + i);
  return pkmi_halves(halves.y, halves.x);
}

// A warp's share of a bucket's list: the chunk at `at`, and every 32nd after it.
struct Share {
  pkmi_u64 list;
  unsigned at, length, first_place;
};

// Reads the next chunk, or returns false at the list's end. Cells are counted within the slice.
template <int MODE>
static PKMI_DEVICE bool read_records(const Buckets &buckets, Share *share, Chunk<MODE> *chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  if (share->at >= share->length) return false;
  pkmi_u64 first = share->list + share->at;
  unsigned left = share->length - share->at;
  unsigned first_place = share->first_place;
  share->at += PKMI_SWEEP_WARPS * pkmi_chunk_rows(MODE);
  EACH_ROW(j) {
    bool there = lane() + j * PKMI_LANES < left;
    pkmi_u64 at = first + lane() + (pkmi_u64)j * PKMI_LANES;
    chunk->cell[j] = there ? __ldcs(buckets.places + at) : ~0U;
    chunk->word[j] = there ? stream_word<MODE>(buckets.words, at) : PKM_WIDE_EMPTY;
  }
  chunk->alive = 0;
  EACH_ROW(j) {
    bool ours = chunk->cell[j] - first_place < buckets.slice_cells;
    chunk->cell[j] = ours ? chunk->cell[j] - first_place : 0;
    if (ours) chunk->alive |= 1U << j;
  }
  return true;
}

template <int MODE>
static PKMI_DEVICE void offer_by_queue(const pkmi_select &select, const Buckets &buckets, Share share) {
  Queue<MODE, BLOCK_TABLE> queue = open_queue<MODE, BLOCK_TABLE>(warp_in_block());
  finish_copies();
  for (Chunk<MODE> chunk; read_records(buckets, &share, &chunk);) {
    chunk.alive &= cull_by_block_table(chunk, select.table, beyond_queues<MODE>());
    enqueue(select, &queue, chunk);
  }
  drain(select, &queue, queue.length);
  __syncthreads();
}

template <int MODE>
static PKMI_DEVICE void offer_by_owner_lists(const pkm_table &table, const Buckets &buckets, Share share,
                                             void *block_table) {
  OwnerLists lists = open_owner_lists<MODE>(shared, buckets.owner_records);
  Chunk<MODE> chunk;
  bool holding = read_records(buckets, &share, &chunk);
  finish_copies();
  for (bool more = true; more;) {
    for (; holding; holding = read_records(buckets, &share, &chunk)) {
      chunk.alive &= cull_by_block_table(chunk, table, block_table);
      if (!try_push(lists, chunk)) break;
    }
    more = __syncthreads_or(holding);
    insert_listed<MODE>(lists, table, block_table);
    __syncthreads();
  }
}

template <int MODE, bool OWNER_LISTS>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS, 1)
    reduce_buckets(const __grid_constant__ pkmi_select select, const __grid_constant__ Buckets buckets) {
  unsigned bucket = blockIdx.x / buckets.slices;
  unsigned first_place = blockIdx.x % buckets.slices * buckets.slice_cells;
  Share share = {(pkmi_u64)bucket * buckets.capacity, warp_in_block() * pkmi_chunk_rows(MODE), buckets.lengths[bucket],
                 first_place};
  if (share.length == 0) return;
  void *block_table =
      OWNER_LISTS ? after(shared, pkmi_owner_list_bytes(MODE, buckets.owner_records)) : beyond_queues<MODE>();
  each_slot<MODE>(select.table, buckets, bucket, first_place, block_table,
                  [](void *to, void *slot) { __pipeline_memcpy_async(to, slot, pkmi_word_bytes(MODE)); });
  if (OWNER_LISTS) {
    offer_by_owner_lists<MODE>(select.table, buckets, share, block_table);
  } else {
    offer_by_queue<MODE>(select, buckets, share);
  }
  each_slot<MODE>(select.table, buckets, bucket, first_place, block_table,
                  [](void *from, void *slot) { pkmi_put(MODE, slot, 0, pkmi_get(MODE, from, 0)); });
}

cudaError_t pkmi_launch_reduce_buckets(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch,
                                       cudaStream_t stream) {
  const pkmi_select &select = job->reducer.select;
  int mode = pkmi_table_mode(&select.table);
  Buckets buckets = buckets_of(mode, phase->buckets, scratch);
  bool owner_lists = phase->kernels & PKMI_OWNER_LISTS;
  auto wide = owner_lists ? reduce_buckets<PKMI_WIDE, true> : reduce_buckets<PKMI_WIDE, false>;
  auto narrow = owner_lists ? reduce_buckets<PKMI_NARROW, true> : reduce_buckets<PKMI_NARROW, false>;
  size_t bytes = (size_t)buckets.slice_cells * pkmi_shared_cell_bytes(&select.table) +
                 (owner_lists ? pkmi_owner_list_bytes(mode, buckets.owner_records) : pkmi_queue_bytes(mode));
  return launch_large(select.table.wide ? wide : narrow, buckets.slices << buckets.shift, bytes,
                      phase->sweep.shared_limit, stream, select, buckets);
}
