"""Tables of counts and sums: batches, merges, digits, files and all-reduces."""

import copy
import hashlib
import json
import pickle
import struct
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import packmin
from exact import OPS, assert_exact, expected, hard_rows
from kinds import host
from packmin._table import add_to_tables

DATA = Path(__file__).with_name("data")
LARGE = 2**16  # cells: too many for a table of floats to start with every digit


def saved(table):
    return table.__getstate__()["saved"]


def planes(table):
    return table._state.words.shape[0]


def filled(cells, op, index, values, device="cpu", **options):
    table = packmin.Table(cells, values.dtype, op, device=device, **options)
    table.add(index, values)
    return table


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(("cells", "dtype"), [(8, "f8"), (2**13, "f8"), (LARGE, "f4")])
def test_any_order_batches_and_merges_give_the_same_result_and_bytes(xp, device, cells, dtype, op):
    index, values = hard_rows(dtype)
    table, other = (packmin.Table(cells, dtype, op, device=device) for _ in range(2))
    for k, rows in enumerate(np.array_split(np.argsort(abs(values)), 4)):
        (other if k % 3 == 0 else table).add(xp.asarray(index[rows]), xp.asarray(values[rows]))
    table.merge(other)
    assert_exact(host(table.result())[:8], expected(op, index, values, 8))
    assert table.next_row == len(index)
    assert saved(table) == saved(filled(cells, op, index, values)) == saved(table.to("cpu").to(device))
    restored = pickle.loads(pickle.dumps(table))
    assert (restored.device, saved(restored)) == (table.device, saved(table))
    restored.add(xp.asarray(index), xp.asarray(values))
    assert_exact(host(restored.result())[:8], expected(op, np.tile(index, 2), np.tile(values, 2), 8))


def test_results_are_of_the_last_batchs_kind_and_take_options(kind):
    index, values = hard_rows("f4", 1)
    values, given = np.stack([values, values[::-1]], 1), kind(index)
    device = "cuda" if packmin._native.working_on(None, given).gpu >= 0 else "cpu"
    table = packmin.Table((8, 2), "f4", "std", device=device, nan="propagate")
    table.add(given, kind(values))
    found = table.result(dtype="f8", ddof=1)
    assert type(found) is type(given)
    assert_exact(host(found), expected("std", index, values, 8, "f8", 1, "propagate"))
    assert host(table.result(fill=3))[7].tolist() == [3, 3]


def test_values_that_need_no_digit_give_a_table_none(xp, device):
    index, tiny, nothing = xp.asarray([0, 1]), xp.asarray([1e-200, 1e-200]), xp.asarray([0.0, np.nan])
    plain, table = (packmin.Table(LARGE, "f8", "sum", device=device) for _ in range(2))
    plain.add(index, tiny)
    for values in (nothing, tiny, nothing):
        table.add(index, values)
    assert table._state.digits == plain._state.digits
    assert host(table.result())[:2].tolist() == [1e-200, 1e-200]


def test_a_batch_that_needs_more_digits_is_applied_once_and_its_rows_out_of_range_reported_once(xp, device):
    total, count, top = (packmin.Table(LARGE, "f8", op, device=device) for op in ("sum", "count", "max"))
    groups = packmin.by_index(xp.asarray([0, LARGE, 1]), LARGE)
    for batch in ([1.0, 1.0, 2.0], [2.0**200, 2.0**900, 0.5]):
        before = planes(total)
        with pytest.raises(IndexError, match="in 1 row,"):
            add_to_tables(groups, [(table, xp.asarray(batch)) for table in (total, count, top)])
        assert planes(total) > before
    assert host(total.result())[:2].tolist() == [2.0**200, 2.5]
    assert host(count.result())[:2].tolist() == [2, 2]
    assert host(top.result()[1])[:2].tolist() == [3, 2]


