// The keyed peers that update a table with atomics, and the header's one-liner beside them.
#include <cuda/atomic>

#include "bench/keyed/peer.cuh"

template <class Item>
static __device__ __forceinline__ Item load_relaxed(Item *at) {
  return cuda::atomic_ref<Item, cuda::thread_scope_device>(*at).load(cuda::memory_order_relaxed);
}

template <class Item>
static Item *cleared(bench_job &job, u64 count) {
  Item *items = take_scratch<Item>(job, count);
  MUST(cudaMemsetAsync(items, 0xFF, count * sizeof(Item)));
  return items;
}

// Calls atomicMin only if a look shows that the word may win. A plain load goes through L1, and if it is stale it is
// too high, which does no harm.
template <bool BY_WARP, class Word>
static __device__ __forceinline__ void look_and_min(Word *table, unsigned cell, Word word) {
  if (word >= table[cell]) return;
  if (!BY_WARP || combine_in_warp(cell, word, [](Word a, Word b) { return min(a, b); })) atomicMin(table + cell, word);
}

// Packs a value and its row in a word. For top-n, a cascade of atomicMin.
template <class Value, int OP, bool BY_WARP>
struct LookAndMin {
  static __device__ u64 pack(float value, unsigned row) {
    if (OP == PKM_MIN || OP == PKM_MAX) return (u64)sortable<OP>(value) << 32 | row;
    return (u64)(OP == PKM_FIRST ? row : ~(row + 1)) << 32 | __float_as_uint(value);
  }

  static int run(bench_job job) {
    if (BY_WARP && job.n > 1) return 0;
    u64 *table = cleared<u64>(job, job.slots);
    unsigned n = job.n;
    if (n == 1) {
      each_row<float, OP>(job, [=] __device__(unsigned cell, float value, unsigned row) {
        look_and_min<BY_WARP>(table, cell, pack(value, row));
      });
    } else {
      each_row<float, OP>(job, [=] __device__(unsigned cell, float value, unsigned row) {
        u64 *slots = table + (u64)cell * n;
        u64 word = pack(value, row);
        if (word >= slots[n - 1]) return;
        unsigned i = 0;
        while (i < n - 1 && slots[i] < word) i++;
        for (; i < n && word != ~0ULL; i++) word = max(word, atomicMin(slots + i, word));
      });
    }
    each(job.slots, [=] __device__(u64 slot) {
      unsigned high = (unsigned)(table[slot] >> 32);
      unsigned low = (unsigned)table[slot];
      if (OP == PKM_MIN || OP == PKM_MAX) return put_result(job, slot, from_sortable<OP>(high), low);
      put_result(job, slot, __uint_as_float(low), OP == PKM_FIRST ? high : ~high - 1);
    });
    return 1;
  }
};

// A double and a row do not fit one atomicMin, so it takes two passes: the key, and then the row that has it.
template <int OP, bool BY_WARP>
struct LookAndMin<double, OP, BY_WARP> {
  static int run(bench_job job) {
    if (job.n > 1) return 0;
    u64 *keys = cleared<u64>(job, cells_of(&job));
    unsigned *ranks = cleared<unsigned>(job, cells_of(&job));
    constexpr bool BY_VALUE = OP == PKM_MIN || OP == PKM_MAX;
    if (BY_VALUE) {
      each_row<double, OP>(job, [=] __device__(unsigned cell, double value, unsigned) {
        look_and_min<BY_WARP>(keys, cell, sortable<OP>(value));
      });
    }
    each_row<double, OP>(job, [=] __device__(unsigned cell, double value, unsigned row) {
      unsigned rank = OP == PKM_LAST ? ~(row + 1) : row;
      if (!BY_VALUE || sortable<OP>(value) == keys[cell]) look_and_min<BY_WARP>(ranks, cell, rank);
    });
    each(cells_of(&job), [=] __device__(u64 cell) {
      unsigned row = OP == PKM_LAST ? ~ranks[cell] - 1 : ranks[cell];
      double value = BY_VALUE || row == NO_ROW ? from_sortable<OP>(keys[cell]) : ((const double *)job.values)[row];
      put_result(job, cell, value, row);
    });
    return 1;
  }
};

