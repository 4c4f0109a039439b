"""Arrow's, Polars' and pandas' columns, and lists, are read as their owners mean them."""

import datetime
import decimal
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import packmin
import programs
from arrow_device import OnGpu, OnlyArray, OnlyDeviceStream
from kinds import host
from oracle import best_rows, values_at

B = 1_700_000_000_000_000_000


def from_polars(column):
    return pytest.importorskip("polars").Series(column)


def in_chunks(column):
    cuts = [0, 0, 1, len(column) // 3 + 1, len(column) // 3 + 1, len(column)]
    return pa.chunked_array([column[begin:end] for begin, end in pairwise(cuts)], column.type)


HOST_FORMS = {
    "array": lambda column: column,
    "chunks": in_chunks,
    "older interface": OnlyArray,
    "device stream": lambda column: OnlyDeviceStream(in_chunks(column).chunks),
    "polars": from_polars,
    "pandas": lambda column: pd.Series(pd.arrays.ArrowExtensionArray(in_chunks(column))),
}
GPU_FORMS = {"gpu": OnGpu, "gpu chunks": lambda column: OnlyDeviceStream(map(OnGpu, in_chunks(column).chunks))}


@pytest.fixture(params=[*HOST_FORMS, *(pytest.param(name, marks=pytest.mark.gpu) for name in GPU_FORMS)])
def form(request):
    """Runs the test with each way in which a pyarrow array can arrive."""
    return (HOST_FORMS | GPU_FORMS)[request.param]


def zeros(form, count):
    return form(pa.array([0] * count))


def lists(results):
    return [host(result).tolist() for result in results]


def test_integers_beside_a_null_are_exact_in_every_function(form):
    column = pa.array([B + 2, B + 1, None])
    zero = pa.array([0] * 3)
    assert lists(packmin.scatter(form(zero), form(column), 1)) == [[B + 1], [1]]
    assert lists(packmin.points(form(zero), form(zero), form(column), (1, 1))) == [[[B + 1]], [[1]]]
    assert lists(packmin.reduce(form(column))) == [B + 1, 1]
    assert lists(packmin.scan(form(column))) == [[B + 2, B + 1, B + 1], [0, 1, 1]]
    assert host(packmin.reduce(form(column), "sum")[0]) == 2 * B + 3
    assert host(packmin.lookup(form(pa.array([2, 1, None])), form(column), 7)).tolist() == [7, B + 1, 7]
    assert packmin.data_range(form(pa.array([3, None, 9]))) == (3, 9)
    table = packmin.Table(1, np.int64, device="cuda" if form in GPU_FORMS.values() else "cpu")
    table.add(form(zero), form(column))
    assert (lists(table.result()), table.next_row) == ([[B + 1], [1]], 3)


@pytest.mark.parametrize("dtype", ["bool", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
def test_offsets_chunks_and_bitmaps_that_start_mid_byte_match_a_sort(form, dtype):
    random = np.random.default_rng(7)
    index, values = random.integers(0, 9, 200), random.integers(0, 5, 200).astype(dtype)
    valid, (no_index, no_value, no_valid) = random.random(200) < 0.8, random.random((3, 200)) < 0.2

    def sliced(array, nulls, offset):
        padded = (np.concatenate([part[:offset], part, part[:3]]) for part in (array, nulls))
        return form(pa.array(next(padded), mask=next(padded))[offset : offset + 200])

    columns = sliced(np.where(no_index, 99, index), no_index, 3), sliced(values, no_value, 13)
    best, rows = packmin.scatter(*columns, 10, "max", 3, valid=sliced(valid, no_valid, 8))
    expected = best_rows(np.where(valid & ~no_index & ~no_value & ~no_valid, index, -1), values, 10, "max", 3)
    assert_array_equal(host(rows), expected)
    assert_array_equal(host(best), values_at(values, expected), strict=True)


def test_columns_that_are_cut_in_different_places_line_up_and_count_their_rows_out_of_range():
    index = pa.chunked_array([[0, 7], [1], [], [0, 7, 1]])
    values = pa.chunked_array([[5], [0, 6, 4], [0, 9]])
    assert lists(packmin.scatter(index, values, 2, out_of_range="skip")) == [[4, 6], [3, 2]]
    with pytest.raises(IndexError, match="2 rows, first in row 1;"):
        packmin.scatter(index, values, 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda array: pa.chunked_array([array[:1000], array[1000:]]),
        lambda array: pa.array(array, mask=array == 0),
        lambda array: pa.array(array.view("M8[us]"), pa.timestamp("us", "Asia/Tokyo")),
        lambda array: from_polars(array[:1000]).append(from_polars(array[1000:])),
        lambda array: pd.Series(array),
        lambda array: pd.Series(pd.arrays.IntegerArray(array, array == 0)),
        lambda array: pd.Series(array, dtype="int64[pyarrow]"),
        lambda array: pd.Series(array.view("M8[us]")).dt.tz_localize("UTC"),
    ],
)
def test_values_are_not_copied(make):
    rows = 2**18
    index, column = np.zeros(rows, np.uint8), make(np.arange(rows))
    pool = pa.proxy_memory_pool(pa.default_memory_pool())
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        assert packmin.scatter(index, column, 1, "max")[1].tolist() == [rows - 1]
        assert tracemalloc.get_traced_memory()[1] + pool.max_memory() < 4 * rows
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(pa.system_memory_pool())


def test_arrows_memory_is_let_go_after_a_call_and_after_a_refusal():
    before = pa.total_allocated_bytes()
    for make in (lambda: pa.array([1, None] * 500), lambda: in_chunks(pa.array([1, None] * 500))):
        packmin.reduce(make())
        with pytest.raises(ValueError, match="values has shape"):
            packmin.scatter([0], make(), 1)
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        (pa.timestamp("ns"), "M8[ns]"),
        (pa.timestamp("ms", "Asia/Tokyo"), "M8[ms]"),
        (pa.duration("us"), "m8[us]"),
        (pa.date32(), "M8[D]"),
        (pa.time64("ns"), "m8[ns]"),
    ],
    ids=str,
)
def test_times_keep_their_unit_and_are_taken_in_utc(form, given, dtype):
    column = pa.array([5, None, 3], pa.int32() if given == pa.date32() else pa.int64()).cast(given)
    best, rows = packmin.scatter(zeros(form, 3), form(column), 1, n=3)
    assert host(rows).tolist() == [[2, 0, -1]]
    assert_array_equal(host(best), np.array([[3, 5, "NaT"]], dtype), strict=True)