def test_memory_follows_the_digits_in_use(xp, device):
    table, one = packmin.Table(LARGE, "f8", "sum", device=device), xp.zeros(1, int)
    table.add(one + 1, xp.asarray([np.inf]))
    assert planes(table) == 3
    table.add(one, xp.asarray([1.0]))
    table.add(one, xp.asarray([1e300]), valid=xp.asarray([False]))
    assert planes(table) == 6
    table.add(one, xp.asarray([2.0**64]))
    assert planes(table) == 8
    table.add(one, xp.asarray([-(2.0**64)]))
    assert planes(copy.copy(table)) == 4
    assert host(table.result())[:3].tolist() == [1, np.inf, 0]
    assert planes(packmin.Table(8, "f8", "sum")) > 60


def test_equal_sums_save_to_equal_bytes():
    def bytes_of(*values):
        return saved(filled(LARGE, "sum", [0] * len(values), np.array(values, "f4")))

    assert bytes_of(3) == bytes_of(1e30, 1, np.nan, -1e30, 2) == bytes_of(2**-149, 3, -(2**-149)) != bytes_of(4)
    assert len(bytes_of(1)) < 2 * 8 * LARGE + 256


def test_chunks_and_masked_features_each_arrive_once():
    index, values = hard_rows("f4")
    table = packmin.Table(LARGE, "f4", "mean")
    table.add(pa.chunked_array([index[:3], index[3:]]), pa.chunked_array([values[:20], values[20:]]))
    table.add([0, 1], pa.nulls(2))
    table.add([], [])
    assert_exact(table.result()[:8], expected("mean", index, values, 8))
    matrix = np.ma.array(np.stack([values, values], 1), mask=np.random.default_rng(0).random((len(index), 2)) < 0.5)
    assert_exact(filled((LARGE, 2), "sum", index, matrix).result()[:8], expected("sum", index, matrix, 8))