template <class Value, int OP>
using LookAndLaneMin = LookAndMin<Value, OP, false>;

template <class Value, int OP>
using LookAndWarpMin = LookAndMin<Value, OP, true>;

template <class Value, int OP>
struct OneLiner {
  static int run(bench_job job) {
    if (job.n > 1 || job.value_bytes != 4) return 0;
    pkm_word *table = cleared<pkm_word>(job, cells_of(&job));
    each_row<float, OP>(job, [=] __device__(unsigned cell, float value, unsigned row) {
      pkm_offer(&table[cell], pkm_pack_f32(OP, value, row));
    });
    each(cells_of(&job), [=] __device__(u64 cell) {
      put_result(job, cell, pkm_value_f32(OP, table[cell]), (unsigned)pkm_row(OP, table[cell]));
    });
    return 1;
  }
};

// A CAS on the winning row's number, gathering its value to compare.
template <class Value, int OP>
struct RowCas {
  static int run(bench_job job) {
    if (job.n > 1) return 0;
    unsigned *rows = cleared<unsigned>(job, cells_of(&job));
    const Value *values = (const Value *)job.values;
    each_row<Value, OP>(job, [=] __device__(unsigned cell, Value value, unsigned row) {
      unsigned held = load_relaxed(rows + cell);
      while (held == NO_ROW || beats(OP, value, row, values[held], held)) {
        unsigned found = atomicCAS(rows + cell, held, row);
        if (found == held) break;
        held = found;
      }
    });
    each(cells_of(&job), [=] __device__(u64 cell) {
      put_result(job, cell, rows[cell] == NO_ROW ? 0 : values[rows[cell]], rows[cell]);
    });
    return 1;
  }
};

// Every row takes its cell's spinlock, and inserts itself if it belongs.
template <class Value, int OP>
struct LockForEveryRow {
  struct alignas(2 * sizeof(Value)) Entry {
    Value value;
    unsigned row;
  };

  static __device__ void insert(Entry *entries, unsigned n, Value value, unsigned row) {
    unsigned i = n;
    for (; i > 0; i--) {
      Entry before = entries[i - 1];
      if (before.row != NO_ROW && !beats(OP, value, row, before.value, before.row)) break;
      if (i < n) entries[i] = before;
    }
    if (i < n) entries[i] = {value, row};
  }

  static int run(bench_job job) {
    Entry *table = cleared<Entry>(job, job.slots);
    unsigned *locks = cleared<unsigned>(job, cells_of(&job));
    unsigned n = job.n;
    each_row<Value, OP>(job, [=] __device__(unsigned cell, Value value, unsigned row) {
      cuda::atomic_ref<unsigned, cuda::thread_scope_device> lock(locks[cell]);
      for (unsigned wait = 32; lock.exchange(0, cuda::memory_order_acquire) == 0; wait = min(2 * wait, 4096U)) {
        __nanosleep(wait);
      }
      insert(table + (u64)cell * n, n, value, row);
      lock.store(~0U, cuda::memory_order_release);
    });
    each(job.slots, [=] __device__(u64 slot) { put_result(job, slot, table[slot].value, table[slot].row); });
    return 1;
  }
};

int with_look_and_min(const bench_job *job) { return run_peer<LookAndLaneMin>(job); }

int with_look_and_warp_min(const bench_job *job) { return run_peer<LookAndWarpMin>(job); }

int with_one_liner(const bench_job *job) { return run_peer<OneLiner>(job); }

int with_row_cas(const bench_job *job) { return run_peer<RowCas>(job); }

int with_lock_for_every_row(const bench_job *job) { return run_peer<LockForEveryRow>(job); }
