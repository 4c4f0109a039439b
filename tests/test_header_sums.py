"""The header's exact sums against Fraction: on host threads under -ffast-math, and through NVRTC on a GPU."""

import ctypes
import math
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from programs import ROOT, output_of

WORDS = {np.float32: 12, np.float64: 68}
DTYPES = pytest.mark.parametrize("dtype", WORDS)

ON_HOST = """
void add_{T}(pkm_sum_{T} *cells, const long long *index, const {type} *values, long long count) {{
  for (long long i = 0; i < count; i++) pkm_add_{T}(&cells[index[i]], values[i]);
}}
void merge_{T}(pkm_sum_{T} *cells, const pkm_sum_{T} *others, long long count) {{
  for (long long i = 0; i < count; i++) pkm_merge_sum_{T}(&cells[i], &others[i]);
}}
void total_{T}(const pkm_sum_{T} *cells, {type} *totals, long long count) {{
  for (long long i = 0; i < count; i++) totals[i] = pkm_total_{T}(&cells[i]);
}}
"""
ON_GPU = """
extern "C" __global__ void global_{T}(pkm_sum_{T} *cells, const long long *index, const {type} *values, int rows) {{
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x) {{
    pkm_add_{T}(&cells[index[i]], values[i]);
  }}
}}
// Blocks sum their shares of a cell's values in shared memory, and merge them.
extern "C" __global__ void shared_{T}(pkm_sum_{T} *cells, const long long *index, const {type} *values, int rows) {{
  __shared__ pkm_sum_{T} own, together;
  if (threadIdx.x == 0) own = together = pkm_sum_{T}();
  __syncthreads();
  for (int i = blockIdx.y * blockDim.x + threadIdx.x; i < rows; i += gridDim.y * blockDim.x) {{
    if (index[i] == blockIdx.x) pkm_add_{T}(&own, values[i]);
  }}
  __syncthreads();
  if (threadIdx.x > 0) return;
  pkm_merge_sum_{T}(&together, &own);
  pkm_merge_sum_{T}(&cells[blockIdx.x], &together);
}}
extern "C" __global__ void total_{T}(const pkm_sum_{T} *cells, {type} *totals) {{
  totals[blockIdx.x] = pkm_total_{T}(&cells[blockIdx.x]);
}}
"""


def source_of(text):
    header = output_of(sys.executable, ROOT / "tools/bundle.py", ROOT / "lib/include/packmin.h")
    return header + text.format(T="f32", type="float") + text.format(T="f64", type="double")


def suffix(dtype):
    return f"f{np.finfo(dtype).bits}"


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sums")
    (folder / "sums.c").write_text(source_of(ON_HOST))
    # Linking with -ffast-math would make the whole process flush denormals.
    output_of("cc", "-std=c11", "-O2", "-ffast-math", "-fPIC", "-c", "sums.c", cwd=folder)
    output_of("cc", "-shared", "sums.o", "-o", "sums.so", cwd=folder)
    library = ctypes.CDLL(folder / "sums.so")

    def call(name, *arrays):
        library[name](*(ctypes.c_void_p(array.ctypes.data) for array in arrays), ctypes.c_longlong(len(arrays[-1])))

    def add(cells, index, values):
        name, totals = suffix(values.dtype), np.empty(len(cells), values.dtype)
        own = np.zeros_like(cells)
        with ThreadPoolExecutor(4) as threads:
            # One thread's share goes by way of a merge.
            parts = [own, cells, cells, cells], np.array_split(index, 4), np.array_split(values, 4)
            list(threads.map(lambda *part: call(f"add_{name}", *part), *parts))
        call(f"merge_{name}", cells, own)
        call(f"total_{name}", cells, totals)
        return cells, totals

    return add


