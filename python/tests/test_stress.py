"""packmin.stress, on kernels that are right and kernels that are wrong."""

import signal
import sys
import threading
import time

import numpy as np
import pytest

import packmin
import programs
from packmin.stress import Mismatch, check

SMALL = {"arrays": "numpy", "size": "small", "seed": 1}
LOCK = threading.Lock()


def by_the_library(op, n, **options):
    def kernel(batch):
        order = np.argsort(batch.rows)
        runs = np.split(order, np.flatnonzero(np.diff(batch.rows[order]) != 1) + 1)
        with LOCK:
            table = packmin.Table.from_words(batch.table, batch.values.dtype, op, n, next_row=0, **options)
            for run in runs:
                table.add(batch.index[run], batch.values[run], first_row=int(batch.rows[run[0]]))

    return kernel


def by_hand(op, breaks_ties=True):
    def kernel(batch):
        best, where = batch.table
        with LOCK:
            for cell, value, row in zip(batch.index, batch.values, batch.rows, strict=True):
                is_tie = value == best[cell] and (where[cell] < 0 or (breaks_ties and row < where[cell]))
                if is_tie or (value < best[cell] if op == "min" else value > best[cell]):
                    best[cell], where[cell] = value, row

    return kernel


@pytest.mark.parametrize(
    ("dtype", "op", "n", "options"),
    [
        ("f4", "min", None, {}),
        ("f8", "max", 3, {"nan": "propagate"}),
        ("i4", "last", 2, {"wide": True}),
        ("u8", "first", None, {}),
    ],
)
def test_a_table_is_laid_out_as_the_librarys(dtype, op, n, options):
    assert "no mismatch" in check(by_the_library(op, n, **options), dtype, op, n, rounds=8, **options, **SMALL)


@pytest.mark.parametrize("op", ["min", "max"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u4", "u8"])
def test_plain_arrays_start_as_the_worst_value(dtype, op):
    assert "no mismatch" in check(by_hand(op), dtype, op, layout="plain", rounds=3, pattern="specials", **SMALL)


def test_a_mismatch_has_a_shrunken_input_and_can_be_repeated():
    kernel = by_hand("min", breaks_ties=False)
    with pytest.raises(Mismatch, match="repeat with: seed=1, size='small', pattern='ties', replay=") as caught:
        check(kernel, "i4", layout="plain", pattern="ties", shrink_seconds=1, **SMALL)
    found = caught.value
    assert (found.seed, found.copies, found.index.tolist(), found.rows.tolist()) == (1, 1, [0, 0], [0, 1])
    assert found.values[0] == found.values[1]
    with pytest.raises(Mismatch):
        check(kernel, "i4", layout="plain", arrays="numpy", shrink_seconds=0, **found.repeat)


def test_a_sum_that_rounds_twice_is_caught():
    def kernel(batch):
        with LOCK, np.errstate(all="ignore"):
            np.add.at(batch.table, batch.index, batch.values)

    with pytest.raises(Mismatch) as caught:
        check(kernel, "f4", "sum", layout="plain", pattern="cancelling", shrink_seconds=0.5, **SMALL)
    assert len(caught.value.values) >= 3


def test_a_kernels_own_error_ends_the_test_and_the_next_one_runs():
    with pytest.raises(ZeroDivisionError):
        check(lambda batch: 1 / 0, "f4", seconds=30, shrink_seconds=30, **SMALL)
    assert "no mismatch" in check(by_hand("min"), "f4", layout="plain", rounds=1, **SMALL)


def test_an_interruption_ends_the_test():
    once, calls = threading.Lock(), []
    signal.siginterrupt(signal.SIGINT, False)  # as after importing Polars: a wait with no time limit goes on

    def kernel(batch):
        if once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        calls.append(time.sleep(0.01))
        by_hand("min")(batch)

    with pytest.raises(KeyboardInterrupt):
        check(kernel, "f4", layout="plain", seconds=30, **SMALL)
    signal.siginterrupt(signal.SIGINT, True)
    assert len(calls) < 2000


FATAL = """import time, packmin.stress
for _ in range(2):
    try: packmin.stress.check(%s, "f4", seed=5, %s)
    except RuntimeError as error: print(error)
"""


def test_a_hang_is_an_error_that_leaves_the_process_alive():
    printed = programs.python(FATAL % ("lambda batch: time.sleep(1000)", "arrays='numpy', hang_seconds=0.3"))
    assert printed.startswith("HANG")
    assert "repeat with: seed=5" in printed
    assert "cannot run again in this process" in printed


@pytest.mark.gpu
def test_a_fault_on_the_gpu_is_an_error_that_leaves_the_process_alive():
    trap = """import cupy; trap = cupy.RawKernel('extern "C" __global__ void trap() { __trap(); }', "trap")\n"""
    printed = programs.python(trap + FATAL % ("lambda batch: trap((1,), (1,), ())", ""))
    assert printed.startswith("FAILED")
    assert "repeat with: seed=5" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "f2"}, "dtype is 'float16'"),
        ({"dtype": ">f4"}, "dtype is '>f4'"),
        ({"op": "mean"}, "op is 'mean'"),
        ({"n": 0}, "n is 0"),
        ({"layout": "flat"}, "layout is 'flat'"),
        ({"dtype": "i4", "op": "sum"}, "for a sum"),
        ({"pattern": "nothing"}, "no pattern matches"),
        ({"seconds": -1}, "a number of seconds above 0"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        check(print, **{"dtype": "f4", **SMALL, **options})


@pytest.mark.gpu
def test_the_example_for_cupy_passes():
    example = programs.ROOT / "examples/test_my_kernel.py"
    assert "2 passed" in programs.output_of(sys.executable, "-m", "pytest", "-q", example)


@pytest.mark.gpu
def test_numbas_kernels_pass():
    from numba import cuda

    from packmin.numba import add_f32, improve_argmax

    @cuda.jit
    def select(words, index, values, rows):
        for i in range(cuda.grid(1), len(index), cuda.gridsize(1)):
            improve_argmax(words, index[i], values[i], rows[i])

    @cuda.jit
    def add(sums, index, values, rows):
        for i in range(cuda.grid(1), len(index), cuda.gridsize(1)):
            add_f32(sums, index[i], values[i])

    def launching(kernel):
        return lambda b: kernel[b.blocks + 128, min(b.threads, 256)](b.table, b.index, b.values, b.rows)

    assert "no mismatch" in check(launching(select), "f8", "max", arrays="numba", seed=1, rounds=24)
    assert "no mismatch" in check(launching(add), "f4", "sum", arrays="numba", seed=1, rounds=24)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f4", "u4"])
def test_tritons_kernel_passes(dtype):
    from test_triton import select

    def launch(batch):
        count = len(batch.index)
        select[(count // 256 + 1,)](batch.table, batch.index, batch.values, batch.rows, count)

    assert "no mismatch" in check(launch, dtype, arrays="torch", seed=1, rounds=130)
