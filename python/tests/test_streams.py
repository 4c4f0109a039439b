"""A slow producer on a side stream makes row 1 the winner. Anything that does not wait for it finds row 0."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import packmin
from kinds import OnlyCudaInterface, OnlyDLPack, convert, host

pytestmark = pytest.mark.gpu

SLOW_FILL = """
extern "C" __global__ void fill(float *values) {
  for (long long start = clock64(); clock64() - start < 400000000;) {}
  values[1] = -1;
}"""


def fill_slowly(address, stream):
    import cupy

    cupy.RawKernel(SLOW_FILL, "fill")((1,), (1,), (np.uint64(address),), stream=stream)


def winner(index, values):
    return packmin.scatter(index, values, 1, out_of_range="skip")[1]


def arrays(index_kind, values_kind):
    """Warmed up, since loading a kernel or growing a memory pool waits for the whole GPU."""
    import cupy

    index, values = convert(index_kind, [0, 0]), convert(values_kind, np.zeros(2, np.float32))
    assert host(winner(index, values)).tolist() == [0]
    cupy.cuda.Device().synchronize()
    return index, values


def side_stream():
    import cupy

    return cupy.cuda.Stream(non_blocking=True)


def test_cupy_work_goes_on_its_current_stream_without_waiting():
    with side_stream() as stream:
        index, values = arrays("cupy", "cupy")
        fill_slowly(values.data.ptr, stream)
        rows = winner(index, values)
        assert not stream.done
        assert rows.tolist() == [1]


def test_torch_work_goes_on_its_current_stream_without_waiting():
    import torch

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        index, values = arrays("torch:gpu", "torch:gpu")
        minus_one = values[:1] - 1
        torch.cuda._sleep(400_000_000)
        values[1:].copy_(minus_one)
        rows = winner(index, values)
        assert not stream.query()
        assert rows.tolist() == [1]


def test_numba_work_goes_on_the_arrays_stream():
    from numba import cuda

    stream = side_stream()
    index, values = arrays("numba", "numba")
    values = values.bind(cuda.external_stream(stream.ptr))
    fill_slowly(values.__cuda_array_interface__["data"][0], stream)
    rows = winner(index, values)
    assert rows.__cuda_array_interface__["stream"] == stream.ptr
    assert host(rows).tolist() == [1]


def test_jax_arrays_are_waited_for():
    import jax

    index, values = arrays("jax:gpu", "jax:gpu")

    @jax.jit
    def slowly(values, matrix):
        for _ in range(12):
            matrix = jax.numpy.dot(matrix, matrix, precision="highest")
        return values.at[1].set(-matrix[0, 0])

    matrix = jax.numpy.eye(4096)
    slowly(values, matrix * 0).block_until_ready()
    late = slowly(values, matrix)
    assert not late.is_ready()
    assert winner(index, late).tolist() == [1]


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDLPack, OnlyCudaInterface], ids=["cupy", "dlpack", "cai"])
def test_another_librarys_stream_is_waited_for(wrap):
    """The index is the late array here, and PyTorch's default stream does the work."""
    import cupy

    values = convert("torch:gpu", np.array([0, -1], np.float32))
    with side_stream() as stream:
        index = cupy.array([0, 0], np.int32)
        assert winner(wrap(index), values).tolist() == [1]
        fill_slowly(index.data.ptr, stream)  # the bits of -1.0 name no cell
        assert winner(wrap(index), values).tolist() == [0]


def test_an_array_is_not_overwritten_on_its_own_stream_before_it_is_read():
    import torch

    with side_stream():
        index, values = arrays("cupy", "torch:gpu")
        index.fill(7)  # loads the kernel
        index.fill(0)
        torch.cuda._sleep(400_000_000)
        rows = winner(index, values)
        index.fill(7)
    assert rows.tolist() == [0]


def test_a_table_is_ordered_across_the_streams_that_use_it():
    first, second = side_stream(), side_stream()
    table = packmin.Table(1, np.float32, device="cuda")
    with second:
        table.result()
    with first:
        index, values = arrays("cupy", "cupy")
        packmin.Table(1, np.float32, device="cuda").add(index, values)  # loads the kernel, which is not winner's
        fill_slowly(values.data.ptr, first)
        table.add(index, values, out_of_range="skip")
        assert not first.done
    with second:
        assert table.result()[1].tolist() == [1]


def test_sums_go_on_the_current_stream_without_waiting():
    with side_stream() as stream:
        index, values = arrays("cupy", "cupy")
        groups, table = packmin.by_offsets(convert("cupy", [0, 2])), packmin.Table(1, np.float32, "sum", device="cuda")

        def sums():
            table.add(index, values, out_of_range="skip")
            return groups.sum(values), table.result()

        sums()
        fill_slowly(values.data.ptr, stream)
        found = sums()
        assert not stream.done
        assert [each.tolist() for each in found] == [[-1], [-1]]


def test_sums_are_captured_in_a_graph():
    import torch

    index, values = arrays("torch:gpu", "torch:gpu")
    groups, table = packmin.by_index(index, 1, out_of_range="skip"), packmin.Table(1, "f4", "sum", device=index.device)
    groups.mean(values)
    table.add(index, values)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        mean = groups.mean(values)
        table.add(index, values, out_of_range="skip")
    values += 3
    graph.replay()
    graph.replay()
    assert (mean.tolist(), table.result().tolist()) == ([3], [12])


def test_cupy_keeps_its_context_in_a_thread_whose_first_kernel_ran_within_a_call():
    import cupy

    def add_twice(array):
        with packmin._native.working_on(None, array):
            array += 1
        array += 1
        return array

    array = add_twice(cupy.zeros(1))
    with ThreadPoolExecutor(1) as threads:
        assert threads.submit(add_twice, array).result().tolist() == [4]