def test_one_request_fills_tables_of_any_ops(xp, device):
    index, values = hard_rows("f4")
    x, y, given = xp.asarray(index + 0.5), xp.zeros(len(index)), xp.asarray(values)
    kinds = [(None, "count"), ("f4", "var"), ("f4", "max"), (None, "last")] * 5
    together, apart = ([packmin.Table((1, 8), *each, device=device) for each in kinds] for _ in range(2))
    groups = packmin.by_pixel(x, y, (1, 8), (0, 8), (0, 1))
    add_to_tables(groups, [(table, None if table.dtype is None else given) for table in together], 2**32)
    for ours, theirs in zip(together, apart, strict=True):
        first_row = 2**32 if ours.op in ("max", "last") else None
        theirs.add_points(x, y, None if ours.dtype is None else given, (0, 8), (0, 1), first_row=first_row)
        assert (saved(ours), ours.next_row) == (saved(theirs), theirs.next_row)
    with pytest.raises(TypeError, match="values has dtype float64"):
        add_to_tables(groups, [(together[0], None), (together[1], x)])
    assert saved(together[0]) == saved(apart[0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda table: table.add([0], [1e30], first_row=0), ValueError, "first_row is given"),
        (lambda table: table.add([0], np.float32([1e30])), TypeError, "values has dtype float32"),
        (lambda table: table.add([0]), TypeError, "values is None"),
        (lambda table: table.add_points([0], [0], [1e30], (1, 1), (0, 1)), ValueError, "x range"),
        (lambda table: table.merge(table, 1), ValueError, "row_offset is 1"),
        (lambda table: table.merge(packmin.Table((1, LARGE), float, "mean")), ValueError, "differ in op"),
        (lambda table: table.result(ddof=1), ValueError, "ddof is for var and std, but op is '"),
        (lambda table: table.words, AttributeError, "no public words"),
        (lambda table: table.all_reduce(lambda words: words[1:]), TypeError, "add must return"),
        (lambda table: table.all_reduce(np.zeros_like), ValueError, "0 ranks"),
        (lambda _: packmin.Table(1, float, "sum", 2), ValueError, "n is for"),
        (lambda _: packmin.Table(1, None, "mean"), ValueError, "mean needs values"),
        (lambda _: packmin.Table(1, "M8[s]", "sum"), TypeError, "times have no sum"),
        (lambda _: packmin.Table(2**62, float, "sum"), ValueError, "size overflows"),
        (lambda _: packmin.Table(1, float).all_reduce(print), ValueError, "for counts and sums"),
        (lambda _: packmin.Table.from_words(np.zeros(1, "i8"), None, "count"), ValueError, "made from words"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, message):
    table = filled((1, LARGE), "sum", [0], np.ones(1))
    before = saved(table), planes(table), table.next_row
    with pytest.raises(error, match=message):
        call(table)
    assert (saved(table), planes(table), table.next_row) == before


def test_rows_out_of_range_and_overflows_are_raised_and_lose_nothing(xp, device):
    table = packmin.Table(3, "i8", "sum", device=device)
    with pytest.raises(IndexError, match="first in row 1"):
        table.add(xp.asarray([2, 3, 2]), xp.asarray([2**63 - 1, 5, 1]))
    with pytest.raises(OverflowError, match="first in cell 2"):
        table.result()
    table.add(xp.asarray([2]), xp.asarray([-1]))
    assert host(table.result()).tolist() == [0, 0, 2**63 - 1]


@pytest.mark.parametrize(("op", "value"), [("count", 1), ("sum", 2.0**28 - 16), ("sum", 3e38), ("var", 2.0**28 - 16)])
def test_a_table_that_doubles_is_exact_until_it_is_refused(op, value):
    values = np.float32([value, value / 2])
    table, wider = filled(LARGE, op, [0, 0], values), packmin.Table(LARGE, "f4", op)
    for _ in range(61):
        table.merge(table)
    for refused in (lambda: table.merge(table), lambda: table.add([0], values[:1])):
        with pytest.raises(OverflowError, match=r"more than 2\^62 rows"):
            refused()
    with packmin._native.working_on(None) as call:
        wider._state.cover(call, 0, 11)
    wider.merge(table)
    assert saved(wider) == saved(table)
    right = {"count": 2**62, "sum": float(values[0]) * 1.5 * 2**61, "var": (float(values[0]) / 4) ** 2}[op]
    assert copy.copy(table).result(dtype="f8")[0] == right


def on_ranks(tables):
    """Each table's all_reduce on a thread of its own. Gives what they raised."""
    barrier, offered, errors = threading.Barrier(len(tables), timeout=60), {}, []

    def work(rank):
        def add(words):
            offered[rank] = host(words).copy()
            barrier.wait()
            total = sum(offered.values())
            barrier.wait()
            total = total if isinstance(words, np.ndarray) else __import__("cupy").asarray(total)
            if rank % 2:
                return total
            words[...] = total
            return None

        try:
            tables[rank].all_reduce(add)
        except (OverflowError, ValueError) as error:
            errors.append(str(error))

    threads = [threading.Thread(target=work, args=(rank,)) for rank in range(len(tables))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return errors


@pytest.mark.parametrize("op", OPS)
def test_an_all_reduce_gives_every_rank_the_bytes_of_one_machine(xp, device, op):
    index, values = hard_rows("f4")
    shares = [*np.array_split(np.argsort(abs(values)), 3), []]
    tables = [filled(LARGE, op, xp.asarray(index[rows]), xp.asarray(values[rows]), device) for rows in shares]
    assert len({table._state.digits for table in tables}) == (1 if op in OPS[:2] else 4)
    assert on_ranks(tables) == []
    alone = filled(LARGE, op, index, values)
    for table in tables:
        assert (saved(table), table.next_row) == (saved(alone), len(index))


def test_ranks_that_differ_or_have_too_many_rows_are_all_told():
    tables = [packmin.Table(1, "f4", "sum"), packmin.Table(1, "f4", "mean")]
    assert on_ranks(tables) == ["the ranks' tables differ in shape, dtype, op or nan"] * 2
    table = filled(1, "count", [0], np.ones(1))
    for _ in range(62):
        table.merge(table)
    assert on_ranks([table, copy.copy(table)]) == ["the table would have more than 2^62 rows"] * 2


def sample():
    values = np.float32([1.5, -2, 1e30, 2**-149, np.nan, -np.inf])
    return filled((2, 3), "var", [0, 0, 1, 1, 2, 3], values, nan="propagate")


def test_version_2_still_opens_and_goes_on():
    assert saved(sample()) == (DATA / "version-2.pkm").read_bytes()
    for table in (packmin.Table.load(DATA / "version-2.pkm"), pickle.loads((DATA / "version-2.pickle").read_bytes())):
        table.merge(sample())
        table.add([4], np.float32([4]))
        half = float(np.float32(1e30)) / 2
        assert_array_equal(table.result(fill=-1, dtype=float), [[3.0625, half**2, np.nan], [np.nan, 0, -1]])


def test_selections_are_still_written_in_version_1():
    assert saved(packmin.Table.load(DATA / "version-1.pkm")) == (DATA / "version-1.pkm").read_bytes()


@pytest.mark.parametrize(
    ("shape", "dtype", "op"),
    [
        ((), "u8", "sum"),
        (0, "f4", "var"),
        ((2, 0), None, "any"),
        (2, "M8[ms]", "mean"),
        (LARGE, "f2", "mean"),
        (2, "?", "std"),
    ],
)
def test_odd_tables_survive_a_file(tmp_path, shape, dtype, op):
    table = packmin.Table(shape, dtype, op)
    table.add([0, 0], dtype and np.array([0, 0] if shape == LARGE else [0, 4]).astype(dtype), out_of_range="skip")
    table.save(tmp_path / "a")
    assert_exact(packmin.Table.load(tmp_path / "a").result(), table.result())


def written_by_hand(words, version=2, **changes):
    fields = {
        "shape": [1],
        "dtype": "float32",
        "op": "mean",
        "nan": "skip",
        "specials": False,
        "sums": [4],
        "squares": [],
    }
    text = json.dumps(fields | changes).encode().ljust(256)
    body = b"\x89PACKMIN" + struct.pack("<II", version, len(text)) + text + np.array(words, "<i8").tobytes()
    return body + hashlib.sha256(body).digest()


def test_a_file_written_from_the_documented_format_opens(tmp_path):
    (tmp_path / "a").write_bytes(written_by_hand([2, -1, 3], sums=[4, 5]))
    assert packmin.Table.load(tmp_path / "a").result(dtype=float) == (3 * 2**32 - 1) * 2 ** (32 * 4 - 179) / 2
    (tmp_path / "a").write_bytes(written_by_hand([1, 1 << 21], specials=True, sums=[]))
    assert packmin.Table.load(tmp_path / "a").result() == -np.inf


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ([-1, 0], {}),
        ([2**62 + 1, 0], {}),
        ([2, 0], {"op": "sum"}),
        ([1, 2**31], {}),
        ([1, 2**60], {"sums": [10]}),
        ([1, 2, 0], {"specials": True}),
        ([1, 0], {"sums": [11]}),
        ([1, 0], {"sums": [-1]}),
        ([1, 0], {"sums": [[4]]}),
        ([1, 0, 0], {"sums": [4, 4]}),
        ([1, 0, 0], {"sums": [5, 4]}),
        ([1, 0, 0], {"squares": [8]}),
        ([1, 0], {"op": "count"}),
        ([1], {"op": "min", "sums": []}),
        ([1, 0], {"next_row": 0}),
        ([1, 0], {"version": 1}),
        ([1, 0, 0], {}),
        ([1, 0], {"shape": [2**40]}),
    ],
)
def test_a_file_that_no_rows_could_give_is_refused(tmp_path, words, changes):
    (tmp_path / "a").write_bytes(written_by_hand(words, **changes))
    with pytest.raises(ValueError, match=r"/a is .*damaged"):
        packmin.Table.load(tmp_path / "a")
