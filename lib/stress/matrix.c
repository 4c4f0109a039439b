#include "lib/stress/matrix.h"

#include <stdio.h>

#include "lib/stress/draw.h"

#ifdef WITH_CUDA
#define OFFER_ON_GPU stress_offer_on_gpu
#else
#define OFFER_ON_GPU NULL
#endif

static const struct {
  const char *name;
  stress_way way;
  pkm_strategy strategy;
} ways[] = {
    {"offer", .way = BY_OFFER},
    {"offer_cas", .way = BY_OFFER_CAS},
    {"offer_warp", .way = BY_OFFER_WARP},
    {"offer_n", .way = BY_OFFER_N},
    {"try_offer_n", .way = BY_TRY_OFFER_N},
    {"auto", BY_LIBRARY, PKM_STRATEGY_AUTO},
    {"cas", BY_LIBRARY, PKM_STRATEGY_CAS},
    {"lock", BY_LIBRARY, PKM_STRATEGY_LOCK},
};

static const char *const op_names[] = {
    [PKM_MIN] = "min",
    [PKM_MAX] = "max",
    [PKM_FIRST] = "first",
    [PKM_LAST] = "last",
    [PKM_MIN | PKM_PROPAGATE_NAN] = "min-nan",
    [PKM_MAX | PKM_PROPAGATE_NAN] = "max-nan",
};

static const struct {
  const char *name;
  uint32_t least, most;
} depths[] = {{"n1", 1, 1}, {"n2", 2, 2}, {"n3-8", 3, 8}, {"n9-64", 9, 64}, {"n65-256", 65, PKM_MAX_N}};

static size_t lock_bytes(const pkm_context *context, const pkm_table *table, uint64_t rows) {
  (void)context;
  (void)rows;
  return table->cells * sizeof(pkm_lock);
}

/* Adds a way's case for each operation, width and range of n. */
static stress_case *add_cases(stress_case *next, stress_case base, const char *way_name) {
  const char *layer = base.way == BY_LIBRARY ? "library" : base.shared ? "shared" : "header";
  size_t depth_count = base.way >= BY_OFFER_N ? LENGTH(depths) : 1;
  for (int op = 0; op < (int)LENGTH(op_names); op++) {
    for (uint32_t wide = 0; wide < 2; wide++) {
      for (size_t d = 0; d < depth_count; d++, next++) {
        *next = base;
        next->subject.op = op;
        next->subject.wide = wide;
        next->subject.n = depths[d].least;
        next->most_n = depths[d].most;
        (void)snprintf(next->name, sizeof next->name, "%s/%s/%s/%s/%s/%s",
                       base.subject.device == PKM_CUDA ? "gpu" : "cpu", layer, way_name, op_names[op],
                       wide ? "wide" : "narrow", depths[d].name);
      }
    }
  }
  return next;
}

size_t stress_matrix(stress_case *cases) {
  stress_case *next = cases;
  for (pkm_device device = PKM_CPU; device <= PKM_CUDA; device++) {
    for (size_t w = 0; w < LENGTH(ways); w++) {
      stress_case base = {.subject.device = device, .way = ways[w].way, .strategy = ways[w].strategy};
      base.subject.reduce = device == PKM_CUDA ? OFFER_ON_GPU : stress_offer_on_cpu;
      if (base.way == BY_TRY_OFFER_N) base.scratch_bytes = lock_bytes;
      if (base.way == BY_LIBRARY) {
        base.subject.reduce = stress_call_library;
        base.scratch_bytes = stress_library_scratch;
      }
      next = add_cases(next, base, ways[w].name);
      base.shared = device == PKM_CUDA && base.way != BY_LIBRARY;
      if (base.shared) next = add_cases(next, base, ways[w].name);
    }
  }
  return (size_t)(next - cases);
}
