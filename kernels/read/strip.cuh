// Reads a source for rows of features. A thread takes a strip of rows, in the batch's order or in that of a list.
#ifndef KERNELS_READ_STRIP_CUH
#define KERNELS_READ_STRIP_CUH

#include "kernels/read/row.cuh"

constexpr unsigned STRIP_ROWS = 32;
constexpr int AT_ONCE = 8;  // rows whose loads overlap
constexpr pkmi_u32 NO_INDEX = ~0U;

#define EACH_AT_ONCE(k) _Pragma("unroll") for (int k = 0; k < AT_ONCE; k++)

// A phase's rows. If they are grouped, the list has those that have an index, and the last cursor is its length.
struct Listing {
  pkmi_u64 first, rows;
  pkmi_listed *list;
  uint32_t *cursors;  // where each index's rows end
  uint32_t *starts;   // and unless NULL, where they begin
};

cudaError_t group_rows(const pkmi_source &source, const Listing &listing, cudaStream_t stream);

static inline Listing listing_of(const pkmi_phase *phase, pkmi_scratch *scratch) {
  pkmi_u64 rows = phase->end - phase->begin;
  if (!(phase->kernels & PKMI_GROUP_ROWS)) return {phase->begin, rows, nullptr, nullptr, nullptr};
  pkmi_listed *list = (pkmi_listed *)(scratch + 1);
  return {phase->begin, rows, list, (uint32_t *)(list + rows), nullptr};
}

// A grid with a thread for each feature of each strip.
static inline unsigned strip_blocks(const Listing &listing, unsigned features) {
  return (unsigned)pkmi_divide_up(pkmi_divide_up(listing.rows, STRIP_ROWS) * features, ITEM_THREADS);
}

struct Strip {
  unsigned at, end, feature;
};

// Returns false for a thread that has none. Neighbouring threads have neighbouring features.
static PKMI_DEVICE bool find_strip(const pkmi_job &job, const Listing &listing, Strip *strip) {
  unsigned length = listing.list ? listing.cursors[job.source.index_limit] : (unsigned)listing.rows;
  pkmi_u64 number = first_item() / job.reducer.features;
  if (number * STRIP_ROWS >= length) return false;
  unsigned at = (unsigned)number * STRIP_ROWS;
  *strip = {at, min(at + STRIP_ROWS, length), (unsigned)(first_item() - number * job.reducer.features)};
  if (listing.list) asm volatile("prefetch.global.L1 [%0];" ::"l"(listing.list + min(at + lane(), strip->end - 1)));
  return true;
}

// The strip's next rows. Past its end they have NO_INDEX, and the number of a row whose values can be read.
static PKMI_DEVICE void read_rows(const pkmi_source &source, const Listing &listing, const Strip &strip,
                                  pkmi_listed (&rows)[AT_ONCE]) {
  if (listing.list) {
    EACH_AT_ONCE(k) rows[k] = listing.list[min(strip.at + k, strip.end - 1)];
  } else {
    EACH_AT_ONCE(k) {
      rows[k].row = min(strip.at + k, strip.end - 1);
      bool reports = strip.feature == 0 && strip.at + k < strip.end;
      rows[k].index = (pkmi_u32)read_cell<true>(source, listing.first + rows[k].row, reports);
    }
  }
  if (strip.at + AT_ONCE <= strip.end) return;
  EACH_AT_ONCE(k) rows[k].index = strip.at + k < strip.end ? rows[k].index : NO_INDEX;
}

#endif
