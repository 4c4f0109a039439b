"""Tests a CuPy kernel of your own with pytest. One of these two has a race."""

import numpy as np
import pytest

import packmin.stress

SOURCE = """
#define EACH_ROW for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

extern "C" __global__ void sound(pkm_word *words, const int *index, const int *values, const long *rows, int count) {
  EACH_ROW pkm_argmin_i32(&words[index[i]], values[i], rows[i]);
}

extern "C" __global__ void racy(int *least, long *where, const int *index, const int *values, const long *rows,
                                int count) {
  EACH_ROW if (atomicMin(&least[index[i]], values[i]) > values[i]) where[index[i]] = rows[i];
}
"""


@pytest.fixture(scope="module")
def launch():
    module = pytest.importorskip("cupy").RawModule(code=packmin.header_source() + SOURCE)

    def launch(name, batch, *table):
        arguments = (*table, batch.index, batch.values, batch.rows, np.int32(len(batch.index)))
        module.get_function(name)((batch.blocks,), (batch.threads,), arguments)

    return launch


def test_my_kernel(launch):
    packmin.stress.check(lambda batch: launch("sound", batch, batch.table), np.int32, "min", seconds=2)


def test_a_race_is_caught_with_a_small_input_and_a_seed(launch):
    with pytest.raises(packmin.stress.Mismatch, match="repeat with: seed=") as caught:
        packmin.stress.check(lambda batch: launch("racy", batch, *batch.table), np.int32, "min", layout="plain")
    assert len(caught.value.values) < 100