def test_empty_columns_nulls_alone_runs_and_bytes_as_bools_are_read():
    assert packmin.scatter(pa.chunked_array([], pa.int8()), pa.chunked_array([], pa.int16()), 1)[0].dtype == np.int16
    assert packmin.scatter([0, 0], pa.array([None, None]), 1)[1].tolist() == [-1]
    runs = pa.RunEndEncodedArray.from_arrays([2, 3, 6], [B + 1, None, B])[1:5]
    assert lists(packmin.scan(runs)) == [[B + 1, B + 1, B, B], [0, 0, 2, 2]]
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1, 2], pa.int8()))
    assert lists(packmin.reduce(flags, "max")) == [True, 1]


def test_a_stream_is_read_once_and_its_failure_is_told():
    def batches(fails):
        yield pa.record_batch({"a": [B + 1], "b": [B]})
        if fails:
            raise OSError("the disk is gone")

    schema = pa.schema({"a": pa.int64(), "b": pa.int64()})
    assert lists(packmin.reduce(pa.RecordBatchReader.from_batches(schema, batches(False)))) == [[B], [1]]
    with pytest.raises(RuntimeError, match="the disk is gone"):
        packmin.reduce(pa.RecordBatchReader.from_batches(schema, batches(True)))


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pa.array([decimal.Decimal("0.1")]), r"Arrow type 'd:1,1.*' \(decimal\)"),
        (pa.array([[1]]), r"Arrow type '\+l' \(list\)"),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2, 2))), "Arrow tensor"),
        (pa.array(["a"]), "values has dtype object"),
        (pa.array(["a"]).dictionary_encode(), "values has dtype object"),
    ],
)
def test_what_no_dtype_holds_is_refused_by_name(column, cause):
    with pytest.raises(TypeError, match=cause):
        packmin.scatter([0], column, 1)


