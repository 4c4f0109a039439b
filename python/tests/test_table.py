from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import packmin
from kinds import host
from oracle import best_rows

RNG = np.random.default_rng(3)
INDEX, VALUES = RNG.integers(0, 12, 500), RNG.integers(0, 9, 500).astype(np.float32)


def filled(xp, device, op, start, end, **options):
    table = packmin.Table((3, 4), np.float32, op, 3, device)
    table.add(xp.asarray(INDEX[start:end]), xp.asarray(VALUES[start:end]), **options)
    return table


@pytest.mark.parametrize("op", ["min", "last"])
def test_batches_repeats_and_merges_give_the_same_words(xp, device, op):
    whole = filled(xp, device, op, 0, 500)
    assert_array_equal(host(whole.result()[1]).reshape(12, 3), best_rows(INDEX, VALUES, 12, op, 3))

    streamed = filled(xp, device, op, 0, 200)
    streamed.add(xp.asarray(INDEX[:50]), xp.asarray(VALUES[:50]), first_row=0)
    streamed.add(xp.asarray(INDEX[200:]), xp.asarray(VALUES[200:]))
    merged = filled(xp, device, op, 0, 321)
    merged.merge(filled(xp, device, op, 321, 500), row_offset=321)
    merged.merge(merged)
    for table in (streamed, merged):
        assert_array_equal(host(table.words), host(whole.words))
        assert table.next_row == 500


@pytest.mark.parametrize("how", ["add", "merge", "merge a wide table"])
def test_a_table_widens_by_itself(xp, device, how):
    offset = 2**32 - 100
    table = filled(xp, device, "max", 0, 200)
    if how == "add":
        table.add(xp.asarray(INDEX[200:]), xp.asarray(VALUES[200:]), first_row=offset)
    elif how == "merge":
        table.merge(filled(xp, device, "max", 200, 500), offset)
    else:
        table.merge(filled(xp, device, "max", 200, 500, first_row=offset))
    expected = best_rows(INDEX, VALUES, 12, "max", 3)
    assert table.words.shape == (3, 4, 3, 2)
    assert_array_equal(
        host(table.result()[1]).reshape(12, 3), np.where(expected < 200, expected, expected - 200 + offset)
    )


def test_an_index_error_keeps_the_other_rows_and_their_numbers(xp, device):
    table = packmin.Table(1, np.int64, device=device)
    with pytest.raises(IndexError):
        table.add(xp.array([7, 0]), xp.array([1, 5]))
    assert (table.result()[1].tolist(), table.next_row) == ([1], 2)


def test_a_refused_batch_changes_nothing():
    table = packmin.Table((2, 2), np.float32)
    with pytest.raises(TypeError, match="values has dtype float64, but the table's dtype is float32"):
        table.add([0], [1.0])
    with pytest.raises(ValueError, match="range"):
        table.add_points([0], [0], np.ones(1, np.float32), (0, 0), (0, 1))
    with pytest.raises(ValueError, match="first_row is -1"):
        table.add([0], np.ones(1, np.float32), first_row=-1)
    assert table.next_row == 0
    assert (table.words == 2**64 - 1).all()


@pytest.mark.parametrize(
    "change", [{"shape": (2, 1)}, {"dtype": "M8[ms]"}, {"op": "max"}, {"n": 1}, {"nan": "propagate"}]
)
def test_tables_that_differ_are_not_merged(change):
    description = {"shape": (1, 2), "dtype": "M8[s]"}
    with pytest.raises(ValueError, match=f"differ in {next(iter(change))}"):
        packmin.Table(**description).merge(packmin.Table(**description | change))


def test_threads_that_share_a_table_get_distinct_rows():
    table = packmin.Table(1, None, "last")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: table.add(np.zeros(50_000, int)), range(16)))
    assert table.result()[1].tolist() == [16 * 50_000 - 1]


def test_an_unknown_device_is_named():
    with pytest.raises(ValueError, match="device is 'tpu'"):
        packmin.Table(1, float, device="tpu")


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, None), (np.float32, 3), (np.float64, None), (np.float64, 3)])
def test_from_words_shares_them_and_numbers_on_from_their_highest_row(xp, device, dtype, n):
    table = packmin.Table((3, 4), dtype, "last", n, device)
    table.add(xp.asarray(INDEX), xp.asarray(VALUES.astype(dtype)))
    words = table.words.copy()
    shared = packmin.Table.from_words(words, dtype, "last", n)
    assert (shared.shape, shared.next_row, shared.device) == ((3, 4), 500, table.device)
    for each in (table, shared):
        each.add(xp.array([5]), xp.array([-1], dtype))
    assert_array_equal(host(words), host(table.words))


def test_from_words_copies_what_is_read_only():
    words = np.frombuffer(b"\xff" * 32, np.int64).reshape(2, 2)
    table = packmin.Table.from_words(words, np.float32, wide=True, next_row=2**40)
    table.add([1], np.ones(1, np.float32))
    assert table.result()[1].tolist() == [-1, 2**40]
    assert (words == -1).all()


@pytest.mark.parametrize(
    ("words", "error", "message"),
    [
        (np.zeros((4, 2)), TypeError, "words has dtype float64"),
        (np.zeros(4, np.uint64), ValueError, r"must end in \(2,\)"),
        (np.zeros((4, 2), np.uint64)[::2], ValueError, "must be contiguous"),
    ],
)
def test_from_words_refuses_what_it_cannot_share(words, error, message):
    with pytest.raises(error, match=message):
        packmin.Table.from_words(words, np.float64)


def test_rows_that_another_writer_put_in_the_words_do_not_wrap_in_a_merge(xp, device):
    source, written, merged = (packmin.Table(1, np.float32, device=device) for _ in range(3))
    source.add(xp.array([0]), xp.ones(1, np.float32), first_row=2**32 - 10)
    written.words[:] = source.words
    merged.merge(written, row_offset=100)
    assert merged.result()[1].tolist() == [2**32 + 90]


def test_to_makes_a_copy(xp, device):
    table = filled(np, "cpu", "min", 0, 200)
    moved = table.to(device)
    moved.add(xp.asarray(INDEX[200:]), xp.asarray(VALUES[200:]))
    assert_array_equal(moved.to("cpu").words, filled(np, "cpu", "min", 0, 500).words)
    assert_array_equal(table.words, filled(np, "cpu", "min", 0, 200).words)
