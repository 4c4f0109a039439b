"""Ranges, through each of the three ways to put points on a canvas."""

import datetime as dt
import sys
from decimal import Decimal
from fractions import Fraction

import datashader as ds
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from datashader.core import Canvas as TheirCanvas
from numpy.testing import assert_array_equal

import packmin
from frames import CANVAS, B, OwnMean, assert_same, everything, frame
from kinds import host
from packmin.datashader import Canvas


def with_points(x, pixels, ends, scale):
    return packmin.points(x, np.zeros(len(x)), None, (1, pixels), ends, (-1, 1), "last", x_axis=scale)[1][0]


def with_a_table(x, pixels, ends, scale):
    """Along y, where the others go along x."""
    table = packmin.Table((pixels, 1), None, "last")
    table.add_points(np.zeros(len(x)), x, None, (-1, 1), ends or packmin.data_range(x), y_axis=scale)
    return table.result()[1][:, 0]


def with_a_canvas(x, pixels, ends, scale):
    canvas = Canvas(pixels, 1, ends, (-1, 1), scale, strict=True)
    return canvas.points({"x": x, "y": np.zeros(len(x))}, "x", "y", ds.where(ds.last())).data[0]


@pytest.fixture(params=[with_points, with_a_table, with_a_canvas])
def last_rows(request):
    """The last row in each pixel of one axis."""
    return lambda x, pixels, ends=None, scale="linear": request.param(x, pixels, ends, scale).tolist()


