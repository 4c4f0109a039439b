"""Users' own kernels: CuPy's from the header's text, and Numba's from packmin.numba."""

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
from packmin.numba import argmax, argmin, max_n, min_n

OFFERS = [(argmin, "min", None), (argmax, "max", None), (min_n, "min", 4), (max_n, "max", 4)]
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
    """The linked PTX, made with no GPU."""
    signature = (types.Array(types.uint64, axes, "C"), types.int32[::1], value[::1])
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


def test_numba_links_the_headers_own_instructions():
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


def test_a_device_function_cannot_be_called_from_python():
    with pytest.raises(TypeError, match=r"only from a @cuda\.jit function"):
        argmin(np.zeros(1, np.uint64), 0, 1.0, 0)
