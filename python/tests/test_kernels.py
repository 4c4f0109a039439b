"""Users' own kernels: CuPy's from the header's text, and Numba's from packmin.numba."""

import math
import subprocess
from unittest import mock

import numpy as np
import pytest
from cuda.bindings import nvjitlink
from numba import cuda, types
from numba.core.errors import TypingError
from numpy.testing import assert_array_equal

import packmin
from kinds import convert, host
from oracle import best_rows, values_at
from packmin.numba import (
    add_f32,
    add_f64,
    argmax,
    argmin,
    fetch_argmax,
    fetch_argmin,
    improve_argmax,
    improve_argmin,
    max_n,
    min_n,
    total_f32,
    total_f64,
)

OFFERS = [(argmin, "min", None), (argmax, "max", None), (min_n, "min", 4), (max_n, "max", 4)]
OFFERS += [(improve_argmin, "min", None), (fetch_argmax, "max", None)]
RNG = np.random.default_rng(7)
INDEX = RNG.integers(0, 29, 20_000).astype(np.int32)
VALUES = np.where(RNG.random(len(INDEX)) < 0.1, np.nan, RNG.integers(-50, 50, len(INDEX)) + 2.0**-40 * (INDEX % 2))


def kernel_of(offer):
    def kernel(words, index, values):
        row = cuda.grid(1)
        if row < len(index):
            offer(words, (index[row] // 5, index[row] % 5), values[row], row)

    return kernel


def compiled(kernel, axes, value, cc=(9, 0)):
    return linked(kernel, (types.Array(types.uint64, axes, "C"), types.int32[::1], value[::1]), cc)


def linked(kernel, signature, cc=(9, 0)):
    """The linked PTX, made with no GPU."""
    # Numba asks the GPU which target to compile device functions for, even when it is told.
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=mock.Mock(compute_capability=cc)):
        parts, _ = cuda.compile_all(kernel, signature, cc=cc, output="ltoir", device=False, abi="numba")
    linker = nvjitlink.create(3, [f"-arch=sm_{cc[0]}{cc[1]}", "-lto", "-ptx"])
    for part in (getattr(part, "code", part) for part in parts):
        nvjitlink.add_data(linker, nvjitlink.InputType.LTOIR, part, len(part), "part")
    nvjitlink.complete(linker)
    text = bytearray(nvjitlink.get_linked_ptx_size(linker))
    nvjitlink.get_linked_ptx(linker, text)
    nvjitlink.destroy(linker)
    return text.decode()


def test_a_c_program_compiles_against_the_include_dir(tmp_path):
    source = """#include <packmin.h>
    int main(void) { pkm_word w = PKM_EMPTY; pkm_argmin_f32(&w, 1, 7); return pkm_row(PKM_MIN, w); }"""
    subprocess.run(
        ["cc", f"-I{packmin.include_dir()}", "-xc", "-", "-o", tmp_path / "a"], input=source.encode(), check=True
    )
    assert subprocess.run([tmp_path / "a"]).returncode == 7


@pytest.mark.gpu
def test_a_cupy_kernel_fills_a_table():
    import cupy

    source = """
    extern "C" __global__ void keep(pkm_word *words, const int *index, const float *values, unsigned rows) {
      unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
      if (row < rows) pkm_offer_n(words + 4 * index[row], 4, pkm_pack_f32(PKM_MAX, values[row], row));
    }"""
    values = (VALUES * 1e-42).astype(np.float32)  # denormals, which CuPy compiles with flush-to-zero
    table = packmin.Table(30, np.float32, "max", 4, "cuda")
    arguments = (table.words, cupy.asarray(INDEX), cupy.asarray(values), np.uint32(len(INDEX)))
    cupy.RawKernel(packmin.header_source() + source, "keep")((80,), (256,), arguments)
    best, rows = map(host, table.result())
    assert_array_equal(rows, best_rows(INDEX, values, 30, "max", 4))
    assert_array_equal(best, values_at(values, rows))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("offer", "op", "n"), OFFERS)
def test_a_numba_kernel_writes_the_librarys_own_words(offer, op, n, dtype):
    values = VALUES.astype(dtype)
    table, expected = packmin.Table((6, 5), dtype, op, n, "cuda"), packmin.Table((6, 5), dtype, op, n)
    cuda.jit(kernel_of(offer))[160, 128](table.words, convert("numba", INDEX), convert("numba", values))
    expected.add(INDEX, values)
    assert_array_equal(host(table.result()[1]).reshape(30, -1), best_rows(INDEX, values, 30, op, n or 1))
    assert_array_equal(host(table.words), expected.words)