def on_gpu(memory):
    import cupy

    module = cupy.RawModule(code=source_of(ON_GPU), options=("--use_fast_math",))

    def add(cells, index, values):
        name, cells, totals = suffix(values.dtype), cupy.asarray(cells), cupy.empty(len(cells), values.dtype)
        arguments = cells, cupy.asarray(index), cupy.asarray(values), np.int32(len(index))
        module.get_function(f"{memory}_{name}")((len(cells), 3) if memory == "shared" else (200,), (256,), arguments)
        module.get_function(f"total_{name}")((len(cells),), (1,), (cells, totals))
        return cells.get(), totals.get()

    return add


@pytest.fixture(
    scope="module", params=["host", *(pytest.param(m, marks=pytest.mark.gpu) for m in ("global", "shared"))]
)
def sums(request, on_host):
    """A function from lists of values, and the cells' first words, to the cells' words and their totals."""
    add = on_host if request.param == "host" else on_gpu(request.param)

    def run(lists, dtype, start=0, seed=0):
        index = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
        values = np.concatenate([np.asarray(each, dtype) for each in lists])
        order = np.random.default_rng(seed).permutation(len(index))
        return add(np.zeros((len(lists), WORDS[dtype]), np.int64) + start, index[order], values[order])

    return run


def nearest(exact, dtype):
    info = np.finfo(dtype)
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    size = round(size / step) * step  # which takes ties to even
    number = math.inf if size > Fraction(float(info.max)) else float(size)
    return dtype(-number if exact < 0 and number else number)


def check(sums, lists, dtype):
    expected = np.array(
        [nearest(sum(map(Fraction, np.asarray(each, dtype).tolist()), Fraction()), dtype) for each in lists]
    )
    assert sums(lists, dtype)[1].tobytes() == expected.tobytes()


