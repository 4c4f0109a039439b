import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import packmin
import programs
from kinds import OnlyCudaInterface, OnlyDLPack, convert, host
from oracle import best_rows, values_at
from packmin import _hooks, _native

RNG = np.random.default_rng(4)
INDEX, VALUES = RNG.integers(0, 20, 300), RNG.integers(0, 9, 300)
ROWS = best_rows(INDEX, VALUES, 22, "max", 2)
BIG = 2**53


def same_place(array, model):
    return type(array) is type(model) and getattr(array, "device", None) == getattr(model, "device", None)


@pytest.mark.parametrize("dtype", ["bool", "i1", "u4", "i8", "f2", "f4", "f8"])
def test_results_come_back_as_the_same_kind(kind, dtype):
    values = VALUES.astype(dtype)
    expected = best_rows(INDEX, values, 22, "max", 2)
    best, rows = packmin.scatter(kind(INDEX), kind(values), 22, "max", 2)
    for result, wanted in ((rows, expected), (best, values_at(values, expected))):
        assert same_place(result, kind(values))
        assert_array_equal(host(result), wanted, strict=True)
    assert_array_equal(host(packmin.lookup(rows, kind(values))), host(best), strict=True)


def test_points_ranges_masks_and_empty_arrays_work_in_every_kind(kind):
    x, category, valid = VALUES / 8, (INDEX % 3).astype(np.int32), INDEX > 4
    expected = packmin.points(x, INDEX, VALUES, (4, 5), category=category, categories=3, valid=valid)[1]
    options = {"category": kind(category), "categories": 3, "valid": kind(valid)}
    assert_array_equal(host(packmin.points(kind(x), kind(INDEX), kind(VALUES), (4, 5), **options)[1]), expected)
    assert host(packmin.scatter(kind(INDEX[:0]), kind(x[:0]), 2)[1]).tolist() == [-1, -1]
    with pytest.raises(IndexError, match="row 9 is outside the column"):
        packmin.lookup(kind(np.array([0, 9], np.int32)), kind(x[:9]))


def test_a_table_gives_the_kind_of_its_last_batch(kind):
    values = kind(VALUES[100:])
    on_gpu = hasattr(values, "__cuda_array_interface__")
    table = packmin.Table(22, np.int64, "max", 2, "cuda" if on_gpu else "cpu")
    table.add(*(convert("cupy" if on_gpu else "numpy", column[:100]) for column in (INDEX, VALUES)))
    table.add(kind(INDEX[100:]), values)
    assert same_place(table.result()[1], values)
    assert_array_equal(host(table.result()[1]), ROWS)


def test_a_librarys_device_makes_the_words_its_array(kind):
    values = kind(VALUES)
    table = packmin.Table(22, values.dtype, "max", 2, getattr(values, "device", "cuda"))
    table.add(kind(INDEX), values)
    assert same_place(table.words, values) or not hasattr(values, "device")
    again = packmin.Table.from_words(kind(host(table.words)), values.dtype, "max", 2)
    again.add(kind(INDEX[:9]), kind(VALUES[:9]), first_row=2**32)
    assert same_place(again.words, values)
    assert_array_equal(host(table.result()[1]), ROWS)
    assert_array_equal(host(again.result()[0]).max(axis=1), values_at(VALUES, ROWS)[:, 0])


def test_strided_and_offset_arrays_work_in_every_kind(kind):
    spread = kind(np.stack([INDEX, VALUES, VALUES], axis=1))
    index = kind(np.concatenate([[0], INDEX]).astype(np.int8))[1:]
    assert_array_equal(host(packmin.scatter(spread[:, 0], spread[:, 1], 22, "max", 2)[1]), ROWS)
    assert_array_equal(host(packmin.scatter(index, spread[:, 1:], 22, "max", 2)[1])[:, 1], ROWS)


@pytest.mark.parametrize(
    "name",
    ["torch", "jax", pytest.param("torch:gpu", marks=pytest.mark.gpu), pytest.param("jax:gpu", marks=pytest.mark.gpu)],
)
def test_bfloat16_stays_bfloat16(name):
    values = convert(name, np.array([3, -2.5, 1e38], np.float32))
    values = values.bfloat16() if "torch" in name else values.astype("bfloat16")
    best, rows = packmin.scatter(convert(name, [0, 0, 2]), values, 3, fill=1 / 3)
    assert best.dtype == values.dtype
    assert (best.tolist(), rows.tolist()) == ([-2.5, 0.333984375, values.tolist()[2]], [1, -1, 2])
    assert packmin.data_range(values) == (-2.5, values.tolist()[2])