def test_polars_columns_need_neither_pyarrow_nor_pandas():
    pytest.importorskip("polars")
    source = """
import sys
sys.modules["pyarrow"] = sys.modules["pandas"] = None
import packmin, polars as pl
frame = pl.DataFrame({"kind": pl.Series(["b", "a", None], dtype=pl.Enum(["a", "b"])), "name": ["x", "y", "z"]})
print(packmin.lookup(packmin.scatter(frame["kind"], None, 2, "first")[1], frame["name"]))
"""
    assert programs.python(source) == "['y' 'x']\n"


def test_what_has_a_numpy_dtype_is_read_as_numpy_reads_it():
    xarray = pytest.importorskip("xarray")
    assert lists(packmin.reduce(xarray.DataArray([[5, 4]], {"x": [0], "y": [0, 1]}))) == [[4], [1]]


def test_a_column_like_cudfs_goes_by_its_arrow_form_if_it_has_nulls():
    class Series:
        dtype, has_nulls = pd.Int64Dtype(), True

        def to_pylibcudf(self):
            return pa.array([B + 2, None, B + 1]), {}

    assert lists(packmin.reduce(Series())) == [B + 1, 2]


def test_xarray_and_dask_keep_the_nulls_of_what_they_wrap():
    xarray, dask_array = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    lazy = dask_array.from_array(np.ma.array([B + 2, 0, B + 1], mask=[0, 1, 0]))
    for column in (lazy, xarray.DataArray(pd.array([B + 2, None, B + 1]))):
        assert lists(packmin.reduce(column)) == [B + 1, 2]


def ordered(codes, labels):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), labels, ordered=True)


ORDERED_FORMS = [
    pytest.param(lambda column: column, id="arrow"),
    pytest.param(in_chunks, id="chunks"),
    pytest.param(lambda column: column.to_pandas(), id="pandas"),
    pytest.param(OnGpu, id="gpu", marks=pytest.mark.gpu),
]


@pytest.mark.parametrize("form", ORDERED_FORMS)
def test_ordered_categories_are_compared_in_their_own_order(form):
    column = form(ordered([1, 2, 0, None], [3, 1, 2]))  # 1, 2, 3 and a null
    zero = OnGpu(pa.array([0] * 4)) if form is OnGpu else [0] * 4
    assert lists(packmin.scatter(zero, column, 2, "max", fill=-1)) == [[2, -1], [1, -1]]
    assert lists(packmin.points(zero, zero, column, (1, 1), n=4)) == [[[[3, 1, 2, 0]]], [[[2, 0, 1, -1]]]]
    assert lists(packmin.reduce(column, "max")) == [2, 1]
    assert lists(packmin.scan(column)) == [[1, 1, 3, 3], [0, 0, 2, 2]]
    assert lists(packmin.scatter(zero, column, 1, "last")) == [[3], [2]]
    assert host(packmin.reduce(column, "sum")[0]) == 6
    with pytest.raises(TypeError, match="ordered by its categories"):
        packmin.Table(1, np.int64, device="cuda" if form is OnGpu else "cpu").add(zero, column)
    with pytest.raises(TypeError, match="ordered by its categories"):
        packmin.scan(column, carry=(0, 0))