@pytest.mark.parametrize(
    "x",
    [[1.7e18], [-1e300], [2.0**41 + 0.5], np.float32([1e30]), [B, B + 1], [B // 1000], np.array([B], "M8[ns]"), [7]],
    ids=str,
)
@pytest.mark.parametrize("pixels", [3, 601, 4097])
def test_one_value_lands_in_the_middle_pixel(last_rows, x, pixels):
    assert last_rows(x, pixels).index(len(x) - 1) == pixels // 2


def test_one_value_keeps_datashaders_range_where_that_is_wide_enough(xp):
    assert packmin.data_range(xp.array([1.7e12])) == (1.7e12 - 1, 1.7e12 + 1)
    assert packmin.data_range(xp.array([2.0**60])) == (2**60 - 2**35, 2**60 + 2**35)
    assert packmin.data_range(xp.array([sys.float_info.max]))[1] == sys.float_info.max


@pytest.mark.parametrize("way", [with_points, with_a_canvas])
@pytest.mark.parametrize("value", [1e-300, 0.5, 1, 1.7e18])
def test_one_value_lands_in_the_middle_of_a_log_axis(way, value):
    assert way([value], 601, None, "log").argmax() == 300


DAYS = ["2024-01-01", "2024-01-04", "2024-01-05", "2024-01-06"]
TIMES = {
    "Timestamp": pd.Timestamp,
    "Timestamp in ns": lambda day: pd.Timestamp(day).as_unit("ns"),
    "datetime": dt.datetime.fromisoformat,
    "date": dt.date.fromisoformat,
    "NumPy's in ns": lambda day: np.datetime64(day, "ns"),
    "NumPy's in hours": lambda day: np.datetime64(day, "h"),
    "an array of no axes": lambda day: np.array(day, "M8[ms]"),
    "Arrow's": lambda day: pa.scalar(np.datetime64(day, "ns")),
}


@pytest.mark.parametrize("make", TIMES.values(), ids=TIMES)
@pytest.mark.parametrize("unit", ["D", "6h", "s", "us", "ns"])
def test_times_in_any_form_and_unit_are_a_range(last_rows, make, unit):
    x, ends = np.array(DAYS, f"M8[{unit}]"), (make(DAYS[0]), make(DAYS[2]))
    assert last_rows(x[:2], 2, ends) == [0, 1]
    assert last_rows(x, 2, ends) == [0, 2]


@pytest.mark.parametrize(
    ("x", "ends"),
    [
        (np.array([1, 2, 3, 4], "m8[s]"), (dt.timedelta(seconds=1.5), pd.Timedelta("3500ms"))),
        (np.array([1, 2, 3, 4], "m8[ns]"), (pd.Timedelta(2), np.timedelta64(3500, "ps"))),
        (np.array([1, 2, 3, 4], "m8[ms]"), (1.5, np.timedelta64(3500, "us"))),
        (np.array([1, 2, 3, 4], "M8[s]"), (2, 3)),
        (np.array(["2023", "2024", "2025", "2026"], "M8[ns]"), (np.datetime64("2024"), np.datetime64("2025-02"))),
        (np.array(["2023", "2024", "2025", "2026"], "M8[ns]"), (dt.date(2023, 6, 1), dt.date(2025, 6, 1))),
        (np.array(["0001", "2024", "9000", "9999"], "M8[s]"), (dt.date(2, 1, 1), dt.date(9001, 1, 1))),
        ([1, 2, 3, 4], (Decimal("1.5"), Fraction(7, 2))),
        ([1, 2, 3, 4], (pa.scalar(2), np.uint8(3))),
        (np.int8([-128, -100, 100, 127]), (np.int8(-120), np.int8(120))),
    ],
    ids=str,
)
def test_the_ends_are_read_exactly_and_numbers_count_the_columns_unit(last_rows, x, ends):
    assert last_rows(x, 2, ends) == [1, 2]


@pytest.mark.parametrize("way", [with_points, with_a_table])
def test_a_column_of_months_takes_the_starts_of_months(way):
    x = np.array(["2023-12", "2024-01", "2024-12", "2025-02"], "M8[M]")
    assert way(x, 2, (dt.date(2024, 1, 1), np.datetime64("2025")), "linear").tolist() == [1, 2]
    with pytest.raises(ValueError, match="not the start of a month"):
        way(x, 2, (dt.date(2024, 1, 2), np.datetime64("2025")), "linear")


IN_TOKYO = pd.Series(pd.date_range("2024-01-01 08:00", periods=4, freq="h", tz="Asia/Tokyo"))


@pytest.mark.parametrize(
    "ends",
    [
        (IN_TOKYO[1], IN_TOKYO[2]),
        (pd.Timestamp("2023-12-31 19:00", tz="America/New_York"), np.datetime64("2024-01-01T01")),
        (IN_TOKYO[1].to_pydatetime(), dt.datetime(2024, 1, 1, 1, tzinfo=dt.timezone.utc)),
    ],
)
def test_times_with_zones_meet_as_instants(last_rows, ends):
    assert last_rows(IN_TOKYO, 2, ends) == [1, 2]


@pytest.mark.parametrize(
    ("x", "ends", "error", "message"),
    [
        (IN_TOKYO, (pd.Timestamp(DAYS[0]), pd.Timestamp(DAYS[1])), TypeError, "only the column has a time zone"),
        (np.array(DAYS, "M8[s]"), (IN_TOKYO[0], IN_TOKYO[1]), TypeError, "the column has no time zone"),
        (np.array(DAYS, "M8[s]"), (pd.Timedelta(0), pd.Timedelta(1)), TypeError, "the column has dtype datetime64"),
        (np.array(DAYS, "M8[s]"), (pd.Timestamp(0), pd.NaT), ValueError, "NaT is no end"),
        (np.array([1], "m8[s]"), (0, np.timedelta64(1, "M")), TypeError, "no fixed number"),
        (np.array([1], "m8[s]"), (0, dt.timedelta.max), ValueError, "too large"),
        ([1.0], (pd.Timestamp(0), pd.Timestamp(1)), TypeError, "neither a number nor a value of the column's dtype"),
        ([1.0], (0, 10**400), ValueError, "too large"),
        ([1.0], (0, 1, 2), TypeError, "must be two numbers"),
    ],
)
def test_a_range_in_other_terms_than_the_columns_is_refused(last_rows, x, ends, error, message):
    with pytest.raises(error, match=f"[xy]_range is .*{message}"):
        last_rows(x, 2, ends)


@pytest.mark.parametrize("ends", [(-1e308, 1e308), (1e308, -1e308), None])
def test_a_range_whose_width_overflows_is_refused(last_rows, ends):
    with pytest.raises(ValueError, match=r"range.*1e\+308"):
        last_rows([-1e308, 1e308], 2, ends)


@pytest.mark.parametrize(
    ("x", "ends", "scale"),
    [
        ([0, 1, 2, 3, 4, 5], (0, 4), "linear"),
        ([1, 10, 100, 1000, 10**4, 10**5], (1, 10**4), "log"),
        (np.arange(6).astype("M8[s]"), (pd.Timestamp(0), pd.Timestamp(4, unit="s")), "linear"),
    ],
)
def test_a_falling_range_gives_the_rising_ranges_pixels_flipped(last_rows, x, ends, scale):
    assert last_rows(x, 4, ends[::-1], scale) == [4, 2, 1, 0]


def test_a_falling_range_is_flipped_on_either_device(xp):
    x = xp.array([0.5, 0.5, 1.5])
    assert host(packmin.points(x, x, x, (2, 2), (0, 2), (2, 0))[1]).tolist() == [[-1, 2], [0, -1]]


@pytest.mark.parametrize("axes", ["x", "y", "xy"])
@pytest.mark.parametrize(
    "agg",
    [everything(), OwnMean("other"), ds.summary(a=ds.by("kind", OwnMean("other")))],
    ids=["Packmin's", "Datashader's", "Datashader's summary"],
)
def test_a_falling_range_flips_a_canvas_with_its_coordinates(axes, agg):
    falling = {f"{axis}_range": CANVAS[f"{axis}_range"][::-1] for axis in axes}
    expected = Canvas(**CANVAS).points(frame(), "x", "y", agg).isel(dict.fromkeys(axes, slice(None, None, -1)))
    for part in (expected, *getattr(expected, "data_vars", {}).values()):
        part.attrs.update(falling)
    assert_same(Canvas(**CANVAS | falling).points(frame(), "x", "y", agg), expected)


def test_integer_ends_give_datashaders_centres():
    source, size = pd.DataFrame({"x": [B + 5000], "y": 0}), (7, 1, (B + 100, B + 10**6 + 1), (-1, 1))
    assert_same(Canvas(*size, strict=True).points(source, "x", "y"), TheirCanvas(*size).points(source, "x", "y"))


def test_a_time_axis_has_times_for_centres_and_shades():
    source = {"x": np.array(DAYS[:2], "M8[D]"), "y": IN_TOKYO[:2]}
    result = Canvas(2, 1, strict=True).points(source, "x", "y")
    assert_array_equal(result.x, np.array(["2024-01-01T18", "2024-01-03T06"], "M8[ns]"))
    assert [str(time) for time in result.indexes["y"]] == ["2024-01-01 08:30:00+09:00"]
    assert_same(Canvas(2, 1, result.x_range, result.y_range).points(source, "x", "y"), result)
    assert ds.tf.shade(result).data.all()

    durations = {"x": np.array([1, 10**4], "m8[ms]"), "y": [0, 0]}
    result = Canvas(2, 1, x_axis_type="log", strict=True).points(durations, "x", "y")
    assert_array_equal(result.x, np.array([10, 1000], "m8[ms]"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("rows", [4, 100, 2**16 + 7])
def test_a_signalling_nan_hides_no_other_value(dtype, rows):
    x = np.full(rows, 5, dtype)
    x[[0, 1, -2]] = 1, 9, np.inf
    x.view(f"u{x.itemsize}")[-2] += 1
    assert packmin.data_range(x) == (1, 9)
    x[-1] = 11
    assert packmin.data_range(x) == (1, 11)


@pytest.mark.parametrize(
    "encoded",
    [
        lambda times: times.astype("category"),
        lambda times: pa.array(times).dictionary_encode(),
        lambda times: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(times).dictionary_encode())),
        lambda times: pc.run_end_encode(pa.array(times)),
    ],
    ids=["categorical", "dictionary", "pandas on Arrow", "runs"],
)
def test_encoded_times_keep_their_zone(last_rows, encoded):
    days = pd.date_range("2024-01-01", periods=5, tz="Asia/Tokyo")
    x = encoded(pd.Series(days[[0, 3]]))
    assert last_rows(x, 2, (days[0], days[4])) == [0, 1]
    with pytest.raises(TypeError, match="only the column has a time zone"):
        last_rows(x, 2, tuple(days[[0, 4]].tz_localize(None)))


def test_times_of_day_take_a_range_in_their_own_terms(last_rows):
    x = pa.array([dt.time(1), dt.time(20), dt.time(23, 0, 0, 1)])
    assert last_rows(x, 2, (dt.time(0), pa.scalar(dt.time(23)))) == [0, 1]


def test_text_is_no_range_for_times(last_rows):
    with pytest.raises(TypeError, match=r"_range is .* text"):
        last_rows(np.array(["2024-06"], "M8[s]"), 2, ("2024", "2025"))
