import numpy as np
import pytest
from numpy.testing import assert_array_equal

import packmin
from kinds import host
from oracle import best_rows, values_at

DTYPES = ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


@pytest.mark.parametrize("op", ["min", "max", "first", "last"])
def test_every_dtype_matches_a_sort_and_keeps_its_kind(xp, op):
    rng = np.random.default_rng(1)
    for dtype, strategy in zip(DTYPES, ["auto", "cas", "lock"] * 4, strict=True):
        index = rng.integers(0, 37, 301)
        values = rng.integers(-3, 4, 301).astype(dtype)
        if values.dtype.kind == "f":
            values[::7] = np.nan
        expected = best_rows(index, values, 40, op, 3)
        best, rows = packmin.scatter(xp.asarray(index), xp.asarray(values), 40, op, 3, strategy=strategy)
        assert isinstance(best, xp.ndarray)
        assert_array_equal(host(rows), expected, strict=True)
        assert_array_equal(host(best), values_at(values, expected), strict=True)


def test_no_n_gives_no_last_axis(xp):
    best, rows = packmin.scatter(xp.array([0, 2, 0]), xp.array([3.0, 5.0, 1.0]), 3, fill=-1)
    assert (best.tolist(), rows.tolist()) == ([1, -1, 5], [2, -1, 1])


def test_each_feature_has_its_own_winner(xp):
    best, rows = packmin.scatter(xp.array([1, 1]), xp.array([[1, 9, 5], [2, 8, 5]]), 2, "max")
    assert (best.tolist(), rows.tolist()) == ([[0, 0, 0], [2, 9, 5]], [[-1, -1, -1], [1, 0, 0]])


def test_first_and_last_need_no_values(xp):
    best, rows = packmin.scatter(xp.array([0, 1, 0]), None, 2, "last")
    assert (best, rows.tolist()) == (None, [2, 1])


def test_masked_rows_are_ignored_and_the_others_keep_their_numbers(xp):
    valid = xp.array([False, False, True])
    assert packmin.scatter(xp.array([0, 99, 0]), xp.array([1, 2, 3]), 1, valid=valid)[1].tolist() == [2]


def test_a_propagated_nan_wins(xp):
    best, rows = packmin.scatter(xp.zeros(3, int), xp.array([1, np.nan, 3]), 1, "max", nan="propagate")
    assert np.isnan(host(best)[0])
    assert rows.tolist() == [1]


def test_times_keep_their_unit_and_skip_nat():
    times = np.array(["NaT", "2021-03-04", "2020-01-02"], "datetime64[s]")
    best, rows = packmin.scatter([0, 0, 0], times, 2)
    assert_array_equal(best, times[[2, 0]], strict=True)
    assert rows.tolist() == [2, -1]


def test_nothing_succeeds(xp):
    none = xp.empty(0, int)
    assert packmin.scatter(none, xp.empty(0), 4)[1].tolist() == [-1] * 4
    assert packmin.scatter(none, xp.empty(0), 0, n=2)[1].shape == (0, 2)
    assert packmin.scatter(xp.array([0]), xp.empty((1, 0)), 3)[1].shape == (3, 0)


def test_strided_arrays_and_offset_slices_work(xp):
    values = xp.array([9, 0, 4, 0, 6, 0], np.float32)[::2]
    assert packmin.scatter(xp.zeros(4, np.int16)[1:], values, 1)[1].tolist() == [1]


def test_lists_and_read_only_swapped_and_unaligned_arrays_work():
    swapped = np.array([256, 1], ">i4")
    unaligned = np.frombuffer(b"\0" + np.array([2.0, 1.0]).tobytes(), np.float64, offset=1)
    for values in ([2, 1], swapped, unaligned):
        assert packmin.scatter([0, 0], values, 1)[1].tolist() == [1]
    assert packmin.scatter([], [], 1)[1].tolist() == [-1]


def test_an_index_out_of_range_is_named_or_skipped(xp):
    index, values = xp.array([0, -1, 5, 0]), xp.array([4, 1, 1, 3])
    with pytest.raises(IndexError, match="2 rows, first in row 1"):
        packmin.scatter(index, values, 2)
    with pytest.raises(IndexError, match="1 row, first in row 2"):
        packmin.scatter(index, values, 2, out_of_range="skip_negative")
    assert packmin.scatter(index, values, 2, out_of_range="skip")[1].tolist() == [3, -1]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"op": "sum"}, ValueError, "op is 'sum'"),
        ({"n": 0}, ValueError, "n is 0"),
        ({"n": 257}, ValueError, "n is 257"),
        ({"n": 2**32 + 1}, ValueError, "n is 4294967297"),
        ({"size": -1}, ValueError, "size is -1"),
        ({"size": 2.0}, TypeError, "size is 2.0"),
        ({"size": 2**62}, ValueError, "overflows"),
        ({"index": [0.0, 1.0]}, TypeError, "index has dtype float64"),
        ({"index": [True, False]}, TypeError, "index has dtype bool"),
        ({"index": [[0, 1]]}, ValueError, "index has shape"),
        ({"values": [1, 2, 3]}, ValueError, "values has shape"),
        ({"values": np.ones((2, 2, 2))}, ValueError, "values has shape"),
        ({"values": ["a", "b"]}, TypeError, "values has dtype"),
        ({"values": [1j, 2j]}, TypeError, "values has dtype complex"),
        ({"values": None}, ValueError, "min and max need values"),
        ({"valid": [1, 0]}, TypeError, "valid has dtype"),
        ({"valid": [True]}, ValueError, "valid has shape"),
        ({"fill": np.nan}, ValueError, "fill is nan"),
        ({"fill": 0.5}, ValueError, "fill is 0.5"),
        ({"fill": 2**70}, ValueError, "cannot hold"),
        ({"op": "last", "nan": "propagate"}, ValueError, "cannot propagate"),
        ({"strategy": "fast"}, ValueError, "strategy is 'fast'"),
        ({"out_of_range": "wrap"}, ValueError, "out_of_range is 'wrap'"),
    ],
)
def test_a_bad_argument_is_named(change, error, message):
    with pytest.raises(error, match=message):
        packmin.scatter(**{"index": [0, 1], "values": [1, 2], "size": 2} | change)


def test_lookup_follows_the_winning_rows(xp):
    _, rows = packmin.scatter(xp.array([0, 0]), xp.array([1, 2]), 2, "max")
    assert packmin.lookup(rows, xp.array([10, 20]), fill=-5).tolist() == [20, -5]
    assert_array_equal(host(packmin.lookup(rows[:, None], xp.array([1.0, 2.5]))), [[2.5], [np.nan]])
    with pytest.raises(IndexError, match="row 1 is outside the column"):
        packmin.lookup(rows, xp.array([10]))