def test_categories_whose_order_is_their_values_go_into_a_table():
    for column in (pd.Categorical([5, 2], ordered=True), pd.Categorical([5, 2], [5, 2])):
        table = packmin.Table(1, np.int64)
        table.add([0, 0], column)
        assert lists(table.result()) == [[2], [1]]


@pytest.mark.parametrize("form", [*ORDERED_FORMS[:3], pytest.param(from_polars, id="polars")])
def test_ordered_names_give_names(form):
    column = form(ordered([1, 2, 0], ["low", "middling, or thereabouts", "high"]))
    if form is from_polars:
        column = column.cast(pytest.importorskip("polars").Enum(["low", "middling, or thereabouts", "high"]))
    assert lists(packmin.scatter([0, 0, 1], column, 3, "max")) == [["high", "low", None], [1, 2, -1]]


def test_a_dictionary_is_a_key_by_its_integers_or_else_by_position(form):
    names = form(pa.DictionaryArray.from_arrays([1, 0, None, 1], ["b", "a"]))
    if form is from_polars:
        names = names.cast(str).cast(pytest.importorskip("polars").Enum(["b", "a"]))
    assert host(packmin.scatter(names, None, 2, "last")[1]).tolist() == [1, 3]
    numbers = form(pa.DictionaryArray.from_arrays([1, 0, None, 1], [2, 0]))
    rows = packmin.points(zeros(form, 4), zeros(form, 4), None, (1, 1), op="last", category=numbers, categories=3)[1]
    assert host(rows).tolist() == [[[3, -1, 1]]]


def test_chunks_with_dictionaries_of_their_own_are_given_one():
    def chunks(make, *dictionaries):
        return pa.chunked_array([make(range(len(labels)), labels) for labels in dictionaries])

    def unordered(codes, labels):
        return pa.DictionaryArray.from_arrays(list(codes), labels)

    assert packmin.scatter(chunks(unordered, ["b", "a"], ["c", "b"]), None, 3, "last")[1].tolist() == [3, 1, 2]
    assert lists(packmin.reduce(chunks(unordered, [B + 1, None], [B + 2, B]), n=4))[1] == [3, 0, 2, -1]
    assert lists(packmin.reduce(chunks(ordered, ["c", "a"], ["c", "b", "a"]), "max")) == ["a", 1]
    with pytest.raises(ValueError, match="ordered in different ways"):
        packmin.reduce(chunks(ordered, ["a", "b"], ["b", "a"]))


NOON = pd.Timestamp("2024-01-01 12:00", tz="Asia/Tokyo")


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("Int64", B, B + 1),
        ("Int64", -(2**63), 2**63 - 1),
        ("UInt64", 0, 2**64 - 1),
        ("Int8", -128, -127),
        ("boolean", False, True),
        ("Float32", 0.5, 1.5),
        ("int64[pyarrow]", B, B + 1),
        (pd.DatetimeTZDtype("ns", "Asia/Tokyo"), NOON, NOON + pd.Timedelta(1)),
        (pd.CategoricalDtype([3, 1], ordered=True), 3, 1),
    ],
    ids=str,
)
def test_a_frame_whose_columns_share_a_type_reduces_as_its_own_idxmin(dtype, low, high):
    rows = [[high, low, low], [None, high, high], [high, None, low], [None, None, None]]
    frame = pd.DataFrame({j: pd.array([row[j] for row in rows], dtype) for j in range(3)})
    expected = low.to_datetime64() if isinstance(low, pd.Timestamp) else low
    for source in (frame, pa.table(frame.rename(columns=str))):
        values, columns = packmin.reduce(source)
        assert (values[0], columns.tolist()) == (expected, [1, 1, 2, -1])
        assert packmin.reduce(source, "max")[1].tolist() == [0, 1, 0, -1]
        assert packmin.scatter([0, 0, 0, 0], source, 1, "max")[1].tolist() == [[0, 1, 1]]


