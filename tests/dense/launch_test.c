/* How dense work is queued on a GPU. */
#include "kernels/common/launch.h"

#include "lib/plan/dense.h"
#include "tests/dense/problem.h"

#define CHECK_CUDA(call) CHECK_EQUAL(call, cudaSuccess)

static results make_room(const problem *p, uint64_t count) {
  return (results){filled(ON_GPU, 0, count * 4), is_arithmetic(p->op) ? NULL : filled(ON_GPU, 0, count * 8)};
}

static results fetch(results out, uint64_t count) {
  return (results){download(ON_GPU, out.values, count * 4),
                   out.columns ? download(ON_GPU, out.columns, count * 8) : NULL};
}

static const problem JOBS[] = {{.op = PKM_MIN, .n = 1}, {.op = PKM_MAX, .n = 5}, {.op = PKM_MIN, .n = 70},
                               {.op = PKM_MAX, .n = 0}, {.op = PKM_SUM, .n = 0}, {.op = PKM_SUM, .n = 1}};

static uint64_t outputs_of(const problem *p) { return p->n ? totals_of(p) : running_of(p); }

static results cpu_outputs(const problem *p) {
  answer found = solve(ON_CPU, p);
  return p->n ? found.totals : found.running;
}

/* Capture fails on any call that allocates, waits or strays onto another stream. */
TEST_ON_GPU(Launch, EachCallIsCapturedInAGraphAndReplayedOnNewData) {
  uint64_t seed = 1;
  for (size_t i = 0; i < COUNT_OF(JOBS); i++) {
    problem p = {.type = PKM_F32, .op = JOBS[i].op, .n = JOBS[i].n, .rows = 2, .columns = 100003};
    void *data = allocate(on, elements_of(&p) * 4);
    results out = make_room(&p, outputs_of(&p));
    pkm_matrix matrix = {sizeof matrix, data, p.type, p.rows, p.columns, 0};
    pkm_reduce_options reduction = {.size = sizeof reduction, .op = p.op, .n = p.n};
    pkm_scan_options scan = {.size = sizeof scan, .op = p.op};
    pkm_context context = plain_context(on);
    context.workspace = allocate(on, context.workspace_bytes = 1 << 20);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK_CUDA(cudaStreamCreate(&stream));
    context.stream = stream;
    CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK_OK(p.n ? pkm_dense_reduce(&context, &matrix, &reduction, out.values, out.columns, &last_error)
                 : pkm_dense_scan(&context, &matrix, &scan, out.values, out.columns, &last_error));
    if (!CHECK_CUDA(cudaStreamEndCapture(stream, &graph))) return;
    CHECK_CUDA(cudaGraphInstantiate(&replay, graph, 0));
    for (value_pattern pattern = FALLING; pattern <= NARROW_BAND; pattern++) {
      p.data = make_values(&seed, p.type, elements_of(&p), pattern);
      copy(on, data, p.data, elements_of(&p) * 4);
      CHECK_CUDA(cudaGraphLaunch(replay, stream));
      check_results(&p, fetch(out, outputs_of(&p)), cpu_outputs(&p), outputs_of(&p));
    }
    CHECK_CUDA(cudaGraphExecDestroy(replay));
    CHECK_CUDA(cudaGraphDestroy(graph));
    CHECK_CUDA(cudaStreamDestroy(stream));
  }
}

TEST_ON_GPU(Launch, EveryShapeGivesTheCpusBytes) {
  const uint64_t widths[] = {33, 700, 40001, 1200007};
  uint64_t seed = 2;
  for (size_t i = 0; i < COUNT_OF(JOBS) * COUNT_OF(widths) && !test_has_failed(); i++) {
    size_t mark = memory_mark();
    problem p = {.type = PKM_F32, .op = JOBS[i / 4].op, .n = JOBS[i / 4].n, .columns = widths[i % 4]};
    p.rows = 1 + 100000 / p.columns;
    p.data = make_values(&seed, p.type, elements_of(&p), i % 3 ? FALLING : NARROW_BAND);
    results expected = cpu_outputs(&p);
    pkmi_dense_job job = {.data = upload(on, p.data, elements_of(&p) * 4),
                          .type = p.type,
                          .op = p.op,
                          .n = p.n ? p.n : 1,
                          .rows = p.rows,
                          .length = p.columns,
                          .pitch = p.columns,
                          .fill = 0x7FC00000};
    for (unsigned round = 0; round < (p.n ? 8 : 16); round++) {
      unsigned warps = 1 + round % 8;
      results out = make_room(&p, outputs_of(&p));
      *(p.n ? &job.totals : &job.running) = (pkmi_results){out.values, out.columns};
      pkmi_dense_shape shape = pkmi_plan_dense(&job, !p.n);
      shape.warps = warps;
      shape.two_passes = round >= 8;
      if (!is_arithmetic(p.op)) shape.tiling = pkmi_tile_row(p.columns, 10 * (warps % 8) + 9);
      shape.span = 1ULL << (warps - 1);
      pkmi_dense_launcher *launch = job.n > 1 ? pkmi_launch_dense_top : pkmi_launch_dense_fold;
      CHECK_CUDA(launch(&job, &shape, allocate(on, pkmi_dense_workspace(&job, &shape)), NULL));
      check_results(&p, fetch(out, outputs_of(&p)), expected, outputs_of(&p));
    }
    release_to(mark);
  }
}
