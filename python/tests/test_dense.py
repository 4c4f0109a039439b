from itertools import pairwise

import numpy as np
import pytest

import packmin
from kinds import host

assert_equal = np.testing.assert_array_equal


def tied(shape, dtype):
    random = np.random.default_rng(1)
    matrix = random.integers(0, 5, shape).astype(dtype)
    if matrix.dtype.kind in "fm":
        matrix[random.random(shape) < 0.3] = np.array("nan", dtype)
    return matrix


def best_columns(row, op, n, begin=0):
    numbers = [(int(value) * (1 if op == "min" else -1), i) for i, value in enumerate(row, begin) if value == value]
    return ([i for _, i in sorted(numbers)] + [-1] * n)[:n]


@pytest.mark.parametrize("op", ["min", "max"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8", "?"])
@pytest.mark.parametrize("width", [0, 1, 33, 2500])
def test_reduce_matches_a_sort_over_batches_and_a_range(xp, op, dtype, width):
    matrix = tied((2, 3, width), dtype)
    begin, end = width // 3, width - width // 5
    values, columns = map(host, packmin.reduce(xp.asarray(matrix), op, 4, (begin, end)))
    assert columns.tolist() == [[best_columns(row[begin:end], op, 4, begin) for row in rows] for rows in matrix]
    assert values.dtype == matrix.dtype
    assert_equal(values[columns >= 0], matrix[(*np.nonzero(columns >= 0)[:2], columns[columns >= 0])])
    whole = host(packmin.reduce(xp.asarray(matrix), op)[1])
    assert whole.tolist() == [[best_columns(row, op, 1)[0] for row in rows] for rows in matrix]


@pytest.mark.parametrize("op", ["min", "max"])
def test_a_scan_is_the_best_of_each_prefix(xp, op):
    matrix = tied((3, 70), "f4")
    values, columns = map(host, packmin.scan(xp.asarray(matrix), op))
    assert columns.tolist() == [[best_columns(row[: i + 1], op, 1)[0] for i in range(70)] for row in matrix]
    assert_equal(values, (np.fmin if op == "min" else np.fmax).accumulate(matrix, axis=1))


@pytest.mark.parametrize(("op", "dtype"), [("min", "f8"), ("max", "i2"), ("sum", "i1"), ("prod", "u4"), ("sum", "f2")])
def test_parts_join_into_the_whole_scan(xp, op, dtype):
    matrix = xp.asarray(tied((2, 2, 3000), dtype))
    whole = packmin.scan(matrix, op)
    total = None
    for begin, end in pairwise([0, 0, 1, 700, 700, 3000]):
        *part, total = packmin.scan(matrix[..., begin:end], op, carry=total, first_column=begin, return_total=True)
        for found, expected in zip(part, whole, strict=True):
            assert found is expected is None or host(found).tobytes() == host(expected[..., begin:end]).tobytes()
    assert_equal(host(total[0]), host(packmin.reduce(matrix, op)[0]))


@pytest.mark.parametrize(("dtype", "summed"), [("f2", "f4"), ("f8", "f8"), ("i1", "i8"), ("u2", "u8"), ("?", "u8")])
def test_sums_and_products_skip_nan_and_have_no_columns(xp, dtype, summed):
    matrix = tied((4, 9), dtype)
    for op, running in [("sum", np.nancumsum), ("prod", np.nancumprod)]:
        values, columns = packmin.scan(xp.asarray(matrix), op)
        assert columns is None
        assert_equal(host(values), running(matrix.astype(summed), axis=1), strict=True)


def test_any_librarys_array_comes_back_as_its_own_kind(kind):
    matrix = kind(np.array([[3, 1, 2], [5, 5, 4]], "f4"))
    for function, expected in [(packmin.reduce, [1, 2]), (packmin.scan, [[0, 1, 1], [0, 0, 2]])]:
        columns = function(matrix)[1]
        assert type(columns) is type(matrix)
        assert host(columns).tolist() == expected


def test_nan_policies_fill_times_masks_and_a_single_row():
    assert packmin.reduce([1, np.nan, 3], "max") == (3, 2)
    assert packmin.reduce([1, np.nan, 3], "max", nan="propagate")[1] == 1
    assert packmin.reduce([1, 2], columns=(1, 1), fill=7) == (7, -1)
    assert packmin.scan([np.nan, 2.0], fill=-1)[0].tolist() == [-1, 2]
    assert packmin.reduce(np.array([4, "NaT", 3], "m8[s]"), "sum")[0] == np.timedelta64(7, "s")
    assert packmin.reduce(np.ma.array([2.0, 1.0], mask=[0, 1])) == (2, 0)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: packmin.reduce(np.zeros(3), "first"), ValueError, "op is 'first'"),
        (lambda: packmin.reduce(np.zeros(())), ValueError, "no axes"),
        (lambda: packmin.reduce(np.zeros(3), n=257), ValueError, "n is 257"),
        (lambda: packmin.reduce(np.zeros(3), "sum", n=2), ValueError, "n is 2"),
        (lambda: packmin.reduce(np.zeros(3), columns=(1, 4)), ValueError, "range"),
        (lambda: packmin.reduce(np.zeros(3), columns=(-1, 2)), ValueError, "columns"),
        (lambda: packmin.reduce(np.zeros(3), columns=2), TypeError, "pair"),
        (lambda: packmin.reduce(np.zeros(3), "sum", fill=1), ValueError, "fill"),
        (lambda: packmin.reduce(np.zeros(3, "M8[s]"), "sum"), TypeError, "dates"),
        (lambda: packmin.scan(np.zeros((2, 3)), carry=(np.zeros(2), None)), TypeError, "pair"),
        (lambda: packmin.scan(np.zeros((2, 3)), "sum", carry=(np.zeros(3), None)), ValueError, "shape"),
        (lambda: packmin.scan(np.zeros((2, 3)), "sum", carry=(np.zeros(2, "f4"), None)), TypeError, "float32"),
    ],
)
def test_a_bad_argument_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize("dtype", ["f2", "bfloat16", "f4", "f8", "m8[s]"])
@pytest.mark.parametrize("op", ["min", "max", "sum"])
def test_nulls_are_skipped_while_nan_propagates(dtype, op):
    rng = np.random.default_rng(3)
    if dtype == "m8[s]":
        choices = np.array([-(2**63), 1 - 2**63, 2**63 - 1, 0, 1, -3, 5]).view(dtype)
        choices = np.delete(choices, [1, 2]) if op == "sum" else choices  # a sum could wrap to NaT
    else:
        dtype = pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
        choices = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -3], dtype)
    for _ in range(60):
        row, mask = rng.choice(choices, 5), rng.random(5) < 0.5
        masked, kept = np.ma.array(row, mask=mask), np.append(np.flatnonzero(~mask), -1)
        values, columns = packmin.reduce(row[~mask], op, nan="propagate")
        carry = packmin.scan(masked[:2], op, nan="propagate", return_total=True)[2]
        in_parts = packmin.scan(masked[2:], op, nan="propagate", carry=carry, first_column=2, return_total=True)[2]
        for found in (packmin.reduce(masked, op, nan="propagate"), in_parts):
            assert (found[0].dtype, found[0].tobytes()) == (values.dtype, values.tobytes())
            assert found[1] == (None if op == "sum" else kept[columns])
