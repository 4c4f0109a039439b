// The runs of an exchange: a sender sorts rows into them in its stage, copies them to the ring, and their owners load
// them from there. A team of lanes moves each run.
#ifndef KERNELS_ACCUMULATE_RUNS_CUH
#define KERNELS_ACCUMULATE_RUNS_CUH

#include "kernels/accumulate/limbs.cuh"

constexpr unsigned TEAM_LANES = PKMI_SWEEP_THREADS / PKMI_OWNERS;

static __shared__ struct {
  alignas(16) unsigned incoming[PKMI_OWNERS];  // the lengths of the runs that this block is about to load
  unsigned lengths[PKMI_OWNERS];  // the rows that have asked for room in each run, which may pass its depth
  unsigned runs_address, lengths_address;
} stage;

template <class Raw, unsigned SELECT_BYTES>
struct Run {
  static constexpr unsigned VALUE_BYTES = std::is_same_v<Raw, NoValue> ? 0 : sizeof(Raw);
  static constexpr bool HAS_ROWS = SELECT_BYTES == sizeof(pkm_word);
  static constexpr unsigned DEPTH = PKMI_RUN_DEPTH(VALUE_BYTES, SELECT_BYTES);
  static constexpr unsigned VALUES = 2 * DEPTH;
  static constexpr unsigned ROWS = VALUES + VALUE_BYTES * DEPTH;
  static constexpr unsigned BYTES = PKMI_RUN_BYTES(VALUE_BYTES, SELECT_BYTES);
  static constexpr unsigned STAGED_BYTES = PKMI_STAGED_BYTES(BYTES);
  // A lane loads as many adjacent records at once as one load of their values gives. Most runs end within their head.
  static constexpr int AT_ONCE = VALUE_BYTES ? 16 / sizeof(Raw) : 8;
  static constexpr unsigned HEAD = DEPTH > 128 ? 128 : 64;
  static_assert(DEPTH - HEAD <= AT_ONCE * TEAM_LANES, "one load takes the tail");
};

