"""Kinds of memory and of streams that CUDA's and the libraries' own documents allow."""

import threading

import numpy as np
import pyarrow as pa
import pytest

import packmin
from arrow_device import OnGpu
from kinds import OnlyDLPack, convert, host
from test_streams import fill_slowly, side_stream

pytestmark = pytest.mark.gpu


def test_a_table_is_ordered_across_two_threads_default_streams():
    import cupy

    index, values, found = cupy.zeros(2, int), cupy.zeros(2, np.float32), []

    def read():
        with cupy.cuda.Stream.ptds:
            found.extend(table.result()[1].tolist())

    with cupy.cuda.Stream.ptds as stream:
        table = packmin.Table(1, np.float32, device="cuda")
        table.add(index, values)
        for is_late in (False, True):  # the first round loads the kernels and fills the pools
            if is_late:
                fill_slowly(values.data.ptr, stream)
                table.add(index, values, out_of_range="skip")
                assert not stream.done
            thread = threading.Thread(target=read)
            thread.start()
            thread.join()
    assert found == [0, 3]


def test_mapped_pinned_and_managed_memory_are_read():
    import cupy
    import torch
    from numba import cuda

    def filled(array):
        array[:] = [2, 1]
        return array

    index, mapped = convert("numba", [0, 0]), filled(cuda.mapped_array(2, np.float32))
    assert host(packmin.scatter(index, mapped, 1)[1]).tolist() == [1]
    assert packmin.scatter([0, 0], np.float32([2, 1]), 1, valid=filled(cuda.mapped_array(2, bool)))[1].tolist() == [1]
    assert host(packmin.scatter(index, filled(cuda.managed_array(2, np.float32)), 1)[1]).tolist() == [1]
    pinned = torch.tensor([2.0, 1]).pin_memory()
    for values in (filled(cuda.pinned_array(2, np.float32)), pinned, OnlyDLPack(pinned)):
        assert packmin.scatter([0, 0], values, 1)[1].tolist() == [1]
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed = cupy.array([2.0, 1])
        assert packmin.scatter(index, OnlyDLPack(managed), 1)[1].tolist() == [1]


@pytest.mark.parametrize("allocator", ["pool", "stream-ordered"])
def test_calls_are_captured_in_a_graph_with_cupys_memory(allocator):
    import cupy

    index, values, out = cupy.zeros(2, int), cupy.zeros(2, np.float32), cupy.zeros(2, int)
    table = packmin.Table(1, np.float32, device="cuda")

    def work():
        doubled = values * 2
        out[:1] = packmin.scatter(index, doubled, 1, out_of_range="skip")[1]
        out[1:] = packmin.reduce(doubled)[1]
        table.add(index, doubled, first_row=0, out_of_range="skip")

    pool = cupy.cuda.MemoryPool()
    with (
        side_stream() as stream,
        cupy.cuda.using_allocator(pool.malloc if allocator == "pool" else cupy.cuda.malloc_async),
    ):
        work()
        cupy.cuda.Device().synchronize()
        stream.begin_capture()
        try:
            work()
            with pytest.raises(RuntimeError, match="cannot be captured"):
                packmin.scatter(index, values, 1)
        finally:
            graph = stream.end_capture()
        values[1] = -1
        graph.launch(stream)
        stream.synchronize()
    assert (out.tolist(), table.result()[1].tolist()) == ([1, 1], [1])


def test_calls_are_captured_in_a_graph_with_pytorchs_memory():
    import torch

    index, values = convert("torch:gpu", [0, 0]), convert("torch:gpu", [0.0, 0.0])
    packmin.scatter(index, values, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rows = packmin.scatter(index, values, 1, out_of_range="skip")[1]
    values[1] = -1
    graph.replay()
    assert rows.tolist() == [1]


def test_memory_comes_from_the_callers_allocator_and_goes_back():
    import cupy
    import torch

    index, values, pool = cupy.zeros(2, int), cupy.zeros(2), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        packmin.scatter(index, values, 2**16)
    assert (pool.used_bytes(), pool.total_bytes() >= 32 * 2**16) == (0, True)

    index, values = torch.as_tensor(index), torch.as_tensor(values)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    packmin.scatter(index, values, 2**16)
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated() - before >= 32 * 2**16) == (before, True)


def test_no_room_for_the_workspace_raises_pytorchs_own_error():
    import torch

    index, values = convert("torch:gpu", [0]), convert("torch:gpu", np.ones(1, np.float32))
    torch.cuda.empty_cache()
    room_for_the_results = torch.cuda.memory_reserved() + 13 * 2**26
    torch.cuda.set_per_process_memory_fraction(room_for_the_results / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(torch.OutOfMemoryError, match=r"allocate 51\d"):  # the table's MiB
            packmin.scatter(index, values, 2**26)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_an_arrow_columns_event_is_waited_for():
    import cupy

    event, stream = cupy.cuda.Event(), side_stream()
    given = pa.array(np.zeros(2, np.float32))
    column = OnGpu(given, event)
    assert packmin.reduce(column)[1] == 0
    fill_slowly(column.copies[given.buffers()[1].address].data.ptr, stream)
    event.record(stream)
    assert packmin.reduce(column)[1] == 1