def test_an_array_known_only_by_dlpack_works(xp):
    backwards = xp.asarray(VALUES[::-1].copy())[::-1] if xp is np else xp.repeat(xp.asarray(VALUES), 2)[::2]
    rows = packmin.scatter(OnlyDLPack(xp.asarray(INDEX)), OnlyDLPack(backwards), 22, "max", 2)[1]
    assert_array_equal(host(rows), ROWS)


def test_both_forms_of_dlpacks_capsule_are_read():
    read_only = np.frombuffer(VALUES.tobytes(), VALUES.dtype)  # only the versioned form can say that
    older = OnlyDLPack(INDEX)
    older.__dlpack__ = lambda stream: INDEX.__dlpack__(stream=stream)
    assert_array_equal(packmin.scatter(older, OnlyDLPack(read_only), 22, "max", 2)[1], ROWS)


@pytest.mark.parametrize(
    "name", ["numpy", "torch", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch:gpu"))]
)
def test_packed_arrays_are_read_by_the_extension_alone(name, monkeypatch):
    index, values = convert(name, INDEX), convert(name, VALUES)
    packmin.scatter(index, values, 22)
    if "torch" in name:  # so it takes the C exchange API
        monkeypatch.setattr("torch.Tensor.__dlpack__", None)
    _native.connect(types.SimpleNamespace(**vars(_hooks) | {"read": None, "locate": None}))
    try:
        rows = packmin.scatter(index, values, 22, "max", 2)[1]
        with pytest.raises(TypeError, match="not callable"):
            packmin.scatter(index[::2], values[::2], 22)
    finally:
        _native.connect(_hooks)
    assert_array_equal(host(rows), ROWS)


@pytest.mark.parametrize("name", ["torch", pytest.param("torch:gpu", marks=pytest.mark.gpu)])
def test_a_tensor_is_read_as_pytorch_means_it(name):
    import torch

    values = convert(name, [1.0, 2.0])
    assert packmin.reduce(torch.nn.Parameter(values))[1] == 0
    assert packmin.reduce(torch._neg_view(values))[1] == 1
    with pytest.raises(TypeError, match="matrix is a sparse or nested tensor"):
        packmin.reduce(values.to_sparse())
    with pytest.raises(TypeError, match="matrix has dtype complex"):
        packmin.reduce(values * 1j)
    with pytest.raises(ValueError, match="a tensor is on meta"):
        packmin.reduce(values.to("meta"))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_pytorch_from_before_the_exchange_api_works(device):
    source = """
import sys, torch, packmin
del torch.Tensor.__dlpack_c_exchange_api__
values = torch.tensor([2.0, 1], device=sys.argv[1], requires_grad=True)
print(packmin.scatter(torch.zeros_like(values, dtype=int), values, 1)[1].tolist())
"""
    assert programs.python(source, device) == "[1]\n"


def test_jax_from_before_its_enable_x64_gives_64_bit_results(monkeypatch):
    import jax.experimental

    values = convert("jax", VALUES)
    monkeypatch.setitem(vars(jax.experimental), "enable_x64", jax.enable_x64)
    monkeypatch.delattr(jax, "enable_x64")
    assert_array_equal(host(packmin.scatter(INDEX, values, 22, "max", 2)[1]), ROWS, strict=True)


@pytest.mark.gpu
def test_an_array_known_only_by_the_cuda_interface_works_swapped_and_reversed():
    swapped = convert("cupy", VALUES[::-1].byteswap())[::-1]
    values = OnlyCudaInterface(swapped, typestr=">i8", data=(swapped.data.ptr, True))
    rows = packmin.scatter(OnlyCudaInterface(convert("cupy", INDEX)), values, 22, "max", 2)[1]
    assert_array_equal(host(rows), ROWS)
    with pytest.raises(TypeError, match="values is a GPU column with nulls"):
        packmin.scatter(swapped, OnlyCudaInterface(swapped, mask=swapped), 22)


def test_kinds_may_be_mixed_on_one_device_but_devices_may_not(gpu_kind):
    assert_array_equal(host(packmin.scatter(gpu_kind(INDEX), convert("torch:gpu", VALUES), 22, "max", 2)[1]), ROWS)
    with pytest.raises(ValueError, match="index is on cpu, but the other arrays are on cuda:0"):
        packmin.scatter(INDEX, gpu_kind(VALUES), 22)
    with pytest.raises(ValueError, match="index is on cuda:0, but the other arrays are on cpu"):
        packmin.scatter(gpu_kind(INDEX), VALUES, 22)
    with pytest.raises(ValueError, match="the batch is on cuda:0, but the table is on cpu"):
        packmin.Table(22, np.int64).add(gpu_kind(INDEX), gpu_kind(VALUES))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["torch:gpu", "jax:gpu", "numba"])