@pytest.mark.gpu
def test_a_numba_offer_out_of_range_writes_nothing_and_says_so():
    @cuda.jit
    def kernel(words, wide, cells, rows, offered):
        i = cuda.grid(1)
        offered[i] = argmin(words, cells[i], types.float32(-i), rows[i]) + 2 * argmax(wide, cells[i], -1.0 * i, rows[i])

    words = convert("cupy", np.full(4, 2**64 - 1, np.uint64))
    wide = packmin.Table(2, np.float64, "max", device="cuda")
    cells, rows, offered = (convert("numba", a) for a in ([0, -1, 2, 1, 1], [5, 0, 0, -1, 2**32 - 1], [9] * 5))
    kernel[1, 5](words[1:3], wide.words, cells, rows, offered)
    assert host(offered).tolist() == [3, 0, 0, 0, 2]
    assert packmin.Table.from_words(words, np.float32).result()[1].tolist() == [-1, 5, -1, -1]
    assert wide.result()[1].tolist() == [5, 2**32 - 1]


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("fetch", "improve", "op"), [(fetch_argmin, improve_argmin, "min"), (fetch_argmax, improve_argmax, "max")]
)
def test_numba_reports_each_fall_once_with_what_it_displaced(fetch, improve, op, dtype):
    @cuda.jit
    def kernel(words, others, index, values, found):
        row = cuda.grid(1)
        found[0, row], found[1, row], found[2, row] = fetch(words, index[row], values[row], row)
        found[3, row] = improve(others, index[row], values[row], row)
        found[4, row] = improve(others, index[row], values[row], row)

    values, found = VALUES.astype(dtype), convert("cupy", np.zeros((5, len(INDEX))))
    words, others = (packmin.Table(28, dtype, op, device="cuda").words for _ in range(2))
    kernel[100, 200](words, others, convert("numba", INDEX), convert("numba", values), found)
    fell, value_before, row_before, improved, again = host(found)
    assert_array_equal(value_before, values_at(values, row_before.astype(int)))
    winners = best_rows(INDEX, values, 29, op, 1)[:28, 0]
    for cell, winner in enumerate(winners):
        rows = np.flatnonzero((cell == INDEX) & (fell == 1))
        chain = rows[np.lexsort((rows, values[rows] if op == "min" else -values[rows]))]
        assert [winner, *row_before[chain]] == [*chain, -1]
    assert improved[winners].all()
    assert not again.any()
    assert not (fell + improved)[np.isnan(values) | (INDEX == 28)].any()


def test_numba_links_the_headers_own_instructions():
    assert ".min.u64" in compiled(kernel_of(improve_argmin), 2, types.float32)
    assert ".cas.b128" in compiled(kernel_of(fetch_argmax), 3, types.float64)
    assert ".min.u64" in compiled(kernel_of(argmin), 2, types.float32)
    assert ".cas.b128" in compiled(kernel_of(max_n), 4, types.float64)
    assert ".cas.b128" not in compiled(kernel_of(max_n), 4, types.float64, cc=(7, 5))


@pytest.mark.parametrize(
    ("axes", "value", "message"),
    [
        (2, types.float64, "must have the table's dtype"),
        (3, types.float32, "words has 3 axes"),
        (2, types.int32, "value is int32"),
    ],
)
def test_numba_refuses_a_value_that_does_not_fit_the_table(axes, value, message):
    with pytest.raises(TypingError, match=message):
        compiled(kernel_of(argmin), axes, value)


SUMS = {np.float32: (add_f32, total_f32, 12), np.float64: (add_f64, total_f64, 68)}


def cancelling(dtype):
    """Cells and values: large ones that cancel, among small ones, denormal in odd cells; and the 30 exact totals."""
    scales = np.where(np.arange(30) % 2, np.finfo(dtype).smallest_subnormal, 1).astype(dtype)
    large = (np.random.default_rng(8).normal(size=len(INDEX)) * 1e30).astype(dtype)
    small = np.round(VALUES).astype(dtype) * scales[INDEX]
    totals = np.bincount(INDEX, np.nan_to_num(np.round(VALUES)), 30).astype(dtype) * scales
    return np.tile(INDEX, 3), np.concatenate([large, small, -large]), totals


