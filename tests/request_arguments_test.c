/* pkm_aggregate names a bad argument, and writes nothing. None needs a GPU to be refused. */
#include <string.h>

#include "tests/support/scenario.h"

enum { CELLS = 4, ROWS = 3, BYTES = 2048, WORKSPACE = 1 << 22 };

/* A good call, in host memory, for a test to spoil: a table of sums, a table of words, a mean and a min. */
static struct {
  pkm_context context;
  pkm_source source;
  pkm_reduction of[4];
  size_t count;
  pkm_sums sums;
  pkm_table table;
  pkm_result mean, min;
  pkm_column index;
  char *written;
} the;

static void start(pkm_device device) {
  pkm_column values = {filled(ON_CPU, 0, 64), PKM_F32};
  the.written = filled(ON_CPU, 1, BYTES);
  the.context = context_on(ON_CPU);
  the.context.device = device;
  the.context.workspace = allocate(ON_CPU, the.context.workspace_bytes = WORKSPACE);
  the.index = (pkm_column){values.data, PKM_I32};
  the.source = (pkm_source){.size = sizeof the.source, .rows = ROWS, .cells = CELLS, .index = the.index};
  the.sums = (pkm_sums){.size = sizeof the.sums, .words = the.written, .cells = CELLS, .type = PKM_F32, .op = PKM_SUM};
  the.table = (pkm_table){.size = sizeof the.table, .words = the.written + 1024, .cells = CELLS, .type = PKM_F32};
  the.mean = (pkm_result){.size = sizeof the.mean, .values = the.written + 1280};
  the.min = (pkm_result){.size = sizeof the.min, .values = the.written + 1536};
  the.of[0] = (pkm_reduction){.size = sizeof *the.of, .values = values, .sums = &the.sums};
  the.of[1] = (pkm_reduction){.size = sizeof *the.of, .values = values, .table = &the.table};
  the.of[2] = (pkm_reduction){.size = sizeof *the.of, .values = values, .op = PKM_MEAN, .result = &the.mean};
  the.of[3] = (pkm_reduction){.size = sizeof *the.of, .values = values, .op = PKM_MIN, .result = &the.min};
  the.count = 4;
}

static pkm_status call(void) { return pkm_aggregate(&the.context, &the.source, the.of, the.count, &last_error); }

static void check_refused(pkm_status expected, const char *part) {
  CHECK_EQUAL(call(), expected);
  CHECK_CONTAINS(last_error.message, part);
  CHECK(the.written[0] == 1 && memcmp(the.written, the.written + 1, BYTES - 1) == 0);
  release_to(0);
}

