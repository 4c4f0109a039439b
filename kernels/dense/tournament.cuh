// A lane's run as a tournament of keys, which gives up its elements best first. Taking one replays only its own four
// elements and the two levels above them, so the cost does not depend on the data.
#ifndef KERNELS_DENSE_TOURNAMENT_CUH
#define KERNELS_DENSE_TOURNAMENT_CUH

#include "kernels/dense/types.cuh"

constexpr unsigned QUADS = (PKMI_LONGEST_TOP_RUN + 1) / 4;
constexpr unsigned HEATS = QUADS / 4;

// The nodes that a run of this length needs: four quads and their winner for each heat.
static __host__ __device__ unsigned tournament_nodes(unsigned run) { return (run + 15) / 16 * 4 + HEATS; }

template <pkmi_family Family>
struct Tournament {
  using Key = KeyOf<Family>;
  static constexpr Key NONE = ~Key(0);

  Key *nodes;  // this lane's, PKMI_FAN apart: the best of each heat, then the best of each quad
  pkmi_run run;
  int op;
  Key best;
  Key last_key;  // every smaller key has been taken, and so has this one before `next`
  unsigned next;

  PKMI_DEVICE Key &heat(unsigned i) const { return nodes[i * PKMI_FAN]; }
  PKMI_DEVICE Key &quad(unsigned i) const { return nodes[(HEATS + i) * PKMI_FAN]; }

  PKMI_DEVICE Key key(pkm_type type, unsigned i) const { return element_key<Key>(type, op, run.elements, i); }

  // Up to three elements past the run are read and ignored. The nodes follow the tile, so they are in bounds.
  PKMI_DEVICE Key key_or_none(pkm_type type, unsigned i) const {
    Key found = key(type, i);
    return i < run.count ? found : NONE;
  }

  PKMI_DEVICE void replay_heat(unsigned i) {
    heat(i) = min(min(quad(4 * i), quad(4 * i + 1)), min(quad(4 * i + 2), quad(4 * i + 3)));
  }

  PKMI_DEVICE void replay_final() {
    best = heat(0);
    for (unsigned i = 1; i < HEATS; i++) best = min(best, heat(i));
  }

  PKMI_DEVICE void build(pkm_type type) {
    unsigned q = 0;
    with_family_type<Family>(type, [&](auto known) {
#pragma unroll(decltype(known)() == PKM_F32 ? 4 : 1)
      for (; q < run.count / 4; q++) {
        quad(q) = min(min(key(known, 4 * q), key(known, 4 * q + 1)), min(key(known, 4 * q + 2), key(known, 4 * q + 3)));
      }
      Key rest = NONE;
#pragma unroll 1
      for (unsigned i = 4 * q; i < run.count; i++) rest = min(rest, key(known, i));
      if (run.count % 4) quad(q++) = rest;
    });
#pragma unroll 1
    for (; q % 4; q++) quad(q) = NONE;
    for (unsigned i = 0; i < HEATS; i++) {
      if (i < q / 4) {
        replay_heat(i);
      } else {
        heat(i) = NONE;
      }
    }
    replay_final();
    last_key = 0;
    next = 0;
  }

  // Removes the first element whose key is `best`, which is not NONE, and returns its place in the run.
  PKMI_DEVICE unsigned take(pkm_type type) {
    unsigned h = HEATS - 1;
    for (unsigned i = HEATS - 1; i-- > 0;) h = heat(i) == best ? i : h;
    unsigned within = 3;
    for (unsigned i = 3; i-- > 0;) within = quad(4 * h + i) == best ? i : within;
    unsigned q = 4 * h + within;

    Key keys[4];
    with_family_type<Family>(type, [&](auto known) {
      for (unsigned i = 0; i < 4; i++) keys[i] = key_or_none(known, 4 * q + i);
    });
    int from = best == last_key ? (int)(next - 4 * q) : 0;
    int taken = 3;
    for (int i = 2; i >= 0; i--) taken = keys[i] == best && i >= from ? i : taken;
    Key rest = NONE;
    for (int i = 0; i < 4; i++) rest = keys[i] >= best + (i <= taken) ? min(rest, keys[i]) : rest;

    last_key = best;
    next = 4 * q + taken + 1;
    quad(q) = rest;
    replay_heat(h);
    replay_final();
    return next - 1;
  }
};

#endif