def test_gpu_arrays_do_not_need_cupy(name):
    source = """
import pickle, sys
sys.modules["cupy"] = None
import packmin
from kinds import convert, host
index, values = convert(sys.argv[1], [0, 1, 0]), convert(sys.argv[1], [3.0, 2.0, 1.0])
table = packmin.Table(2, float, device="cuda")
table.add(index, values)
copy = pickle.loads(pickle.dumps(table))
print(host(packmin.scatter(index, values, 2)[1]), host(copy.result()[1]), copy.device, type(copy.words) is type(index))
"""
    assert programs.python(source, name) == "[2 1] [2 1] cuda:0 True\n"


def test_numpy_is_the_only_library_that_is_imported():
    source = """
import sys
import numpy
before = set(sys.modules)
import packmin
packmin.points([0, 1], [0, 1], [1, 2], (2, 2))
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"})
"""
    assert programs.python(source) == "packmin\n"


@pytest.mark.parametrize(
    "values",
    [
        np.ma.array([BIG + 1, BIG + 9, BIG, 0], mask=[0, 1, 0, 1]),
        pd.Series([BIG + 1, None, BIG, None], dtype="Int64"),
        pd.array([BIG + 1, None, BIG, None], dtype="UInt64"),
        pd.Series([BIG + 1, None, BIG, None], dtype="int64[pyarrow]"),
        pd.Series(pd.Categorical.from_codes([1, -1, 0, -1], [BIG, BIG + 1])),
    ],
    ids=["masked", "nullable", "extension array", "arrow", "categorical"],
)
def test_missing_integers_are_skipped_and_the_others_are_exact(values):
    best, rows = packmin.scatter([0, 0, 0, 1], values, 2, "max", 2)
    assert (best.tolist(), rows.tolist()) == ([[BIG + 1, BIG], [0, 0]], [[0, 2], [-1, -1]])
    assert packmin.lookup([1, 0, -1], values, fill=7).tolist() == [7, BIG + 1, 7]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (pd.Series([True, None, False], dtype="boolean"), bool),
        (pd.Series([2, None, 1], dtype="Float32"), np.float32),
        (pd.Series([2, np.nan, 1], index=[7, 8, 9]), np.float64),
        (pd.Series(np.array([2, "NaT", 1], "M8[ns]")), "M8[ns]"),
        (pd.Series(np.array([2, "NaT", 1], "M8[ns]")).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), "M8[ns]"),
        (pd.Series(np.array([2, "NaT", 1], "M8[ns]"), dtype="timestamp[ns][pyarrow]"), "M8[ns]"),
        (pd.Index(np.array([2, "NaT", 1], "m8[us]")), "m8[us]"),
        (np.array([2, "NaT", 1], ">M8[s]"), "M8[s]"),
    ],
)
def test_columns_keep_their_dtype(values, dtype):
    best, rows = packmin.scatter(pd.Series([0, 0, 0]), values, 1, n=3)
    assert rows.tolist() == [[2, 0, -1]]
    assert_array_equal(best[0, :2], np.array([0, 1] if dtype is bool else [1, 2]).astype(dtype), strict=True)


