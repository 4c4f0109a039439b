import numpy as np
import pytest
from numpy.testing import assert_array_equal

import packmin
from kinds import host
from oracle import best_rows, pixels


@pytest.mark.parametrize("categories", [None, 3])
def test_points_match_a_sort(xp, categories):
    rng = np.random.default_rng(2)
    x, y = rng.integers(-5, 106, (2, 70001)) / 100
    x[::50] = np.nan
    y = y.astype(np.float32)
    values = rng.integers(0, 99, len(x)).astype(np.float32)
    category = rng.integers(0, categories or 1, len(x)).astype(np.int8)
    px, py = pixels(x, 0, 1, 10), pixels(y, 0.25, 0.75, 7)
    cells = np.where((px < 0) | (py < 0), -1, (py * 10 + px) * (categories or 1) + category)
    options = {"category": xp.asarray(category), "categories": categories} if categories else {}
    _, rows = packmin.points(*map(xp.asarray, (x, y, values)), (7, 10), (0, 1), (0.25, 0.75), "max", 2, **options)
    assert rows.shape == ((7, 10, 3, 2) if categories else (7, 10, 2))
    assert_array_equal(host(rows).reshape(-1, 2), best_rows(cells, values, 70 * (categories or 1), "max", 2))


def test_a_missing_range_is_the_datas_own_and_axes_may_be_log(xp):
    x = xp.array([1, 10, 100, 1000])
    assert packmin.points(x, x * 0, None, (1, 3), op="last", x_axis="log")[1].tolist() == [[0, 1, 3]]


@pytest.mark.parametrize(
    ("column", "expected"),
    [([3, np.nan, -2], (-2, 3)), ([4, 4], (3, 5)), ([], (-1, 1)), ([np.nan], (-1, 1)), ([0, np.inf], (-1, 1))],
)
def test_data_range_is_datashaders(xp, column, expected):
    assert packmin.data_range(xp.array(column)) == expected


def test_times_are_coordinates_in_their_own_unit():
    assert packmin.data_range(np.array([5, "NaT", 9], "timedelta64[s]")) == (5, 9)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x_range": (1, 1)}, ValueError, r"the x range is \(1, 1\)"),
        ({"y_range": (0, np.inf)}, ValueError, "finite"),
        ({"x_range": 3}, TypeError, "x_range is 3"),
        ({"y_axis": "log"}, ValueError, "positive on a log axis"),
        ({"x_axis": "sqrt"}, ValueError, "x_axis is 'sqrt'"),
        ({"y": [0]}, ValueError, "y has shape"),
        ({"shape": 4}, ValueError, "height, width"),
        ({"category": [0, 1]}, ValueError, "given together"),
        ({"category": [0, 2], "categories": 2}, IndexError, "first in row 1"),
    ],
)
def test_a_bad_argument_is_named(change, error, message):
    with pytest.raises(error, match=message):
        packmin.points(**{"x": [0, 1], "y": [0, 1], "values": [1, 2], "shape": (2, 2)} | change)