#define FAILS(status, spoil, part)                                  \
  for (pkm_device device = PKM_CPU; device <= PKM_CUDA; device++) { \
    start(device);                                                  \
    note("%s, on device %d", #spoil, device);                       \
    (void)(spoil);                                                  \
    check_refused(status, part);                                    \
  }
#define REFUSED(spoil, part) FAILS(PKM_BAD_ARGUMENT, spoil, part)

static void use_offsets(pkm_column offsets) {
  the.source.kind = PKM_BY_OFFSETS;
  the.source.index = (pkm_column){NULL, PKM_NO_TYPE};
  the.source.offsets = offsets;
}

TEST(RequestArguments, TheUnspoiledCallSucceedsAndItsSizeNeedsNoArray) {
  size_t bytes = 0;
  start(PKM_CPU);
  CHECK_OK(call());
  the.source.index.data = the.sums.words = the.table.words = the.mean.values = the.min.values = NULL;
  for (size_t i = 0; i < the.count; i++) the.of[i].values.data = NULL;
  CHECK_OK(pkm_aggregate_workspace_bytes(NULL, &the.source, the.of, the.count, &bytes, &last_error));
  start(PKM_CPU);
  the.context.workspace_bytes = bytes;
  CHECK_OK(call());
}

TEST(RequestArguments, ABadSourceIsNamed) {
  CHECK_EQUAL(pkm_aggregate(NULL, NULL, the.of, 1, &last_error), PKM_BAD_ARGUMENT);
  CHECK_CONTAINS(last_error.message, "source is NULL");
  REFUSED(the.source.size = 8, "source.size is 8");
  REFUSED(memset(&the.source.kind, 3, 4), "source.kind");
  REFUSED(memset(&the.source.out_of_range, 3, 4), "source.out_of_range");
  REFUSED(the.source.index.data = NULL, "source.index is NULL");
  REFUSED(the.source.index.type = PKM_F32, "source.index.type is not an integer");
  REFUSED(the.source.offsets = the.index, "source.offsets is given, but source.kind");
  REFUSED(the.source.x = the.index, "source.x or y is given");
  REFUSED(the.source.kind = PKM_BY_OFFSETS, "source.index is given");
  REFUSED(the.source.kind = PKM_BY_PIXEL, "source.cells is given");
  REFUSED((the.source.kind = PKM_BY_PIXEL, the.source.cells = 0), "canvas is NULL");
  REFUSED(use_offsets((pkm_column){NULL, PKM_I64}), "source.offsets is NULL");
  REFUSED(use_offsets((pkm_column){the.index.data, PKM_TIME64}), "source.offsets.type is not an integer");
  REFUSED((use_offsets(the.index), the.source.cells = UINT64_MAX), "source.offsets overflows");
  REFUSED(the.source.first_row = INT64_MAX, "2^63 - 1");
  FAILS(PKM_NEEDS_WIDE, the.source.first_row = UINT32_MAX, "reductions[1]");
}

TEST(RequestArguments, ABadReductionIsNamedWithItsNumber) {
  start(PKM_CPU);
  CHECK_EQUAL(pkm_aggregate(NULL, &the.source, NULL, 2, &last_error), PKM_BAD_ARGUMENT);
  CHECK_CONTAINS(last_error.message, "reduction is NULL");
  REFUSED(the.count = 0, "count is 0");
  REFUSED(the.count = PKM_MAX_REDUCTIONS + 1, "count is 17");
  REFUSED(the.of[3].size = 8, "reductions[3]: reduction.size is 8");
  REFUSED(the.of[2].result = NULL, "reductions[2]: exactly one of");
  REFUSED(the.of[0].result = &the.mean, "reductions[0]: exactly one of");
  REFUSED(the.of[2].values.data = NULL, "reductions[2]: values is NULL");
  REFUSED(the.of[2].values.data = the.written + 2, "values is not aligned to 4");
  REFUSED(the.of[2].values.type = PKM_NO_TYPE, "values.type is not set");
  REFUSED((the.of[2].values = (pkm_column){NULL, PKM_NO_TYPE}), "need values");
  REFUSED(the.of[2].op = 99, "reductions[2]: reduction.op");
  REFUSED(the.of[2].op = PKM_COUNT | PKM_PROPAGATE_NAN, "cannot propagate");
  REFUSED(the.of[2].n = 2, "n is for a selection");
  REFUSED(the.of[3].n = PKM_MAX_N + 1, "reduction.n is 257");
  REFUSED(the.of[0].op = PKM_SUM, "sums has its own");
  REFUSED(the.of[1].n = 1, "table has its own");
  REFUSED(the.of[0].features = 2, "sums.cells is 4, but");
  REFUSED(the.table.cells = 5, "table.cells is 5, but");
  REFUSED(the.table.type = PKM_I32, "table.type differs");
  REFUSED(the.sums.type = PKM_F16, "sums.type differs");
  REFUSED(the.sums.layout = PKM_SUM_CELLS, "only to PKM_PLANES");
}

TEST(RequestArguments, ABadResultIsNamed) {
  REFUSED(the.mean.size = 8, "result.size is 8");
  REFUSED(the.min.size = 8, "result.size is 8");
  REFUSED(the.mean.values = NULL, "result.values is NULL");
  REFUSED(the.min.values = the.written + 1, "values is not aligned");
  REFUSED(the.mean.rows = (int64_t *)the.written, "only a selection has rows");
  REFUSED(the.mean.type = PKM_I32, "result.type is an integer type");
  REFUSED(the.min.type = PKM_F64, "keeps its values' type");
  REFUSED(the.mean.ddof = 1, "result.ddof");
  REFUSED(the.min.ddof = 1, "result.ddof");
}

TEST(RequestArguments, AnArrayThatIsWrittenMayOverlapNoOther) {
  REFUSED(the.of[2].values.data = the.mean.values, "reductions[2].result.values overlaps reductions[2].values");
  REFUSED(the.of[3].values.data = the.written + 1292, "reductions[3].values overlaps reductions[2].result.values");
  REFUSED(the.of[1] = the.of[0], "reductions[1].sums.words overlaps reductions[0].sums.words");
  REFUSED(the.of[0] = the.of[1], "reductions[1].table.words overlaps reductions[0].table.words");
  REFUSED(the.min.rows = the.min.values, "reductions[3].result.rows overlaps reductions[3].result.values");
  REFUSED(the.source.index.data = the.table.words, "reductions[1].table.words overlaps source.index");
  REFUSED(the.source.valid = (uint8_t *)the.written + 1295, "result.values overlaps source.valid");
  REFUSED(the.min.values = (char *)the.context.workspace + 256, "context.workspace overlaps reductions[3].result");
  REFUSED((the.context.device = PKM_CUDA, the.context.report = the.mean.values), "values overlaps context.report");
  REFUSED((the.context.device = PKM_CUDA, the.context.report = (pkm_report *)the.index.data),
          "context.report overlaps source.index");
}

TEST(RequestArguments, ArraysMayTouchAndMayLieInWorkspaceThatIsNotAskedFor) {
  size_t bytes = 0;
  start(PKM_CPU);
  CHECK_OK(pkm_aggregate_workspace_bytes(&the.context, &the.source, the.of, the.count, &bytes, &last_error));
  the.mean.values = (char *)the.context.workspace + bytes;
  the.min.values = (float *)the.mean.values + CELLS;
  CHECK_OK(call());
}

TEST(RequestArguments, TheShortFormsStillTakeArraysThatOverlap) {
  uint64_t words[2] = {0, 0};
  pkm_counts counts = {.size = sizeof counts, .counts = words, .cells = 2};
  pkm_batch batch = {.size = sizeof batch, .rows = 1};
  CHECK_OK(pkm_count_scatter(NULL, &counts, &batch, (pkm_column){words + 1, PKM_U64}, &last_error));
  CHECK_EQUAL(words[0], 1);
}

TEST(RequestArguments, TooLittleMemoryAndSizesThatOverflowAreNamed) {
  REFUSED(the.context.workspace_bytes = 64, "pkm_aggregate_workspace_bytes asks for");
  REFUSED(the.context.workspace = NULL, "context.workspace is NULL");
  REFUSED((the.context.device = PKM_CUDA, the.context.report = NULL), "context.report is NULL");
  REFUSED((the.of[0] = the.of[2], the.source.cells = 1ULL << 50), "workspace overflows");
  REFUSED((the.of[0].features = 16, the.source.cells = 1ULL << 60), "features overflows");
  REFUSED((the.of[0] = the.of[2], the.source.rows = 1ULL << 39), "more than 2^38");
}

TEST(RequestArguments, AnArrayOfLongerReductionsIsReadWithTheirStride) {
  struct {
    pkm_reduction of;
    uint64_t later;
  } grown[2];
  start(PKM_CPU);
  memset(grown, 0, sizeof grown);
  for (size_t i = 0; i < 2; i++) {
    grown[i].of = the.of[2 + i];
    grown[i].of.size = sizeof *grown;
  }
  CHECK_OK(pkm_aggregate(&the.context, &the.source, &grown->of, 2, &last_error));
  CHECK_EQUAL(bits_at(PKM_F32, the.min.values, 0), 0);
  grown[1].later = 1;
  CHECK_EQUAL(pkm_aggregate(&the.context, &the.source, &grown->of, 2, &last_error), PKM_BAD_ARGUMENT);
  CHECK_CONTAINS(last_error.message, "this release");
}
