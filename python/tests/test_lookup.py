import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import packmin
from arrow_device import OnGpu
from kinds import host

NAMES = ["Oslo", "São Paulo, far too long to lie in a view", None, "", "Lima"]
ROWS = np.array([[4, -1, 1], [2, 3, 1]])


def polars_column(dtype):
    polars = pytest.importorskip("polars")
    return polars.Series(["unused", *NAMES], dtype=getattr(polars, dtype))[1:]


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.array(["unused", *NAMES])[1:],
        lambda: pa.array(NAMES, pa.large_string()),
        lambda: pa.array(["unused", *NAMES], pa.string_view())[1:],
        lambda: pa.chunked_array([NAMES[:2], [], NAMES[2:]], pa.string()),
        lambda: pa.array(NAMES).dictionary_encode(),
        lambda: pa.array(NAMES).dictionary_encode(null_encoding="encode"),
        lambda: polars_column("String"),
        lambda: polars_column("Categorical"),
        lambda: pd.Series(NAMES, index=[5, 4, 3, 2, 1], dtype="string[pyarrow]"),
        lambda: pd.Series(NAMES, dtype="string[python]"),
        lambda: pd.Series(NAMES, dtype="category"),
        lambda: np.ma.array(NAMES, object, mask=[0, 0, 1, 0, 0]),
        pytest.param(lambda: OnGpu(pa.array(["unused", *NAMES])[1:]), marks=pytest.mark.gpu),
    ],
)
def test_strings_with_nulls_are_looked_up(make):
    for fill in (None, "?"):
        found = packmin.lookup(ROWS, make(), fill)
        assert (found.dtype, found.tolist()) == (object, [["Lima", fill, NAMES[1]], [fill, "", NAMES[1]]])


def test_names_on_the_host_follow_rows_of_any_kind(kind):
    rows = packmin.points(*map(kind, ([0.5, 0.5, 2.5], [0.5] * 3, [1, 9, 4])), (1, 3), (0, 3), (0, 1), "max")[1]
    assert packmin.lookup(rows, ["Ur", "Uruk", "Kish"]).tolist() == [["Uruk", None, "Kish"]]


@pytest.mark.parametrize("dtype", ["U2", "S2", np.dtypes.StringDType()], ids=str)
def test_numpys_strings_keep_their_kind_and_grow_to_hold_the_fill(dtype):
    column, fill = np.array(["ab", "c"], dtype), b"nothing" if dtype == "S2" else "nothing"
    assert_array_equal(packmin.lookup([1, -1], column), np.array(["c", ""], dtype), strict=True)
    assert packmin.lookup([-1, 0], column, fill).tolist() == [fill, column[0]]
    with pytest.raises(ValueError, match="fill is 0"):
        packmin.lookup([-1], column, 0)


def test_objects_come_back_as_they_are():
    column = [{"a": 1}, "1", 1, None]
    found = packmin.lookup([0, 1, 2, -1], column, fill=[1, 2])
    assert (found.tolist(), found[0] is column[0]) == ([{"a": 1}, "1", 1, [1, 2]], True)
    polars = pytest.importorskip("polars")
    assert packmin.lookup([0], polars.Series(column, dtype=polars.Object))[0] is column[0]
    assert packmin.lookup([0], pa.array([b"\xff\0"])).tolist() == [b"\xff\0"]
    assert packmin.lookup(np.int64(1), column).tolist() == "1"
    assert packmin.lookup([-1], pa.array([], pa.string()).dictionary_encode()).tolist() == [None]
    with pytest.raises(IndexError, match="row 4 is outside the column, which has 4 rows"):
        packmin.lookup([4], column)


@pytest.mark.parametrize("rows", [[8, -1, 0], [8, -1, 0, 3, 4, 2]], ids=["chunk by chunk", "joined"])
def test_numbers_are_looked_up_across_chunks(rows):
    column = pa.chunked_array([range(10, 13), range(13, 14), range(14, 19)])
    assert packmin.lookup(rows, column, 9).tolist() == [row + 10 for row in rows]


def test_a_column_with_more_axes_gives_whole_rows(kind):
    column = np.arange(30, dtype=np.int16).reshape(5, 3, 2)
    found = packmin.lookup(kind(ROWS), kind(column), fill=-7)
    assert type(found) is type(kind(column))
    assert_array_equal(host(found), np.where(ROWS[..., None, None] < 0, -7, column[ROWS]), strict=True)
    assert packmin.lookup(kind(ROWS), kind(column[:, :0])).shape == (2, 3, 0, 2)


def test_rows_of_masked_elements_of_strings_and_of_frames_are_looked_up():
    masked = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]])
    assert packmin.lookup([0, -1, 1], masked, 9).tolist() == [[1, 9], [9, 9], [3, 4]]
    assert packmin.lookup([1, -1], [["a", "b"], ["c", "d"]]).tolist() == [["c", "d"], [None, None]]
    assert packmin.lookup([1], pa.table({"a": ["x", "y"], "b": ["z", None]})).tolist() == [["y", None]]
    chunks = pa.chunked_array([[[1, 2]], [[3, 4], None]], pa.list_(pa.int8(), 2))
    assert packmin.lookup([2, 1, 0], chunks, -1).tolist() == [[-1, -1], [3, 4], [1, 2]]
    with pytest.raises(ValueError, match="axis of rows"):
        packmin.lookup([0], np.array(1))


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (np.ma.array([(1, 2.0)], dtype="i4,f4", mask=[(0, 1)]), "column is a masked array of records"),
        ([1j, 2**53 + 1], "column holds 9007199254740993"),
        ([[1, 2], [3]], "column has rows of several shapes"),
    ],
)
def test_a_column_that_would_lose_something_is_refused(column, cause):
    with pytest.raises(ValueError, match=cause):
        packmin.lookup([0], column)
