"""by_index, by_pixel and by_offsets, against Fraction and scatter."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import packmin
from exact import BFLOAT16, FLOATS, OPS, assert_exact, expected, hard_rows
from kinds import host
from packmin import _native

SOURCES = ["index", "pixel", "category", "offsets"]


def grouped(source, index, make=np.asarray, **options):
    """Eight cells. Offsets need a sorted index."""
    if source == "index":
        return packmin.by_index(make(index), 8, **options)
    if source == "offsets":
        return packmin.by_offsets(make(np.searchsorted(index, np.arange(9))), **options)
    if source == "pixel":
        return packmin.by_pixel(make(index % 4 + 0.5), make(index // 4 + 0.5), (2, 4), (0, 4), (0, 2), **options)
    x, y, category = make(index // 2 % 2 + 0.5), make(index // 4 + 0.5), make(index % 2)
    return packmin.by_pixel(x, y, (2, 2), (0, 2), (0, 2), category=category, categories=2, **options)


def sorted_rows(dtype, seed=0):
    index, values = hard_rows(dtype, seed)
    return np.sort(index), values[np.argsort(index)]


def one_cell(xp, values, dtype):
    return packmin.by_index(xp.zeros(len(values), np.uint8), 1), xp.asarray(np.asarray(values, dtype))


@pytest.mark.parametrize(
    ("op", "dtype", "values", "options", "right"),
    [
        ("sum", "f4", [2**24, 1, 1, -(2**24)], {}, 2),
        ("sum", "f4", np.broadcast_to(1, 20_000_000), {}, 20_000_000),
        ("mean", "f2", [1] * 3000, {}, 1),
        ("sum", "f8", [math.inf, 10], {}, math.inf),
        ("sum", "f8", [1e308, 1e308, -1e308], {}, 1e308),
        ("sum", "f4", [1, 2**-24, 2**-100], {}, 1 + 2**-23),
        ("sum", "f8", [math.nan] * 2, {}, 0),
        ("mean", "f8", [math.nan] * 2, {}, math.nan),
        ("count", "f8", [math.nan] * 2, {}, 0),
        ("var", "f8", [0.7] * 10, {}, 0),
        ("var", "f8", [10**9 + 1, 10**9 + 2, 10**9 + 3], {"ddof": 1}, 1),
        ("sum", "i8", [2**63 - 1, 1, -1], {}, 2**63 - 1),
    ],
)
def test_sums_that_other_libraries_get_wrong(xp, op, dtype, values, options, right):
    groups, values = one_cell(xp, values, dtype)
    assert_array_equal(host(getattr(groups, op)(values, **options)), [right])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_every_kind_of_array_gets_exact_results_of_its_own_kind(kind, dtype):
    for seed in range(3):
        index, values = hard_rows(dtype, seed)
        groups, given = packmin.by_index(kind(index), 8), kind(values)
        for op in OPS:
            found = getattr(groups, op)(given)
            assert type(found) is type(given)
            assert_exact(host(found), expected(op, index, values, 8))
        assert type(groups.count()) is type(given)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_bfloat16_sums_to_bfloat16(device):
    import torch

    index, values = hard_rows(BFLOAT16)
    groups = packmin.by_index(torch.from_numpy(index).to(device), 8)
    tensor = torch.from_numpy(values.view("i2")).view(torch.bfloat16).to(device)
    for op in OPS[2:]:
        found = getattr(groups, op)(tensor)
        assert found.dtype == torch.bfloat16
        assert_exact(host(found.view(torch.int16)).view(BFLOAT16), expected(op, index, values, 8))
    assert_exact(host(groups.sum(tensor, dtype=torch.float64)), expected("sum", index, values, 8, "f8"))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_seeded_values_with_every_option(dtype):
    for seed in range(12):
        index, values = hard_rows(dtype, seed)
        options = {"nan": ("skip", "propagate")[seed % 2], "dtype": FLOATS[seed // 2 % 4]}
        for op in OPS[2:]:
            options |= {"ddof": seed % 4} if op == "var" else {}
            found = getattr(packmin.by_index(index, 8), op)(values, **options)
            assert_exact(found, expected(op, index, values, 8, **options))


@pytest.mark.parametrize("features", [None, 1, 3])
@pytest.mark.parametrize("source", SOURCES)
def test_every_source_serves_every_op(xp, source, features):
    index, values = sorted_rows("f4")
    values = values if features is None else np.stack([np.roll(values, k) for k in range(features)], 1)
    valid = np.arange(len(index)) % 5 > 0
    groups, shape = grouped(source, index, xp.asarray, valid=xp.asarray(valid)), (8, *values.shape[1:])
    for op in OPS:
        found = host(getattr(groups, op)(xp.asarray(values)))
        assert found.shape == {"pixel": (2, 4), "category": (2, 2, 2)}.get(source, (8,)) + shape[1:]
        assert_exact(found.reshape(shape), expected(op, index[valid], values[valid], 8))
    assert_array_equal(host(groups.count()).ravel(), np.bincount(index[valid], minlength=8))
    for op in ("min", "max", "first", "last"):
        wanted = packmin.scatter(index, values, 8, op, 2, valid=valid, fill=7)
        for found, right in zip(getattr(groups, op)(xp.asarray(values), 2, fill=7), wanted, strict=True):
            assert_exact(host(found).reshape(right.shape), right)


@pytest.mark.parametrize("features", [None, 1, 3])
@pytest.mark.parametrize("source", SOURCES)
def test_masked_values_are_left_out_even_where_nan_propagates(source, features):
    index, values = sorted_rows("f8")
    values = values if features is None else np.stack([np.roll(values, k) for k in range(features)], 1)
    values = np.ma.array(values, mask=np.random.default_rng(1).random(values.shape) < 0.3)
    asked = {op: (op, values, {"nan": "propagate"}) for op in OPS[2:]}
    found = grouped(source, index).agg(count=("count", values), top=("max", values), **asked)
    for op in ("count", *asked):
        right = expected(op, index, values, 8, nan="propagate")
        assert_exact(found[op].reshape(right.shape), right)
    assert_array_equal(found["top"][1].ravel(), packmin.scatter(index, values, 8, "max")[1].ravel())


def polars_series(array):
    import polars

    return polars.from_arrow(array, rechunk=False)


@pytest.mark.parametrize(
    "column", [lambda array: array, polars_series, pd.arrays.ArrowExtensionArray], ids=["arrow", "polars", "pandas"]
)
@pytest.mark.parametrize("source", ["index", "offsets"])
def test_columns_with_nulls_and_chunks(column, source):
    index, values = sorted_rows("f8", 3)
    missing = np.arange(len(index)) % 4 == 1

    def chunked(array, cuts, mask=None):
        whole = pa.array(array, mask=mask)
        return column(pa.chunked_array([whole[: cuts[0]], whole[cuts[0] : cuts[1]], whole[cuts[1] :]]))

    groups = grouped(source, index, lambda array: chunked(array, (2, 7)))
    for op in OPS:
        right = expected(op, index[~missing], values[~missing], 8)
        assert_exact(getattr(groups, op)(chunked(values, (5, 30), missing)), right)


def test_a_stream_is_read_once_for_all_its_uses():
    def stream(numbers):
        table = pa.table({"a": numbers})
        return pa.RecordBatchReader.from_batches(table.schema, table.to_batches())

    values = stream([1, 2, 4])
    found = packmin.by_index([0, 0, 1], 2).agg(total=("sum", values), top=("max", values))
    assert (found["total"].tolist(), found["top"][0].tolist()) == ([[3], [4]], [[2], [4]])


def test_ordered_categories_are_ranked_for_min_and_added_as_numbers():
    values = pd.Categorical([1, 5, 5], [5, 1], ordered=True)
    found = packmin.by_index([0, 0, 0], 1).agg(total=("sum", values), least=("min", values))
    assert (found["total"][0], found["least"][0][0]) == (11, 5)


def test_strided_arrays_and_bools_of_any_byte(xp):
    index, values = hard_rows("f4")
    groups = packmin.by_index(xp.asarray(np.repeat(index, 2))[::2], 8)
    assert_exact(host(groups.var(xp.asarray(values[::-1].copy())[::-1])), expected("var", index, values, 8))
    groups, bytes_ = one_cell(xp, [0, 1, 2, 255], "u1")
    assert_exact(host(groups.sum(bytes_.view(bool))), np.array([3]))
    assert_exact(host(groups.mean(bytes_.view(bool))), np.array([0.75]))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_are_exact(xp, dtype):
    random, info = np.random.default_rng(2), np.iinfo(dtype)
    index, values = random.integers(0, 7, 60), random.integers(info.min, info.max, 60, dtype, endpoint=True)
    groups = packmin.by_index(xp.asarray(index), 8)
    for op in OPS:
        options = {"dtype": "f8"} if op == "sum" and info.bits == 64 else {}
        assert_exact(
            host(getattr(groups, op)(xp.asarray(values), **options)), expected(op, index, values, 8, **options)
        )


@pytest.mark.parametrize(
    ("op", "values", "dtype"),
    [
        ("sum", np.array([2**63 - 1, 1]), None),
        ("sum", np.array([-(2**63), -1]), None),
        ("sum", np.array([2**64 - 1, 1], "u8"), None),
        ("sum", np.array([-1], "i1"), "u8"),
        ("sum", np.full(257, -128, "i1"), "i2"),
        ("sum", np.ones(256, bool), "u1"),
        ("count", np.ones(128), "i1"),
    ],
)
def test_an_integer_that_would_wrap_names_the_lowest_cell(xp, op, values, dtype):
    index = xp.asarray(np.repeat([5, 3], len(values)))
    with pytest.raises(OverflowError, match="first in cell 3;"):
        getattr(packmin.by_index(index, 6, out_of_range="skip"), op)(xp.asarray(np.tile(values, 2)), dtype=dtype)
    with pytest.raises(OverflowError, match="first in cell 0;"):
        getattr(packmin.by_index(index[: len(values)] * 0, 1, out_of_range="skip"), op)(xp.asarray(values), dtype=dtype)


def test_overflow_names_the_lowest_cell_of_any_reduction_however_the_rows_are_cut():
    high, low = [0, 0, 2**62, 2**62], [2**62, 2**62, 0, 0]
    for index in ([1, 1, 2, 2], pa.chunked_array([[1], [1, 2, 2]])):
        with pytest.raises(OverflowError, match="first in cell 1;"):
            packmin.by_index(index, 3).agg(a=("sum", high), b=("sum", low))


def test_times_average_and_durations_sum_too():
    groups, ticks = packmin.by_index([0, 0, 0, 1, 1], 3), np.array([2**62 + 1, 2**62 + 4, -(2**63), 3, 4])
    times, durations = ticks.view("M8[ns]"), np.where(ticks > 9, ticks - 2**62, ticks).view("m8[s]")
    assert_exact(groups.mean(times), np.array([2**62 + 2, 4, "NaT"], "M8[ns]"))
    assert_exact(groups.mean(times, nan="propagate", fill="2000"), np.array(["NaT", 4, "2000"], "M8[ns]"))
    assert_exact(groups.std(times), np.array([2, 0, "NaT"], "m8[ns]"))
    assert_exact(groups.var(times), np.array([2.25, 0.25, np.nan]))
    assert_exact(groups.sum(durations), np.array([5, 7, 0], "m8[s]"))
    assert_exact(groups.count(times), np.array([2, 2, 0]))
    with pytest.raises(TypeError, match="times have no sum"):
        groups.sum(times)
    with pytest.raises(TypeError, match=r"needs timedelta64\[s\] or a float"):
        groups.sum(durations, dtype="m8[ms]")
    with pytest.raises(OverflowError, match="first in cell 0"):
        groups.sum(ticks.view("m8[s]"))


def test_fill_goes_in_empty_cells_alone(xp):
    groups, values = packmin.by_index(xp.asarray([0, 0, 1, 2]), 4), xp.asarray([1.0, -1, np.nan, 5])
    assert host(groups.sum(values, fill=9)).tolist() == [0, 9, 5, 9]
    assert host(groups.mean(values, fill=0)).tolist() == [0, 0, 5, 0]
    assert host(groups.var(values, 1, fill=-1)).tolist() == [2, -1, -1, -1]
    assert_exact(host(groups.count(fill=7, dtype="u4")), np.array([2, 1, 1, 7], "u4"))


@pytest.mark.parametrize(
    "cut", [np.asarray, lambda index: pa.chunked_array([index[:9], index[9:]])], ids=["whole", "chunks"]
)
def test_agg_takes_any_number_of_reductions_of_columns_whose_nulls_differ(cut):
    index, values = hard_rows("f4")
    rows = np.arange(len(index))
    columns = [values, np.ma.array(values, mask=rows % 2), np.ma.array(rows, mask=rows % 3 == 0), rows * 0.5]
    asked = {f"{op} {k} {again}": (op, each) for again in range(3) for op in OPS for k, each in enumerate(columns)}
    found = packmin.by_index(cut(index), 8).agg(rows=("count", None), self=("last", columns[1], {"n": 2}), **asked)
    assert list(found) == ["rows", "self", *asked]
    assert_array_equal(found["rows"], np.bincount(index, minlength=8))
    assert_array_equal(found["self"][1], packmin.scatter(index, columns[1], 8, "last", 2)[1])
    for name, (op, column) in asked.items():
        assert_exact(found[name], expected(op, index, column, 8))
    assert packmin.by_index(index, 8).agg() == {}


def test_agg_mixes_selections_and_sums_and_counts_a_bad_row_once(xp):
    index, values = hard_rows("f4")
    given = xp.asarray(values)
    asked = {f"{op}{k}": (op, given) for op in ("mean", "min", "count") for k in range(7)}
    found = packmin.by_index(xp.asarray(index), 8).agg(**asked)
    assert_exact(host(found["mean6"]), expected("mean", index, values, 8))
    assert_array_equal(host(found["min6"][1]), packmin.scatter(index, values, 8)[1])
    assert_exact(host(found["count6"]), expected("count", index, values, 8))
    index[[4, 9]] = -1, 8
    with pytest.raises(IndexError, match="in 2 rows, first in row 4;"):
        packmin.by_index(xp.asarray(index), 8).agg(**asked)
    with pytest.raises(IndexError, match="in 1 row, first in row 9;"):
        packmin.by_index(xp.asarray(index), 8, out_of_range="skip_negative").sum(given)
    skipping = packmin.by_index(xp.asarray(index), 8, out_of_range="skip")
    assert_exact(host(skipping.sum(given)), expected("sum", index, values, 8))


def test_a_category_out_of_range_is_reported_under_masked_features():
    groups = packmin.by_pixel([0, 0], [0, 0], (1, 1), (0, 1), (0, 1), category=[0, 2], categories=2)
    with pytest.raises(IndexError, match="in 1 row, first in row 1;"):
        groups.sum(np.ma.array(np.ones((2, 2)), mask=np.eye(2)))


def test_by_pixel_takes_the_options_of_points(xp):
    x, y = xp.asarray(np.random.default_rng(3).random((2, 50)) + 0.1)
    rows = packmin.points(x, y, None, (3, 4), None, (1, 0.2), "first", 50, y_axis="log")[1]
    found = packmin.by_pixel(x, y, (3, 4), None, (1, 0.2), y_axis="log").count()
    assert_array_equal(host(found), (host(rows) >= 0).sum(-1))


def test_offsets_leave_out_the_rows_around_them(xp):
    groups = packmin.by_offsets(xp.asarray([1, 3, 3, 4], "u1"))
    assert host(groups.sum(xp.asarray([1, 2, 4, 8, 16]))).tolist() == [6, 0, 8]
    assert host(groups.count()).tolist() == [2, 0, 1]
    assert host(groups.last()[1]).tolist() == [2, -1, 3]
    assert packmin.by_offsets(xp.asarray([0])).mean(xp.ones(2)).shape == (0,)


def test_bad_offsets_are_refused(xp):
    for indptr, cause in (([0, 2, 1], "must not fall"), ([-1, 2], "negative"), ([-1], "negative"), ([], "is empty")):
        with pytest.raises(ValueError, match=f"indptr.*{cause}"):
            packmin.by_offsets(xp.asarray(indptr, "i4"))
    with pytest.raises(ValueError, match="indptr ends at 3, but there are only 2 rows"):
        packmin.by_offsets(xp.asarray([0, 3])).sum(xp.ones(2))
    with pytest.raises(ValueError, match=r"values has shape \(4,\), but must have shape \(3,\)"):
        packmin.by_offsets(xp.asarray([0, 3])).agg(a=("sum", xp.ones(3)), b=("sum", xp.ones(4)))
    with pytest.raises(TypeError, match="indptr has dtype float64"):
        packmin.by_offsets(xp.ones(2))
    with pytest.raises(ValueError, match="indptr has missing"):
        packmin.by_offsets(pa.array([0, None, 2]))


def test_no_rows_no_cells_and_no_features(xp):
    none = xp.empty(0, int)
    assert host(packmin.by_index(none, 2).sum(xp.empty((0, 2)), fill=1)).tolist() == [[1, 1]] * 2
    assert host(packmin.by_index(none, 2).any()).tolist() == [False] * 2
    assert packmin.by_index(none, 0).var(xp.empty(0)).shape == (0,)
    found = packmin.by_index(xp.zeros(3, int), 2).agg(a=("mean", xp.empty((3, 0))), b=("count", None))
    assert (found["a"].shape, host(found["b"]).tolist()) == ((2, 0), [3, 0])


@pytest.mark.parametrize(
    ("asked", "error", "message"),
    [
        (("median", [1.0]), ValueError, "op is 'median'"),
        (("sum", None), ValueError, "sum needs values"),
        (("sum", [1.0, 2.0]), ValueError, "values has shape (2,)"),
        (("sum", ["a"]), TypeError, "values has dtype"),
        (("sum", [1.0], {"n": 2}), ValueError, "n is for min"),
        (("sum", [1.0], {"ddof": 1}), ValueError, "ddof is for var"),
        (("var", [1.0], {"ddof": -1}), ValueError, "ddof is -1"),
        (("var", [1.0], {"ddof": 0.5}), TypeError, "ddof is 0.5"),
        (("sum", [1.0], {"dtype": int}), TypeError, "dtype is int64, but this result needs a float"),
        (("sum", [1], {"dtype": bool}), TypeError, "needs an integer or float"),
        (("sum", [1], {"dtype": complex}), TypeError, "dtype complex128"),
        (("sum", [1], {"fill": 0.5}), ValueError, "fill is 0.5"),
        (("min", [1], {"dtype": float}), ValueError, "dtype is for counts and sums"),
        (("count", [1.0], {"nan": "propagate"}), ValueError, "count has no NaN"),
        (("sum", [1.0], {"skipna": True}), TypeError, "total has the option 'skipna'"),
        (("sum", [1.0], 1), TypeError, "options of total"),
        ("sum", TypeError, "total must be (op, values)"),
    ],
)
def test_a_bad_reduction_is_refused_by_name(asked, error, message):
    with pytest.raises(error, match=re.escape(message)) as raised:
        packmin.by_index([0], 1).agg(good=("max", [2.0]), total=asked, also_good=("count", None))
    assert "total" in str(raised.value)
    assert "good" not in str(raised.value)


def test_agg_names_the_reduction_that_overflows_even_beside_rows_out_of_range(xp):
    high, low = xp.asarray([0, 0, 2**62, 2**62, 0]), xp.asarray([2**62, 2**62, 0, 0, 0])
    with pytest.raises(OverflowError, match=r"^low: .*first in cell 1;"):
        packmin.by_index(xp.asarray([1, 1, 2, 2, 9]), 3).agg(n=("count", None), high=("sum", high), low=("sum", low))


def test_a_list_of_integers_is_summed_as_integers_or_refused():
    groups = packmin.by_index([0, 0, 2], 3)
    assert isinstance(groups, packmin.Grouping)
    for values in ([2**63, -1, 1], [[2**63], [-1], [1]], [np.array([2**63]), np.array([-1]), np.array([1])]):
        with pytest.raises(ValueError, match=f"^values holds -1 and {2**63}, and no integer dtype"):
            groups.sum(values)
        with pytest.raises(ValueError, match=r"^total: values holds -1"):
            groups.agg(least=("min", [1, 2, 3]), total=("sum", values))
    assert_exact(groups.sum([np.uint64(2**53), np.int64(1), -1]), np.array([2**53 + 1, 0, -1]))
    assert_exact(groups.sum([2**63, 1, 1]), np.array([2**63 + 1, 0, 1], np.uint64))
    assert_exact(groups.sum([2**63, -1, 1.0]), np.array([2.0**63, 0, 1]))


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
@pytest.mark.parametrize("op", ["mean", "min"])
def test_times_are_refused_by_name_if_the_first_values_library_has_none(library, op):
    ones, times = pytest.importorskip(library).ones(3), np.array([1, 2, 3], "M8[s]")
    if library != "torch":
        ones = ones.to_device(pytest.importorskip("jax").devices("cpu")[0])
    with pytest.raises(TypeError, match=r"^when: the result has dtype datetime64\[s\], .* has no times"):
        packmin.by_index([0, 0, 2], 3).agg(total=("sum", ones), when=(op, times))


def test_too_many_rows_for_one_call_are_refused_in_pythons_terms():
    with pytest.raises(ValueError, match=f"^there are {2**40} rows, but one call"):
        packmin.by_offsets([0, 2**40]).count()


def test_scatter_only_selects():
    with pytest.raises(ValueError, match=r"op is 'sum', but must be one of 'min', 'max', 'first', 'last'$"):
        packmin.scatter([0], [1.0], 1, "sum")


@pytest.mark.parametrize("cells", [8, 2**17], ids=["in slices", "in passes"])
def test_many_rows_of_every_magnitude(xp, cells):
    index, values = hard_rows("f8")
    padded = np.ones(2**21 + 2**18)
    places = np.linspace(0, len(padded) - 1, len(values)).astype(int)
    padded[places], groups = values, np.full(len(padded), 7)
    groups[places] = index
    asked = dict.fromkeys(("sum", "var", "min"), xp.asarray(padded))  # beside a selection, sums go in slices sooner
    found = packmin.by_index(xp.asarray(groups), cells).agg(**{op: (op, given) for op, given in asked.items()})
    for op, ones in (("sum", len(padded) - len(values)), ("var", 0)):
        assert_exact(host(found[op])[:8], np.append(expected(op, index, values, 7), ones))


@pytest.mark.parametrize("cut", [False, True], ids=["at once", "in chunks"])
def test_the_extension_gives_a_selections_values_alone_if_asked(cut):
    def values_alone(op, values, n=None):
        with _native.working_on(None) as call:
            source = _native.by_index(call, [0, 0, 2], None, "raise", "auto")
            return _native.aggregate(call, source, 3, ((op, values, "skip", n, None, None, 0, True),))[0]

    values = pa.chunked_array([[2.0], [1.0, 3.0]]) if cut else np.array([2.0, 1.0, 3.0])
    np.testing.assert_array_equal(values_alone("min", values), [1, np.nan, 3])
    np.testing.assert_array_equal(values_alone("max", values, 2), [[2, 1], [np.nan, np.nan], [3, np.nan]])
    for others in (None, pd.Categorical([1, 2, 3], [3, 1, 2], ordered=True)):
        with pytest.raises(ValueError, match="only numbers can be had without rows"):
            values_alone("first" if others is None else "min", others)
