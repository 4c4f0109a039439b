// A lane's strip as a tournament of keys, which gives up its elements best first. Taking one replays only its own four
// elements and the two levels above them, so the cost does not depend on the data.
#ifndef KERNELS_DENSE_TOURNAMENT_CUH
#define KERNELS_DENSE_TOURNAMENT_CUH

#include "kernels/dense/types.cuh"

template <pkmi_family Family>
struct Tournament {
  using Key = KeyOf<Family>;
  static constexpr Key NONE = ~Key(0);
  static constexpr unsigned HEATS = (PKMI_LONGEST_TOP_STRIP + 15) / 16;

  Key *keys;   // one for each element, written over it if it is as large
  Key *quads;  // the best of each four keys; a lane's are PKMI_FAN apart
  unsigned count;
  Key heats[HEATS];  // the best of each four quads
  Key best;

  static __host__ __device__ unsigned quads_in(unsigned strip) { return (strip + 15) / 16 * 4; }

  // The shared memory that a warp's tournaments take.
  static unsigned bytes(unsigned strip, unsigned element_bytes) {
    return (quads_in(strip) + (element_bytes < sizeof(Key) ? strip : 0)) * PKMI_FAN * (unsigned)sizeof(Key);
  }

  PKMI_DEVICE Tournament(char *memory, const pkmi_tiles &tiles, const pkmi_strip &strip, pkm_type type, int op)
      : keys((Key *)strip.elements), quads((Key *)memory + pkmi_lane_id()), count(strip.count) {
    if (tiles.element_bytes < sizeof(Key)) {
      keys = (Key *)memory + (quads_in(tiles.tiling.strip) * PKMI_FAN + pkmi_lane_id() * tiles.tiling.strip);
    } else if (sizeof(Key) == 4 && tiles.tiling.lane_bits == 0 && tiles.staged_pitch > tiles.row_vectors * 16) {
      // Rows that are whole vectors apart use one bank in four. Keys spread over the rest by starting a little early,
      // in the spare vector of the row before.
      keys -= pkmi_lane_id() / 8;
    }
    unsigned q = 0;
    with_family_type<Family>(type, [&](auto known) {
      Key *to = keys;
      const char *from = strip.elements;
      PKMI_UNROLL(decltype(known)() == PKM_F32 ? 2 : 1)
      for (; q < count / 4; q++, to += 4, from += 4 * pkmi_type_bytes(known)) {
        Key four[4];
        for (unsigned i = 0; i < 4; i++) four[i] = element_key<Key>(known, op, from, i);
        for (unsigned i = 0; i < 4; i++) to[i] = four[i];
        quad(q) = least(four);
      }
      Key rest = NONE;
#pragma unroll 1
      for (unsigned i = 0; i < count % 4; i++) rest = min(rest, to[i] = element_key<Key>(known, op, from, i));
      if (count % 4) quad(q++) = rest;
    });
#pragma unroll 1
    for (; q % 4; q++) quad(q) = NONE;
    for (unsigned h = 0; h < HEATS; h++) heats[h] = h < q / 4 ? best_of_heat(h) : NONE;
    best = least(heats);
  }

  PKMI_DEVICE Key &quad(unsigned q) const { return quads[(size_t)q * PKMI_FAN]; }

  template <unsigned Count>
  static PKMI_DEVICE Key least(const Key (&some)[Count]) {
    Key found = some[0];
    for (unsigned i = 1; i < Count; i++) found = min(found, some[i]);
    return found;
  }

  PKMI_DEVICE Key best_of_heat(unsigned h) const {
    return least({quad(4 * h), quad(4 * h + 1), quad(4 * h + 2), quad(4 * h + 3)});
  }

  // A short last quad repeats its last key.
  PKMI_DEVICE Key &key(unsigned i) const { return keys[min(i, count - 1)]; }

  // Where `best` first is, among keys that include it.
  template <unsigned Count>
  PKMI_DEVICE unsigned find_best(const Key (&some)[Count]) const {
    unsigned found = Count - 1;
    for (unsigned i = Count - 1; i-- > 0;) found = some[i] == best ? i : found;
    return found;
  }

  // Removes the first element whose key is `best`, which is not NONE, and returns its number in the strip.
  PKMI_DEVICE unsigned take() {
    unsigned h = find_best(heats);
    unsigned q = 4 * h + find_best({quad(4 * h), quad(4 * h + 1), quad(4 * h + 2), NONE});
    unsigned taken = 4 * q + find_best({key(4 * q), key(4 * q + 1), key(4 * q + 2), NONE});
    keys[taken] = NONE;
    quad(q) = least({key(4 * q), key(4 * q + 1), key(4 * q + 2), key(4 * q + 3)});
    Key heat = best_of_heat(h);
    for (unsigned i = 0; i < HEATS; i++) heats[i] = i == h ? heat : heats[i];
    best = least(heats);
    return taken;
  }
};

#endif