def sum_kernels(dtype):
    """Two that add rows and write totals; and one whose blocks each do both for a cell in shared memory."""
    add, total, cell_words = SUMS[dtype]

    def add_rows(sums, index, values):
        row = cuda.grid(1)
        if row < len(index):
            add(sums, (index[row] // 5, index[row] % 5), values[row])

    def write_totals(sums, cells, totals):
        i = cuda.grid(1)
        totals[i] = total(sums, (cells[i] // 5, cells[i] % 5))

    def in_shared_memory(index, values, totals):
        own = cuda.shared.array((1, cell_words), types.int64)
        if cuda.threadIdx.x < cell_words:
            own[0, cuda.threadIdx.x] = 0
        cuda.syncthreads()
        for row in range(cuda.threadIdx.x, len(index), cuda.blockDim.x):
            if index[row] == cuda.blockIdx.x:
                add(own, 0, values[row])
        cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            totals[cuda.blockIdx.x] = total(own, 0)

    return add_rows, write_totals, in_shared_memory


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", SUMS)
def test_numba_and_cupy_kernels_sum_exactly_into_the_same_words(dtype):
    import cupy

    source = """
    extern "C" __global__ void add(pkm_sum_fN *sums, const int *index, const FLOAT *values, unsigned rows) {
      unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
      if (row < rows) pkm_add_fN(sums + index[row], values[row]);
    }""".replace("fN", f"f{np.finfo(dtype).bits}").replace("FLOAT", "float" if dtype is np.float32 else "double")
    index, values, expected = map(cupy.asarray, cancelling(dtype))
    add_rows, write_totals, in_shared_memory = map(cuda.jit, sum_kernels(dtype))
    sums, by_cupy = (cupy.zeros((6, 5, SUMS[dtype][2]), words) for words in (np.uint64, np.int64))
    add_rows[240, 256](sums, index, values)
    cupy.RawKernel(packmin.header_source() + source, "add")(
        (480,), (128,), (by_cupy, index, values, np.uint32(len(index)))
    )
    assert host(sums).tobytes() == host(by_cupy).tobytes()

    totals = cupy.ones((2, 30), dtype)
    write_totals[1, 30](by_cupy, cupy.arange(30), totals[0])
    in_shared_memory[30, 128](index, values, totals[1])
    assert host(totals).tobytes() == 2 * host(expected).tobytes()


def out_of_range(sums, cells, found):
    i = cuda.grid(1)
    found[3 * i] = add_f32(sums, cells[i], types.float32(2))
    found[3 * i + 1] = total_f32(sums, cells[i])
    found[3 * i + 2] = add_f64(sums, cells[i], 1.0) or not math.isnan(total_f64(sums, cells[i]))


@pytest.mark.gpu
def test_a_numba_sum_out_of_range_or_of_the_wrong_width_writes_nothing_and_says_so():
    sums, found = convert("cupy", np.zeros((9, 12), np.uint64)), convert("cupy", np.full(9, 7.0))
    cuda.jit(out_of_range)[1, 3](sums[1:3], convert("cupy", [-1, 1, 2]), found)
    assert_array_equal(host(found), [0, np.nan, 0, 1, 2, 0, 0, np.nan, 0])
    assert np.flatnonzero(host(sums)).tolist() == [2 * 12 + 4, 2 * 12 + 11]


@pytest.mark.parametrize(("dtype", "value"), [(np.float32, types.float32), (np.float64, types.float64)])
def test_numba_links_the_headers_sums_with_integer_atomics_alone(dtype, value):
    add_rows, write_totals, in_shared_memory = sum_kernels(dtype)
    adding, rounding = compiled(add_rows, 3, value), compiled(write_totals, 3, value)
    assert ".add.u64" in adding
    assert ".cas." not in adding
    assert "clz.b64" in rounding
    assert "cvt.f64.f32" not in rounding  # which would flush a denormal under fastmath
    assert ".add.u32" in linked(in_shared_memory, (types.int32[::1], value[::1], value[::1]))


def test_numba_links_sums_of_both_widths_into_one_kernel():
    assert ".add.u64" in compiled(out_of_range, 2, types.float64)


@pytest.mark.parametrize(
    ("sums", "cell", "value", "message"),
    [
        (types.int64[:, ::1], types.int32, types.float64, "value is float64, but must be float32"),
        (types.int64[::1], types.int32, types.float32, "sums has 1 axes"),
        (types.int64[:, :], types.int32, types.float32, "must be a contiguous array"),
        (types.float32[:, ::1], types.int32, types.float32, "of int64 or uint64"),
        (types.int64[:, ::1], types.float32, types.float32, "cell is float32"),
    ],
)
def test_numba_refuses_a_sum_of_the_wrong_types(sums, cell, value, message):
    def kernel(sums, cell, value):
        add_f32(sums, cell, value)

    with pytest.raises(TypingError, match=message):
        linked(kernel, (sums, cell, value))


def test_a_device_function_cannot_be_called_from_python():
    for function, count in (argmin, 4), (add_f32, 3), (total_f64, 2):
        with pytest.raises(TypeError, match=r"only from a @cuda\.jit function"):
            function(*[0] * count)
