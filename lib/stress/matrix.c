/* Lists and names Packmin's own stress cases: one for each device, API and operation, and each width and range of n of
 * a selection. */
#include <stdio.h>

#include "lib/stress/case.h"
#include "lib/stress/random.h"

#ifdef WITH_CUDA
#define OFFER_ON_GPU stress_offer_on_gpu
#define ADD_ON_GPU stress_add_on_gpu
#else
#define OFFER_ON_GPU NULL
#define ADD_ON_GPU NULL
#endif

static const struct {
  const char *name;
  stress_api api;
  pkm_strategy strategy;
} apis[] = {
    {"offer", .api = BY_OFFER},
    {"offer_cas", .api = BY_OFFER_CAS},
    {"offer_warp", .api = BY_OFFER_WARP},
    {"offer_n", .api = BY_OFFER_N},
    {"try_offer_n", .api = BY_TRY_OFFER_N},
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
} n_ranges[] = {{"n1", 1, 1}, {"n2", 2, 2}, {"n3-8", 3, 8}, {"n9-64", 9, 64}, {"n65-256", 65, PKM_MAX_N}};

static const struct {
  const char *name;
  stress_request request;
} requests[] = {
    {"rows", {1, .ops = {COUNT_ROWS}}},
    {"count", {1, .ops = {PKM_COUNT}}},
    {"sum", {1, .ops = {PKM_SUM}}},
    {"sum-nan", {1, .ops = {PKM_SUM | PKM_PROPAGATE_NAN}}},
    {"mean", {1, .ops = {PKM_MEAN}}},
    {"var", {1, .ops = {PKM_VAR}}},
    {"rows-mean-min", {3, .ops = {COUNT_ROWS, PKM_MEAN, PKM_MIN}}}, /* which one kernel may run together */
};

static const char *const device_names[] = {[PKM_CPU] = "cpu", [PKM_CUDA] = "gpu"};

/* Adds one API's cases, for each operation, width and range of n. Returns the end of the list. */
static stress_case *add_cases(stress_case *next, stress_case base, const char *api_name) {
  const char *layer = base.api == BY_LIBRARY ? "library" : base.shared ? "shared" : "header";
  size_t range_count = base.api >= BY_OFFER_N ? LENGTH(n_ranges) : 1;
  for (int op = 0; op < (int)LENGTH(op_names); op++) {
    for (uint32_t wide = 0; wide < 2; wide++) {
      for (size_t d = 0; d < range_count; d++, next++) {
        *next = base;
        next->subject.op = op;
        next->subject.wide = wide;
        next->subject.n = n_ranges[d].least;
        next->most_n = n_ranges[d].most;
        (void)snprintf(next->name, sizeof next->name, "%s/%s/%s/%s/%s/%s", device_names[base.subject.device], layer,
                       api_name, op_names[op], wide ? "wide" : "narrow", n_ranges[d].name);
      }
    }
  }
  return next;
}

/* Their names begin with neither device, so that a glob which names one selects what it did in release 1.0.0. */
static stress_case *add_sum_cases(stress_case *next, pkm_device device) {
  const char *const ways[2][2] = {{"header/add", "header/merge"}, {"header/add", "shared/add"}};
  for (int shared = 0; shared < 2; shared++) {
    for (pkm_type type = PKM_F32; type <= PKM_F64; type++, next++) {
      *next = (stress_case){.subject = {.device = device, type, PKM_SUM}, .api = BY_ADD, .shared = shared};
      next->subject.reduce = device == PKM_CUDA ? ADD_ON_GPU : stress_add_on_cpu;
      (void)snprintf(next->name, sizeof next->name, "sums/%s/%s/%s", device_names[device], ways[device][shared],
                     type == PKM_F32 ? "f32" : "f64");
    }
  }
  for (int is_one_shot = 0; is_one_shot < 2; is_one_shot++) {
    for (size_t r = 0; r < LENGTH(requests); r++, next++) {
      *next = (stress_case){.subject = {.device = device, .op = PKM_SUM, .reduce = stress_aggregate},
                            .api = BY_LIBRARY,
                            .request = requests[r].request,
                            .begin = stress_begin_sums,
                            .end = stress_end_sums};
      next->request.is_one_shot = is_one_shot;
      (void)snprintf(next->name, sizeof next->name, "sums/%s/library/%s/%s", device_names[device],
                     is_one_shot ? "one-shot" : "table", requests[r].name);
    }
  }
  return next;
}

size_t stress_matrix(stress_case *cases) {
  stress_case *next = cases;
  for (pkm_device device = PKM_CPU; device <= PKM_CUDA; device++) {
    for (size_t w = 0; w < LENGTH(apis); w++) {
      stress_case base = {.subject.device = device, .api = apis[w].api, .strategy = apis[w].strategy};
      base.subject.reduce = device == PKM_CUDA ? OFFER_ON_GPU : stress_offer_on_cpu;
      if (base.api == BY_LIBRARY) {
        base.subject.reduce = stress_call_library;
        base.workspace_bytes = stress_library_workspace;
      }
      next = add_cases(next, base, apis[w].name);
      base.shared = device == PKM_CUDA && base.api != BY_LIBRARY;
      if (base.shared) next = add_cases(next, base, apis[w].name);
    }
    next = add_sum_cases(next, device);
  }
  return (size_t)(next - cases);
}
