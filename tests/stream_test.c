/* GPU calls only queue work. */
#include <cuda_runtime_api.h>

#include "tests/support/inputs.h"

#define CHECK_CUDA(call) CHECK_EQUAL(call, cudaSuccess)

/* Capture fails on any call that allocates, waits or strays onto another stream. */
TEST_ON_GPU(Stream, AWholeReductionIsCapturedInAGraphAndReplayedOnNewData) {
  uint64_t seed = 1;
  for (pkm_strategy strategy = PKM_STRATEGY_AUTO; strategy <= PKM_STRATEGY_LOCK; strategy++) {
    scenario s = {.type = PKM_F32, .n = 2, .cells = 50021, .rows = 4300037, .strategy = strategy};
    s.index = make_index(&seed, PKM_U32, s.rows, s.cells + 1, UNIFORM);
    rig r = open_rig(on, &s);
    pkm_column index = {upload(on, s.index.data, s.rows * 4), PKM_U32};
    void *values = allocate(on, s.rows * 4);
    pkm_batch batch = {.size = sizeof batch, .rows = s.rows, .values = values};
    result out = {allocate(on, s.cells * s.n * 4), allocate(on, s.cells * s.n * 8), 0, 0, NULL};

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK_CUDA(cudaStreamCreate(&stream));
    r.context.stream = stream;
    CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK_OK(pkm_clear(&r.context, &r.table, &last_error));
    CHECK_OK(pkm_scatter(&r.context, &r.table, &batch, index, &last_error));
    CHECK_OK(pkm_decode(&r.context, &r.table, NULL, out.values, out.rows, &last_error));
    if (!CHECK_CUDA(cudaStreamEndCapture(stream, &graph))) return;
    CHECK_CUDA(cudaGraphInstantiate(&replay, graph, 0));

    for (value_pattern pattern = ANY_BITS; pattern <= EDGE_VALUES; pattern++) {
      s.values = make_values(&seed, s.type, s.rows, pattern);
      copy(on, values, s.values, s.rows * 4);
      CHECK_CUDA(cudaGraphLaunch(replay, stream));
      CHECK_EQUAL(pkm_finish(&r.context, &last_error), PKM_OUT_OF_RANGE);
      result found = {download(on, out.values, s.cells * s.n * 4), download(on, out.rows, s.cells * s.n * 8),
                      last_error.row_count, last_error.lowest_row, NULL};
      check_same(&s, found, reduce(ON_CPU, &s));
    }
    CHECK_EQUAL(kernels_run(r.context.workspace), PKMI_SWEEP | PKMI_CULL_BOUNDS);
    CHECK_CUDA(cudaGraphExecDestroy(replay));
    CHECK_CUDA(cudaGraphDestroy(graph));
    CHECK_CUDA(cudaStreamDestroy(stream));
  }
}
