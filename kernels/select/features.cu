// Select for rows of features. A thread follows one feature down a strip of rows, and keeps each run's best word in its
// registers. Neighbouring threads have neighbouring values and cells.
#include "kernels/read/strip.cuh"

template <int MODE>
static PKMI_DEVICE void read_as(pkm_type type, const pkmi_job &job, pkmi_u64 first, unsigned feature,
                                const pkmi_listed (&rows)[AT_ONCE], pkm_wide (&words)[AT_ONCE]) {
  unsigned bytes = pkmi_type_bytes(type);
  const char *values = (const char *)job.reducer.values.data + (first * job.reducer.features + feature) * bytes;
  pkmi_u64 raw[AT_ONCE];
  EACH_AT_ONCE(k) raw[k] = pkmi_read(bytes, values, (pkmi_u64)rows[k].row * job.reducer.features);
  EACH_AT_ONCE(k) {
    words[k] =
        pkmi_word_of(MODE, type, job.reducer.select.table.op, raw[k], job.source.first_row + first + rows[k].row);
  }
}

// The floating-point types each get a loop in which the type is a constant.
template <int MODE>
static PKMI_DEVICE void read_words(const pkmi_job &job, pkmi_u64 first, unsigned feature,
                                   const pkmi_listed (&rows)[AT_ONCE], pkm_wide (&words)[AT_ONCE]) {
  constexpr bool WIDE = MODE & PKMI_WIDE;
  pkm_type type = job.reducer.values.type;
  if (type == (WIDE ? PKM_F64 : PKM_F32)) {
    read_as<MODE>(WIDE ? PKM_F64 : PKM_F32, job, first, feature, rows, words);
  } else if (!WIDE && type == PKM_BF16) {
    read_as<MODE>(PKM_BF16, job, first, feature, rows, words);
  } else if (!WIDE && type == PKM_F16) {
    read_as<MODE>(PKM_F16, job, first, feature, rows, words);
  } else {
    read_as<MODE>(type, job, first, feature, rows, words);
  }
}

template <int MODE, bool LOCKED>
static __global__ void __launch_bounds__(ITEM_THREADS, MODE &PKMI_WIDE ? 3 : 4)
    select_features(const __grid_constant__ pkmi_job job, const __grid_constant__ Listing listing) {
  const pkmi_select &select = job.reducer.select;
  Strip strip;
  if (!find_strip(job, listing, &strip)) return;
  // The best of a whole group often wins, and its cell is seldom cached: the native min saves waiting for a look.
  bool skips_look = listing.list && select.table.n == 1 && !select.cas_loops && !LOCKED;
  pkmi_u32 index = NO_INDEX;
  pkm_wide best = PKM_WIDE_EMPTY;
  for (; strip.at < strip.end; strip.at += AT_ONCE) {
    pkmi_listed rows[AT_ONCE];
    pkm_wide words[AT_ONCE];
    read_rows(job.source, listing, strip, rows);
    read_words<MODE>(job, listing.first, strip.feature, rows, words);

    // Entry k is overwritten with the run before row k. Bit k of `finished` says that the row starts another, and the
    // bit after the last that the strip ends. The offers then share one copy of their code.
    unsigned finished = strip.at + AT_ONCE >= strip.end ? 1U << AT_ONCE : 0;
    EACH_AT_ONCE(k) {
      bool starts = rows[k].index != index || select.table.n > 1;
      pkm_wide next = starts || pkm_wide_less(words[k], best) ? words[k] : best;
      pkmi_u32 next_index = rows[k].index;
      finished |= (unsigned)(starts && index != NO_INDEX) << k;
      words[k] = best;
      rows[k].index = index;
      best = next;
      index = next_index;
    }
    for (; finished; finished &= finished - 1) {
      pkmi_u32 its_index = index;
      pkm_wide word = best;
      EACH_AT_ONCE(k) {
        if ((finished & -finished) != 1U << k) continue;
        its_index = rows[k].index;
        word = words[k];
      }
      if (its_index == NO_INDEX) continue;
      pkmi_u64 cell = (pkmi_u64)its_index * job.reducer.features + strip.feature;
      if (!pkmi_lowers_by_cas(MODE) && skips_look) {
        pkmi_lower(MODE, pkmi_slot(MODE, select.table.words, cell), word, PKM_WIDE_EMPTY);
      } else {
        pkmi_offer_to_cell(MODE, LOCKED, &select, cell, word);
      }
    }
  }
}

cudaError_t pkmi_launch_features(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch,
                                 cudaStream_t stream) {
  Listing listing = listing_of(phase, scratch);
  const pkmi_select &select = job->reducer.select;
  auto wide = select.locks ? select_features<PKMI_WIDE, true> : select_features<PKMI_WIDE, false>;
  auto narrow = select.locks ? select_features<PKMI_NARROW, true> : select_features<PKMI_NARROW, false>;
  return launch(select.table.wide ? wide : narrow, strip_blocks(listing, job->reducer.features), ITEM_THREADS, 0,
                stream, *job, listing);
}
