"""packmin.triton against the library's own words: on a GPU, and without one in Triton's interpreter."""

import itertools
import sys

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from numpy.testing import assert_array_equal
from triton.backends.compiler import GPUTarget

import packmin
import programs
from packmin.triton import argmax, argmin, fetch_offer, offer, pack, row_of, value_of

OPS = [*((op, "skip") for op in ("min", "max", "first", "last")), ("min", "propagate"), ("max", "propagate")]
SPECIAL_BITS = [0, 1, 2**31, 2**31 + 1, 2**31 - 1, 2**32 - 1, 0x7F800000, 0xFF800000, 0x7F800001, 0xFFC00000]
ROWS, CELLS = 2000, 701
H100 = GPUTarget("cuda", 90, 32)


@triton.jit
def scatter(words, index, values, first_row, count, op: tl.constexpr, nan: tl.constexpr):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    word = pack(op, tl.load(values + i, i < count), first_row + i.to(tl.int64), nan)
    offer(words + tl.load(index + i, i < count), word, i < count)


@triton.jit
def select(words, index, values, rows, count):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    argmin(
        words + tl.load(index + i, i < count), tl.load(values + i, i < count), tl.load(rows + i, i < count), i < count
    )


@triton.jit
def decode(words, values, rows, op: tl.constexpr):
    i = tl.program_id(0)
    word = tl.load(words + i)
    tl.store(values + i, value_of(op, word, values.dtype.element_ty))
    tl.store(rows + i, row_of(op, word))


@triton.jit
def one_liners(least, most, fetched, index, values, falls):
    i = tl.program_id(0) * 16 + tl.arange(0, 16)
    cell, value = tl.load(index + i), tl.load(values + i)
    argmin(least + cell, value, i)
    argmax(most + cell, value, i, i >= 0)
    word = pack("min", value, i)
    previous = fetch_offer(fetched + cell, word, cell != 0)
    tl.store(falls + i, tl.where(word < previous, row_of("min", previous), -2))


def rows_of(dtype):
    rng = np.random.default_rng(1)
    bits = np.where(rng.random(ROWS) < 0.6, rng.choice(SPECIAL_BITS, ROWS), rng.integers(0, 2**32, ROWS))
    return rng.integers(0, CELLS, ROWS), bits.astype(np.uint32).view(dtype)


def check_words(device, dtype, op, nan):
    index, values = rows_of(dtype)
    on_device = [torch.from_numpy(array).to(device) for array in (index, values)]
    for first_row in (0, 2**32 - 1 - ROWS):
        table = packmin.Table(CELLS, dtype, op, nan=nan)
        table.add(index, values, first_row=first_row)
        words = torch.full((CELLS,), -1, device=device)
        scatter[(8,)](words, *on_device, first_row, ROWS, op, nan)
        assert_array_equal(words.cpu().numpy().view(np.uint64), table.words)
    found = torch.empty_like(on_device[1][:CELLS]), torch.empty_like(words)
    decode[(CELLS if device == "cuda" else 60,)](words, *found, op)
    for ours, expected in zip(found, table.result(), strict=True):
        shown = slice(CELLS if device == "cuda" else 60)
        assert ours.cpu().numpy()[shown].tobytes() == expected[shown].tobytes()


def check_one_liners(device):
    index, values = rows_of(np.float32)
    index %= 7
    words, falls = torch.full((3, 7), -1, device=device), torch.empty(ROWS, dtype=torch.int64, device=device)
    one_liners[(ROWS // 16,)](*words, *(torch.from_numpy(array).to(device) for array in (index, values)), falls)
    least, most, fetched = words.cpu().numpy() & 0xFFFFFFFF
    assert_array_equal([least, most], [packmin.scatter(index, values, 7, op)[1] for op in ("min", "max")])
    assert_array_equal(fetched, [2**32 - 1, *least[1:]])
    falls = falls.cpu().numpy()
    assert (falls[index == 0] == -2).all()
    for cell in range(1, 7):
        rows = np.flatnonzero((index == cell) & (falls != -2))
        chain = rows[np.lexsort((rows, values[rows]))]
        assert [least[cell], *falls[chain]] == [*chain, -1]


CASES = [(dtype, *op) for dtype, op in itertools.product(("f4", "i4", "u4"), OPS) if dtype == "f4" or op[1] == "skip"]


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "op", "nan"), CASES)
def test_a_kernel_writes_and_reads_the_librarys_words(dtype, op, nan):
    check_words("cuda", dtype, op, nan)


@pytest.mark.gpu
def test_the_one_liners_select_and_a_fetch_reports_each_fall_once():
    check_one_liners("cuda")


@pytest.mark.gpu
def test_the_example_fills_a_table():
    assert programs.output_of(sys.executable, programs.ROOT / "examples/triton_argmin.py") == "[2, -1, 1]\n"


def test_the_interpreter_gives_the_same():
    source = (
        "from test_triton import *\nfor case in CASES: check_words('cpu', *case)\ncheck_one_liners('cpu'); print('ran')"
    )
    assert programs.python(source, TRITON_INTERPRET="1") == "ran\n"


def ptx_of(words="*i64", values="*fp32", op="min", nan="skip"):
    types = dict(zip(scatter.arg_names, [words, "*i64", values, "i64", "i32", "constexpr", "constexpr"], strict=True))
    source = triton.compiler.ASTSource(scatter, types, {"op": op, "nan": nan})
    return triton.compile(source, target=H100).asm["ptx"]


def test_an_offer_is_an_unsigned_min_even_on_signed_words():
    assert "min.u64" in ptx_of()
    types = dict.fromkeys(one_liners.arg_names, "*i64") | {"values": "*fp32"}
    assert "min.u64" in triton.compile(triton.compiler.ASTSource(one_liners, types), target=H100).asm["ptx"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": "*fp64"}, "must be float32, int32 or uint32"),
        ({"words": "*i32"}, "slots must point to int64"),
        ({"op": "sum"}, "op is not min"),
        ({"op": "last", "nan": "propagate"}, "nan must be skip"),
    ],
)
def test_what_does_not_fit_a_narrow_word_does_not_compile(arguments, message):
    with pytest.raises(triton.CompilationError) as caught:
        ptx_of(**arguments)
    error = caught.value
    while error.__cause__:
        error = error.__cause__
    assert message in error.error_message