def test_a_row_that_any_column_lacks_is_ignored():
    def lacking(row, data):
        return np.ma.array(data, mask=np.arange(len(data)) == row)

    index = pd.Series([None, 0, 0, 0], dtype="Int8")
    assert packmin.scatter(index, [1, 2, 3, 4], 1, valid=lacking(1, [True] * 4))[1].tolist() == [2]
    x, y, category = lacking(0, [99, 0, 0, 1]), lacking(1, [0, -99, 0, 1]), lacking(2, [0, 0, 5, 0])
    assert packmin.points(x, y, None, (1, 1), op="first", category=category, categories=1)[1].tolist() == [[[3]]]
    assert packmin.data_range(x) == (0, 1)
    assert packmin.data_range(pd.Series([None], dtype="Int64")) == (-1, 1)


def test_features_may_be_masked_one_by_one():
    values = np.ma.array(RNG.integers(0, 9, (300, 3)), mask=RNG.random((300, 3)) < 0.5)
    index = np.where(np.arange(300) == np.flatnonzero(~values.mask[:, 0])[5], 99, INDEX)
    table = packmin.Table((22, 3), np.int64, "min", 2)
    with pytest.raises(IndexError, match=f"1 row, first in row {index.argmax()}"):
        table.add(index, values)
    for feature, column in enumerate(values.T):
        expected = best_rows(np.where(column.mask | (index == 99), -1, index), column.data, 22, "min", 2)
        assert_array_equal(table.result()[1][:, feature], expected)


def test_lists_and_frames_are_never_rounded():
    with pytest.raises(TypeError, match="values has columns of several dtypes"):
        packmin.scatter([0], pd.DataFrame({"a": [BIG + 1], "b": [0.5]}), 1)
    assert packmin.scatter([0, 0, 0], [2**63, 2**63 + 1, 1], 1, "max")[0].tolist() == [2**63 + 1]
    with pytest.raises(ValueError, match=f"values holds {BIG + 1}"):
        packmin.scatter([0, 0], [BIG + 1, 0.5], 1)


@pytest.mark.parametrize("values", [pd.Series([1, 2], dtype=object), pd.Series(["a", None]), [1, None], [1, 2**64]])
def test_object_columns_are_refused(values):
    with pytest.raises(TypeError, match="values has dtype object"):
        packmin.scatter([0, 0], values, 1)


def test_bad_arrays_are_refused_in_every_kind(kind):
    with pytest.raises(TypeError, match="index has dtype float64, but must be an integer"):
        packmin.scatter(kind(INDEX / 1), kind(VALUES), 22)
    with pytest.raises(ValueError, match=r"values has shape \(5,\), but must have shape \(300,\)"):
        packmin.scatter(kind(INDEX), kind(VALUES[:5]), 22)
    with pytest.raises(MemoryError, match="the result needs 17,592,186,044,416 bytes"):
        packmin.scatter(kind(INDEX), kind(VALUES), 2**40)


def test_a_traced_jax_array_is_refused():
    import jax

    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda values: packmin.scatter([0], values, 1))(np.ones(1))


def sees_a_table_half_filled(index, cells):
    table = packmin.Table(cells, None, "first")
    words, empty_counts = table.words, set()
    worker = threading.Thread(target=table.add, args=(index,))
    worker.start()
    while worker.is_alive():
        empty_counts.add(words.ravel().tolist().count(2**64 - 1))
        worker.join(1e-4)
    return bool(empty_counts - {0, cells})


def test_other_threads_run_during_a_call():
    """With switching all but turned off, a thread can see the table half filled only if the call let go of the GIL.

    Each cell has its own stretch of rows, so that state lasts for the whole call. A busy machine may still miss it.
    """
    index, interval = np.arange(100, dtype=np.uint8).repeat(200_000), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        assert any(sees_a_table_half_filled(index, 100) for _ in range(50))
    finally:
        sys.setswitchinterval(interval)


def test_threads_may_call_at_once(kind):
    index, values = kind(INDEX), kind(VALUES)
    table = packmin.Table(22, np.int64, "max", 2, "cuda" if hasattr(index, "__cuda_array_interface__") else "cpu")

    def work(part):
        table.add(kind(INDEX[part : part + 25]), kind(VALUES[part : part + 25]), first_row=part)
        return host(packmin.scatter(index, values, 22, "max", 2)[1])

    with ThreadPoolExecutor(4) as pool:
        for rows in [*pool.map(work, range(0, 300, 25)), host(table.result()[1])]:
            assert_array_equal(rows, ROWS)
