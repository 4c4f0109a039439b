// Turns the chunks that a warp reads into words, for the select kernels that sweep.
#ifndef KERNELS_SELECT_WORDS_CUH
#define KERNELS_SELECT_WORDS_CUH

#include <type_traits>

#include "kernels/read/walk.cuh"

#define EACH_DIGIT(i) _Pragma("unroll") for (int i = 0; i < (MODE & PKMI_WIDE ? 4 : 2); i++)

// A word's 32-bit digits, the highest first.
static PKMI_DEVICE pkmi_u32 digit(pkm_wide word, int i) {
  return (pkmi_u32)((i < 2 ? word.hi : word.lo) >> (i % 2 ? 0 : 32));
}

template <int MODE>
struct Chunk {
  static constexpr int ROWS = MODE & PKMI_WIDE ? PKMI_WIDE_LANE_ROWS : PKMI_NARROW_LANE_ROWS;
  pkmi_u32 cell[ROWS];  // always inside the table, even for a row that is ignored
  pkm_wide word[ROWS];
  unsigned alive;  // a bit for each of the lane's rows that may still win: a survivor
};

struct Input {
  Reader reader;
  pkmi_select select;
  const void *values;
  pkmi_kind kind;
  unsigned value_bytes;
};

static inline Input input_of(const pkmi_job *job) {
  pkm_column values = job->reducer.values;
  return {reader_of(job->source), job->reducer.select, values.data, pkmi_type_kind(values.type),
          pkmi_type_bytes(values.type)};
}

template <pkmi_kind KIND, int MODE, class Raw, int ROWS>
static PKMI_DEVICE void pack_as(int op, const Raw (&raw)[ROWS], pkmi_u64 row, Chunk<MODE> *chunk) {
  pkmi_u64 bits[ROWS];
  bool any_nan = false;
  EACH_ROW(j) {
    bits[j] = KIND < PKMI_U64 ? (pkmi_u64)raw[j] << 32 : raw[j];
    chunk->word[j] = pkmi_pack_number(MODE, KIND, op, bits[j], row + (pkmi_u64)j * PKMI_LANES);
    // The floating-point test takes two values an instruction, where the test on bits takes several for each.
    any_nan |= KIND == PKMI_F32   ? isnan(pkmi_to_f32(bits[j]))
               : KIND == PKMI_F64 ? isnan(pkmi_to_f64(bits[j]))
                                  : pkmi_is_nan(KIND, bits[j]);
  }
  if (!(pkmi_is_float(KIND) || KIND == PKMI_TIME) || !__any_sync(ALL_LANES, any_nan)) return;
  EACH_ROW(j) {
    if (!pkmi_is_nan(KIND, bits[j])) continue;
    if (pkmi_propagates(op)) {
      chunk->word[j] = pkmi_pack_nan(MODE, op, row + (pkmi_u64)j * PKMI_LANES);
    } else {
      chunk->alive &= ~(1U << j);
    }
  }
}

template <pkmi_kind KIND, int MODE, class Raw, int ROWS>
static PKMI_DEVICE void pack(int op, const Raw (&raw)[ROWS], pkmi_u64 row, Chunk<MODE> *chunk) {
  if (pkmi_by_row(op)) {
    pack_as<KIND>(pkmi_known_by_row(op), raw, row, chunk);
  } else {
    pack_as<KIND>(pkmi_known_by_value(op), raw, row, chunk);
  }
}

// Reads the warp's next chunk, or returns false at the end of the phase.
template <pkm_source_kind SOURCE, int MODE>
static PKMI_DEVICE bool read_next(const Input &input, const pkmi_phase &phase, Walk *walk, Chunk<MODE> *chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  constexpr bool WIDE = MODE & PKMI_WIDE;
  const pkm_table &table = input.select.table;
  pkmi_u64 first;
  unsigned unread;
  if (!step_on<ROWS>(input.reader.source, phase, walk, &first, &unread)) return false;
  std::conditional_t<WIDE, pkmi_u64, pkmi_u32> raw[ROWS];
  load(input.values, input.value_bytes, first, raw);
  chunk->alive = read_cells<SOURCE>(input.reader, first, unread, chunk->cell);

  if (input.value_bytes & 3)
    EACH_ROW(j) raw[j] = widen_small(table.type, (pkmi_u32)raw[j]);
  int op = table.op;
  pkmi_u64 row = input.reader.source.first_row + first;
  if (input.kind == PKMI_F32) {
    pack<PKMI_F32>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_F64) {
    pack<PKMI_F64>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_I64) {
    pack<PKMI_I64>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_U64) {
    pack<PKMI_U64>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_TIME) {
    pack<PKMI_TIME>(op, raw, row, chunk);
  } else if (input.kind == PKMI_I32) {
    pack<PKMI_I32>(op, raw, row, chunk);
  } else {
    pack<PKMI_U32>(op, raw, row, chunk);
  }
  return true;
}

#endif