def test_integers_with_nulls_scan_in_parts_as_they_do_whole():
    random = np.random.default_rng(8)
    extremes = np.array([-(2**63), 1 - 2**63, 3 - 2**63, 0, 2**63 - 1])
    matrix = np.ma.array(random.choice(extremes, (40, 6)), mask=random.random((40, 6)) < 0.4)
    for op, sign in (("min", 1), ("max", -1)):
        *first, total = packmin.scan(matrix[:, :2], op, return_total=True, fill=7)
        second = packmin.scan(matrix[:, 2:], op, carry=total, first_column=2, fill=7)
        values, columns = (np.hstack(parts).tolist() for parts in zip(first, second, strict=True))
        for row, found in zip(matrix.tolist(), zip(values, columns, strict=True), strict=True):
            present = [[(sign * v, j) for j, v in enumerate(row[:end]) if v is not None] for end in range(1, 7)]
            best = [min(pairs, default=(sign * 7, -1)) for pairs in present]
            assert found == ([sign * value for value, _ in best], [column for _, column in best])
    assert packmin.reduce(np.ma.array([2, 9, 3], mask=[0, 1, 0]), "prod")[0] == 6


def test_rows_of_a_fixed_size_are_features(form):
    rows = pa.array([[9, 9], [B + 1, None], None, [B, 4]], pa.list_(pa.int64(), 2))[1:]
    assert lists(packmin.scatter(zeros(form, 3), form(rows), 1, "max")) == [[[B + 1, 4]], [[0, 2]]]


def test_an_arrow_frame_of_several_types_is_joined_only_if_nothing_is_rounded():
    assert lists(packmin.reduce(pa.table({"a": [1, 2], "b": [1.5, 0.5]}))) == [[1, 0.5], [0, 1]]
    for big in (B + 1, 2**63 - 1):
        with pytest.raises(ValueError, match=f"matrix holds {big}"):
            packmin.reduce(pa.table({"a": [big], "b": [0.5]}))
    with pytest.raises(TypeError, match="have a zone"):
        packmin.reduce(pa.table({"a": [NOON], "b": [datetime.datetime(2024, 1, 1)]}))


@pytest.mark.parametrize(
    "rows",
    [
        [np.ma.array([B + 1, 0], mask=[0, 1]), np.ma.array([B + 2, B])],
        (np.ma.array([B + 1, 0], mask=[0, 1]), [B + 2, B]),
        [[B + 1, np.ma.masked], [B + 2, B]],
        [pd.array([B + 1, None]), pd.Series([B + 2, B])],
        [pa.array([B + 1, None]), np.array([B + 2, B])],
    ],
)
def test_masks_inside_a_list_are_kept(rows):
    assert lists(packmin.reduce(rows)) == [[B + 1, B], [0, 1]]
    assert lists(packmin.scatter([0, 0], rows, 1)) == [[[B + 1, B]], [[0, 1]]]
    assert lists(packmin.reduce([rows, rows])) == [[[B + 1, B]] * 2, [[0, 1]] * 2]


def test_a_list_of_rows_or_times_is_never_rounded_or_wrapped():
    with pytest.raises(ValueError, match=f"holds {B + 1}"):
        packmin.reduce([np.array([B + 1]), np.array([0.5])])
    with pytest.raises(ValueError, match="matrix holds"):
        packmin.reduce([np.datetime64("9999-12-31"), np.datetime64(1, "ns")])
    assert packmin.reduce([np.datetime64("2000-01-02"), np.datetime64("2000-01-01T12")])[1] == 1
    assert lists(packmin.reduce([range(2), np.float32([3, 2])])) == [[0, 2], [0, 1]]


