"""The C and CUDA examples, as Bazel builds them, against plain NumPy."""

import heapq

import numpy as np
import pytest

from programs import ROOT, output_of


def example(name, *arguments, status=0):
    return output_of(ROOT / "bazel-bin/examples" / name, *arguments, status=status)


def scrambled(i):
    i = i.astype(np.uint32) * np.uint32(2654435761)
    return ((i ^ i >> 15) * np.uint32(2246822519) >> 8).astype(np.int64)


def numbers(text, columns):
    return np.array(text.split(), np.int64).reshape(-1, columns)


def test_where_max_finds_the_hour_of_each_stations_highest_reading():
    row = np.arange(1_000_000).reshape(-1, 5)
    reading = row * row % 999983 / 8
    hours = row[reading.argmax(axis=0), range(5)] // 1000
    lines = [f"station {i}: {reading[:, i].max():.3f} at hour {hours[i]}" for i in range(5)]
    assert example("where_max").splitlines() == lines


def test_one_request_counts_averages_and_selects():
    assert example("aggregate").splitlines() == [
        "group 0: 3 rows, mean 1, largest in row 0",
        "group 1: 0 rows, mean nan, largest in row -1",
        "group 2: 2 rows, mean 7.5, largest in row 4",
    ]


def test_dense_rows_are_reduced_and_scanned_in_parts():
    assert example("dense_rows").splitlines() == [
        "top of row 0: columns 1 3",
        "top of row 1: columns 2 3",
        "least of row 0: 2 in column 2",
        "least of row 1: 1 in column 0",
    ]


@pytest.mark.gpu
def test_the_five_line_kernel_gives_ties_to_the_lowest_row():
    assert example("argmin_kernel") == "group 0: 1.25 in row 2\ngroup 1: nan in row -1\ngroup 2: 7 in row 1\n"


@pytest.mark.gpu
def test_small_charges_survive_large_ones_that_cancel():
    assert example("exact_sum") == "1250 3750\n"


@pytest.mark.gpu
def test_plain_c_reduces_points_on_a_gpu():
    assert example("points_on_gpu") == "left: rows 2 0; right: rows 1 -1\n"


@pytest.mark.gpu
def test_a_scan_with_the_users_operator_solves_a_recurrence():
    assert example("recurrence") == "4 3 5\n1 3 10\n"


@pytest.mark.gpu
def test_the_z_buffer_shows_the_nearest_points_colour():
    i = np.arange(3_000_000)
    x, y = scrambled(2 * i) % 140 - 70, scrambled(2 * i + 1) % 140 - 70
    sphere, x, y = np.unique(np.stack([i % 3, x, y])[:, x * x + y * y <= 4900], axis=1)
    height = np.sqrt((4900 - x * x - y * y).astype(np.float32))
    colour = (45 + 3 * height.astype(np.int64)) << 8 * sphere
    image = np.zeros((256, 256), np.int64)
    for k in np.lexsort((colour, (8 * sphere).astype(np.float32) - height))[::-1]:
        image[y[k] + 100 + sphere[k] % 2 * 56, x[k] + 88 + sphere[k] * 40] = colour[k]
    heading, _, pixels = example("zbuffer").partition("\n")
    assert heading == "P3 256 256 255"
    np.testing.assert_array_equal(numbers(pixels, 3) @ [1 << 16, 1 << 8, 1], image.ravel())


@pytest.mark.gpu
def test_each_pixel_gets_its_three_nearest_points():
    row, centres = np.arange(20000), np.arange(16) * 256 + 128
    across, down = (centres[:, None] - scrambled(2 * row + k) % 4096 for k in (0, 1))
    distances = (across[None] ** 2 + down[:, None] ** 2).reshape(256, -1)
    np.testing.assert_array_equal(numbers(example("three_nearest"), 3), distances.argsort(kind="stable")[:, :3])


@pytest.mark.gpu
def test_each_key_gets_its_latest_event():
    key, day, second, tick = (scrambled(4 * np.arange(100000) + k) for k in range(4))
    expected = []
    for first_day, ticks in [(20000, 10**9), (-400, 10)]:
        time = ((first_day + day % 3) * 86400 + second % 120) * 10**9 + tick % ticks * (10**9 // ticks)
        rows = [np.where(key % 8 == k, time, time.min() - 1).argmax() for k in range(8)]
        expected += [(time[row], row) for row in rows]
    np.testing.assert_array_equal(numbers(example("latest_event"), 2), expected)


@pytest.mark.gpu
def test_shortest_paths_have_dijkstras_distances_and_the_lowest_predecessors_on_every_run():
    i = np.arange(80000).reshape(-1, 4)
    to, length = (scrambled(2 * i) % 20000).tolist(), (1 + scrambled(2 * i + 1) % 3).tolist()
    settled, waiting = {}, [(0, 0, 0)]
    while waiting:
        distance, predecessor, vertex = heapq.heappop(waiting)
        if vertex not in settled:
            settled[vertex] = [distance, predecessor]
            for k in range(4):
                heapq.heappush(waiting, (distance + length[vertex][k], vertex, to[vertex][k]))
    assert 19000 < len(settled) < 20000
    for _ in range(3):
        assert numbers(example("shortest_paths"), 2).tolist() == [settled.get(v, [0, -1]) for v in range(20000)]


@pytest.mark.gpu
def test_the_stress_tester_catches_the_racy_kernel_and_passes_the_fixed_one():
    flags = ["--seed", "1", "--rounds", "40", "--shrink", "0.2"]
    assert "MISMATCH" in example("racy", "broken", *flags, status=1)
    assert "no mismatch" in example("racy", "fixed", *flags)