def any_floats(rng, dtype, count):
    """Every finite bit pattern is as likely."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return values[np.isfinite(values)]


@pytest.mark.parametrize(
    ("dtype", "values", "total"),
    [
        (np.float32, [2**24, 1, 1, -(2**24)], 2),
        (np.float32, [1, 2**-24, 2**-100], 1 + 2**-23),
        (np.float32, [1, 2**-24], 1),
        (np.float32, [math.inf, 10], math.inf),
        (np.float32, [-math.inf, 3e38, 3e38], -math.inf),
        (np.float32, [math.inf, -math.inf], math.nan),
        (np.float32, [math.nan, -math.nan], 0),
        (np.float32, [-0.0], 0),
        (np.float64, [1e308, 1e308, -1e308], 1e308),
        (np.float64, [-1e308, -1e308], -math.inf),
        (np.float64, [math.nan, -5e-324], -5e-324),
        (np.float64, [-math.inf, math.inf, math.nan], math.nan),
        (np.float64, [], 0),
    ],
)
def test_a_known_trap_gives_its_exact_total(sums, dtype, values, total):
    assert sums([values], dtype)[1].tobytes() == dtype(total).tobytes()


def test_a_sum_of_ones_does_not_stop_growing(on_host):
    cells = np.zeros((1, 12), np.int64)
    assert on_host(cells, np.zeros(20_000_000, np.int64), np.ones(20_000_000, np.float32))[1] == [20_000_000]


@pytest.mark.parametrize(
    ("dtype", "values", "words"),
    [
        (np.float32, [1], {4: 2**51}),
        (np.float32, [-(2**-149)], {0: -(2**30)}),
        (np.float32, [(2**24 - 1) * 2**104], {8: (2**24 - 1) * 2**27}),
        (np.float32, [1] * 2**12, {4: -(2**63), 6: 1}),
        (np.float32, [-1] * (2**12 + 1), {4: 2**63 - 2**51, 6: -1}),
        (np.float32, [], {11: 0}),
        (np.float32, [1, -1], {}),
        (np.float32, [-0.0], {}),
        (np.float32, [math.inf, 0], {11: 9}),
        (np.float32, [math.inf], {11: 1}),
        (np.float32, [-math.inf, math.nan], {11: 6}),
        (np.float64, [1], {32: 2**51}),
        (np.float64, [-1 - 2**-52], {31: -(2**31), 32: -(2**51)}),
        (np.float64, [5e-324], {0: 2}),
        (np.float64, [2.0**1023] * 2**13, {64: -(2**63), 66: 1}),
        (np.float64, [math.nan], {67: 4}),
    ],
)
def test_a_cells_words_are_the_golden_ones(sums, dtype, values, words):
    flags = {WORDS[dtype] - 1: 8}  # for a finite value, unless the case gives others
    assert sums([values], dtype)[0][0].tolist() == [(flags | words).get(k, 0) for k in range(WORDS[dtype])]


@DTYPES
def test_sums_over_the_whole_exponent_range_and_with_cancellation_are_exact(sums, dtype):
    rng = np.random.default_rng(1)
    lists = [any_floats(rng, dtype, int(rng.integers(1, 30))) for _ in range(300)]
    cancelled = [np.concatenate([each, -each, any_floats(rng, dtype, 2)]) for each in lists]
    denormals = [rng.integers(-(2**23), 2**23, 5) * float(np.finfo(dtype).smallest_subnormal) for _ in range(100)]
    check(sums, lists + cancelled + denormals, dtype)


@DTYPES
def test_half_way_ties_go_to_even_and_the_least_crumb_breaks_them(sums, dtype):
    info = np.finfo(dtype)
    values = any_floats(np.random.default_rng(2), dtype, 300)
    halves = np.spacing(values) / 2
    ties = [*zip(values, halves, strict=True), (info.max, np.spacing(info.max / 2)), (2 - info.eps, info.eps / 2)]
    check(sums, [[*tie, crumb * info.smallest_subnormal] for tie in ties for crumb in (-1, 0, 1)], dtype)


@DTYPES
def test_words_that_overflow_both_ways_have_the_same_bytes_in_any_order_and_place(sums, on_host, dtype):
    rng = np.random.default_rng(3)
    # Just under 2 is as large as an amount for one word of an f64 gets, and just under 16 for an f32.
    values = (rng.uniform(1.9, 2, 60_000) * (8 if dtype is np.float32 else 1)).astype(dtype)
    lists = [values, -values, np.concatenate([values[:20_000], -values[20_000:]])]
    start = np.zeros((3, WORDS[dtype]), np.int64)
    start[2, : WORDS[dtype] - 3] = np.int64(2**63 - 1) * rng.choice([-1, 1], WORDS[dtype] - 3)
    start[2, -1] = 8
    index = np.repeat(np.arange(3), len(values))
    expected = on_host(start.copy(), index, np.concatenate(lists))[0]
    assert expected[0, 6 if dtype is np.float32 else 34] > 1
    for seed in range(3):
        np.testing.assert_array_equal(sums(lists, dtype, start, seed)[0], expected)
    check(sums, lists, dtype)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_carry_that_overflows_its_word_is_passed_on(sums, sign):
    full, emptied = (2**63 - 1, -(2**63))[::sign]
    start = np.zeros((1, 12), np.int64)
    start[0, [4, 6, 8]] = full
    words = sums([[sign]], np.float32, start)[0][0]
    assert words[6:11].tolist() == [emptied, 0, emptied, 0, sign]


def test_a_cell_in_a_clusters_shared_memory_compiles(tmp_path):
    (tmp_path / "cluster.cu").write_text("""
        #include <cooperative_groups.h>
        #include <packmin.h>
        __global__ void add(float value) {
          __shared__ pkm_sum_f32 own;
          pkm_add_f32(cooperative_groups::this_cluster().map_shared_rank(&own, 0), value);
        }""")
    nvcc = Path(os.environ["CUDA_HOME"], "bin/nvcc")
    output_of(nvcc, "-ptx", "-arch=sm_90", f"-I{ROOT / 'lib/include'}", "cluster.cu", cwd=tmp_path)
    assert re.search(r"atom.*add\.u32", (tmp_path / "cluster.ptx").read_text())