def test_a_bool_that_is_stored_as_2_is_only_true(kind):
    bools = kind(np.array([1, 2, 0, 255], np.uint8).view(bool))
    index = kind(np.zeros(4, int))
    assert host(packmin.scatter(index, bools, 1, "max")[1]).tolist() == [0]
    assert host(packmin.points(index, index, bools, (1, 1), op="max")[1]).tolist() == [[0]]
    assert host(packmin.scan(bools, "max")[1]).tolist() == [0] * 4
    assert host(packmin.reduce(bools, "sum")[0]) == 3
    assert host(packmin.scatter(index, None, 1, "first", 4, valid=bools)[1]).tolist() == [[0, 1, 3, -1]]
    assert packmin.data_range(bools) == (0, 1)


def test_a_list_may_not_mix_times_with_and_without_a_zone():
    times = pd.Series(pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo"))
    assert packmin.reduce([times, times.dt.tz_convert("UTC")], "max")[1].tolist() == [1, 1]
    with pytest.raises(TypeError, match="matrix mixes times that have a zone"):
        packmin.reduce([times, times.dt.tz_localize(None)])


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("values", lambda column: packmin.scatter([0], column, 1)),
        ("index", lambda column: packmin.scatter(column, None, 1, "first")),
        ("x", lambda column: packmin.points(column, [0], None, (1, 1), op="first")),
        ("values", lambda column: packmin.Table(1, int).add([0], column)),
        ("rows", lambda column: packmin.lookup(column, ["a"])),
        ("matrix", packmin.scan),
        ("column", packmin.data_range),
    ],
)
def test_the_column_that_gives_a_call_its_device_is_named_when_refused(name, call):
    with pytest.raises(TypeError, match=f"^{name} has the Arrow type"):
        call(pa.array([decimal.Decimal(1)]))


@pytest.mark.parametrize("nulls", [pa.nulls(2), np.ma.masked_all(2), pd.array([None] * 2, "Float32")], ids=type)
def test_a_column_of_nulls_fits_any_dtype(nulls):
    assert packmin.scatter(nulls, [1, 2], 1)[1].tolist() == [-1]
    assert packmin.scatter([0, 0], [1, 2], 1, valid=nulls)[1].tolist() == [-1]
    assert packmin.points([0, 0], [0, 0], [1, 2], (1, 1), category=nulls, categories=1)[1].tolist() == [[[-1]]]
    assert packmin.lookup(nulls, [5], 7).tolist() == [7, 7]
    for dtype in ("i8", "M8[s]", "bool"):
        table = packmin.Table(1, dtype)
        table.add([0, 0], nulls)
        table.add([0], np.ones(1, dtype))
        assert table.result()[1].tolist() == [2]


def test_a_column_with_one_value_among_nulls_keeps_its_dtype():
    column = pa.array([None, 0.0])
    with pytest.raises(TypeError, match="index has dtype float64"):
        packmin.scatter(column, [1, 2], 1)
    with pytest.raises(TypeError, match="values has dtype float64"):
        packmin.Table(1, int).add([0, 0], column)


@pytest.mark.parametrize("value", [B + 1, datetime.date(2024, 1, 1)])
def test_a_frames_column_of_the_null_type_has_no_say_in_its_dtype(value):
    values, columns = packmin.reduce(pa.table({"a": pa.nulls(1), "b": [value]}))
    assert (values.tolist(), columns.tolist()) == ([value], [1])


def test_integer_keys_that_a_gap_made_floats_are_not_taken_for_positions():
    with pytest.raises(TypeError, match="index has categories that are whole numbers of dtype float64"):
        packmin.scatter(pd.Series([5, 2, None]).astype("category"), [1, 2, 3], 6)
    assert packmin.scatter(pd.Categorical([0.5, 0.25, None]), [1, 2, 3], 2)[1].tolist() == [1, 0]


def test_a_coordinate_that_is_a_bool_stored_as_2_is_1():
    bools = np.uint8([0, 2]).view(bool)
    assert packmin.points(bools, bools, None, (2, 2), op="first")[1].tolist() == [[0, -1], [-1, 1]]