// threadIdx.x, read where it is used. The compiler would work out what follows from it once, before the rounds, and
// then have no register to keep that in.
static PKMI_DEVICE unsigned thread_here() {
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

static PKMI_DEVICE unsigned run_number(unsigned turn, unsigned owner, unsigned sender) {
  return (turn % PKMI_RING_ROUNDS * PKMI_OWNERS + owner) * PKMI_OWNERS + sender;
}

// Stages the `sent` rows that fit, and returns the others.
template <class Layout, class Raw>
static PKMI_DEVICE unsigned stage_rows(const Values<Raw> &chunk, unsigned shift, unsigned within_tile, unsigned sent) {
  constexpr int ROWS = Values<Raw>::ROWS;
  unsigned runs = stage.runs_address;
  unsigned lengths = stage.lengths_address;
  unsigned idle = idle_address();
  unsigned owner[ROWS];
  int rank[ROWS];
  int highest = 0;
  EACH_ROW(j) {
    owner[j] = share_of<PKMI_SHARE_INTERLEAVE>(shift, chunk.cell[j]) % PKMI_OWNERS;
    rank[j] = (int)add_at(sent & 1U << j ? lengths + 4 * owner[j] : idle, 1);
  }
  EACH_ROW(j) {
    rank[j] = sent & 1U << j ? rank[j] : -1;
    highest = max(highest, rank[j]);
    bool fits = (unsigned)rank[j] < Layout::DEPTH;
    unsigned run = runs + owner[j] * Layout::STAGED_BYTES;
    store_if(fits, run + 2 * rank[j], (uint16_t)place_in_share<PKMI_SHARE_INTERLEAVE>(shift, chunk.cell[j]));
    if (Layout::VALUE_BYTES) store_if(fits, run + Layout::VALUES + Layout::VALUE_BYTES * rank[j], chunk.raw[j]);
    if (Layout::HAS_ROWS) store_if(fits, run + Layout::ROWS + 2 * rank[j], (uint16_t)(within_tile + j * PKMI_LANES));
  }
  unsigned left = 0;
  if (highest >= (int)Layout::DEPTH)
    EACH_ROW(j) left |= (unsigned)(rank[j] >= (int)Layout::DEPTH) << j;
  return left;
}

// A lane's part of a run, in the ring. The compiler must not take the address apart, or each access works it out anew.
template <class Layout>
static PKMI_DEVICE char *ring_part(pkmi_ring *ring, unsigned number, unsigned offset) {
  char *part = (char *)(ring + 1) + (number * Layout::BYTES + offset);
  asm("" : "+l"(part));
  return part;
}

// Copies the stage to the ring, and empties it.
template <class Layout>
static PKMI_DEVICE void publish(unsigned thread, pkmi_ring *ring, unsigned turn) {
  unsigned owner = thread / TEAM_LANES;
  unsigned length = min(stage.lengths[owner], Layout::DEPTH);
  unsigned number = run_number(turn, owner, blockIdx.x);
  unsigned from = stage.runs_address + owner * Layout::STAGED_BYTES + thread % TEAM_LANES * 16;
  char *to = ring_part<Layout>(ring, number, thread % TEAM_LANES * 16);
  // It writes whole sectors, which L2 need not fetch first.
  auto copy = [&](unsigned start, unsigned item_bytes) {
    int rest = (int)(length * item_bytes - thread % TEAM_LANES / 2 * 32);
#pragma unroll
    for (unsigned done = 0; done < Layout::DEPTH * item_bytes; done += 16 * TEAM_LANES) {
      if (rest > (int)done)
        __stcg((uint4 *)(to + start + done), *(const uint4 *)__cvta_shared_to_generic(from + start + done));
    }
  };
  copy(0, 2);
  copy(Layout::VALUES, Layout::VALUE_BYTES);
  if (Layout::HAS_ROWS) copy(Layout::ROWS, 2);
  __syncwarp();
  if (thread % TEAM_LANES) return;
  __stcg(&ring->lengths[number], length);
  stage.lengths[owner] = 0;
}

// A lane's part of a run.
template <class Layout, class Raw, int ROWS>
struct Records {
  using Shorts =
      std::conditional_t<Layout::AT_ONCE == 8, uint4, std::conditional_t<Layout::AT_ONCE == 4, uint2, unsigned>>;
  union {
    Shorts loaded[ROWS / Layout::AT_ONCE];
    pkmi_u32 pairs[ROWS / 2];
  } places, rows;
  union {
    uint4 loaded[ROWS / Layout::AT_ONCE];
    Raw raw[ROWS];
  } values;
  unsigned alive;
};

template <class Layout, class Raw, int ROWS>
static PKMI_DEVICE void load_records(unsigned thread, pkmi_ring *ring, unsigned number, unsigned first, unsigned length,
                                     Records<Layout, Raw, ROWS> *records) {
  using Shorts = typename Records<Layout, Raw, ROWS>::Shorts;
  constexpr int AT_ONCE = Layout::AT_ONCE;
  const char *shorts = ring_part<Layout>(ring, number, thread % TEAM_LANES * sizeof(Shorts));
  const char *values = ring_part<Layout>(ring, number, thread % TEAM_LANES * 16);
  *records = {};
#pragma unroll
  for (int i = 0; i < ROWS / AT_ONCE; i++) {
    unsigned done = first + i * TEAM_LANES * AT_ONCE;
    int rest = (int)(length - thread % TEAM_LANES * AT_ONCE - done);
    records->alive |= (__funnelshift_lc(~0U, 0, max(rest, 0)) & ((1U << AT_ONCE) - 1)) << i * AT_ONCE;
    if (rest <= 0) continue;
    records->places.loaded[i] = __ldcg((const Shorts *)(shorts + 2ULL * done));
    if (Layout::VALUE_BYTES)
      records->values.loaded[i] = __ldcg((const uint4 *)(values + Layout::VALUES + (size_t)Layout::VALUE_BYTES * done));
    if (Layout::HAS_ROWS) records->rows.loaded[i] = __ldcg((const Shorts *)(shorts + Layout::ROWS + 2ULL * done));
  }
}

template <unsigned SELECT_BYTES, class Layout, class Raw, int ROWS>
static PKMI_DEVICE void add_records(const pkmi_accumulation &step, const Records<Layout, Raw, ROWS> &records,
                                    pkmi_u32 first_row) {
  auto half = [](const pkmi_u32 *pairs, int j) { return j % 2 ? pairs[j / 2] >> 16 : pairs[j / 2] & 0xFFFF; };
  auto row_of = [&](int j) { return first_row + half(records.rows.pairs, j); };
  if (!__any_sync(ALL_LANES, records.alive != 0)) return;
  unsigned place[ROWS];
  EACH_ROW(j) place[j] = half(records.places.pairs, j);
  Leftovers left = {};
  add_rows<SELECT_BYTES, false>(step, place, records.values.raw, records.alive, row_of, &left);
  if (Layout::VALUE_BYTES) finish_rows(step, left, place, records.values.raw, 0);
}

#endif
