import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import packmin

TOKYO = datetime.timezone(datetime.timedelta(hours=9))


def empty_results(fill, dtype):
    """From each function that takes a fill."""
    nothing = np.empty(0, dtype)
    yield lambda: packmin.scatter([], nothing, 1, fill=fill)[0][0]
    yield lambda: packmin.points([], [], nothing, (1, 1), fill=fill)[0][0, 0]
    yield lambda: packmin.Table(1, dtype).result(fill=fill)[0][0]
    yield lambda: packmin.lookup([-1], nothing, fill)[0]
    yield lambda: packmin.reduce(nothing, fill=fill)[0][()]
    yield lambda: packmin.scan(nothing, fill=fill, return_total=True)[2][0][()]


@pytest.mark.parametrize(
    ("fill", "dtype", "expected"),
    [
        (pd.NaT, "M8[ns]", "NaT"),
        (pd.NaT, "m8[s]", "NaT"),
        ("NaT", "m8[s]", "NaT"),
        (np.nan, "M8[s]", "NaT"),
        (pd.Timestamp(1), "M8[ns]", 1),
        (pd.Timedelta(1), "m8[ns]", 1),
        (pd.Timestamp("1970-01-01 09:00", tz=TOKYO), "M8[s]", 0),
        (datetime.datetime(1970, 1, 1, 9, tzinfo=TOKYO), "M8[D]", 0),
        (datetime.date(9999, 12, 31), "M8[us]", "9999-12-31"),
        ("9999-12-31T00:00:00.000000000", "M8[s]", "9999-12-31"),
        ("2000-01-01T00:00:00.000000001", "M8[ns]", "2000-01-01T00:00:00.000000001"),
        (datetime.timedelta(days=999_999_999), "m8[D]", 999_999_999),
        (np.timedelta64(2000, "ms"), "m8[s]", 2),
        (np.array(3, "m8[m]"), "m8[s]", 180),
        (5, "M8[s]", 5),
        (0, "m8[s]", 0),
        (2**64 - 1, "u8", 2**64 - 1),
        (-2.0, "i1", -2),
        (0.1, "f2", 0.1),
        (-0.0, "f4", -0.0),
        (1, "bool", True),
    ],
    ids=repr,
)
def test_a_fill_that_the_type_holds_is_exact(fill, dtype, expected):
    for result in empty_results(fill, dtype):
        assert result().tobytes() == np.array(expected, dtype).tobytes()


@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        ("9999-12-31", "M8[ns]"),
        (np.datetime64("9999-12-31"), "M8[ns]"),
        (datetime.datetime.max, "M8[ns]"),
        ("9999-12-31T00:00:00.000000001", "M8[ns]"),
        ("2000-01-01T00:00:00.5", "M8[s]"),
        (np.timedelta64(500, "ms"), "m8[s]"),
        (pd.Timedelta(1), "m8[us]"),
        (datetime.timedelta.max, "m8[us]"),
        (np.timedelta64(1, "M"), "m8[s]"),
        (np.timedelta64(1, "s"), "M8[s]"),
        (np.timedelta64(1, "ns"), "i8"),
        (np.float32(1.5), "m8[s]"),
        (np.uint64(2**63), "M8[s]"),
        (np.int64(-1), "u8"),
        (pd.NaT, "f8"),
        (pd.NA, "i8"),
        (np.ma.masked, "i8"),
        (np.complex64(1j), "f4"),
        (2, "bool"),
        (1e5, "f2"),
        ([1], "i8"),
    ],
    ids=repr,
)
def test_a_fill_that_the_type_cannot_hold_is_refused(fill, dtype):
    for result in empty_results(fill, dtype):
        with pytest.raises(ValueError, match="cannot hold"):
            result()


def test_a_fill_past_the_greatest_bfloat16_is_refused():
    with pytest.raises(ValueError, match="which bfloat16 cannot hold"):
        packmin.Table(1, "bfloat16").result(fill=3.4e38)


@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        (pa.scalar(2**60 + 1), np.int64(2**60 + 1)),
        (pa.scalar(2**60 + 1, pa.timestamp("ns", "Asia/Tokyo")), np.datetime64(2**60 + 1, "ns")),
        (pa.scalar(None, pa.int8()), np.int8(0)),
        (datetime.time(0, 1, 2), np.timedelta64(62, "s")),
    ],
    ids=str,
)
def test_a_fill_may_be_what_an_arrow_column_holds(fill, expected):
    assert {result() for result in empty_results(fill, expected.dtype)} == {expected}
