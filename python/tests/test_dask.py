import contextlib
import io
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import datashader as ds
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from dask.diagnostics import ProgressBar
from dask.sizeof import sizeof

from frames import CANVAS, assert_same, everything, frame
from packmin.datashader import Canvas

FRAME = frame()


def points(source, agg=None, compute=True, **changes):
    return Canvas(**CANVAS | changes, strict=True).points(source, "x", "y", agg or everything(), compute=compute)


def partitioned(cuts, read=lambda part: part, source=FRAME):
    spans = list(zip([0, *cuts], [*cuts, len(source)], strict=True))
    return dd.from_map(lambda span: read(source.iloc[slice(*span)]), spans, meta=source[:0], enforce_metadata=False)


def assert_same_bytes(ours, expected):
    assert_same(ours, expected)
    assert all(ours[name].data.tobytes() == expected[name].data.tobytes() for name in expected)


@pytest.mark.parametrize("seed", range(6))
def test_any_partitioning_gives_the_same_bytes(seed):
    cuts = sorted(np.random.default_rng(seed).choice([0, 0, 1, 2, 90, 91, 350, 699, 700], seed * 2).tolist())
    ranges = {"x_range": None, "y_range": None} if seed % 2 else {}
    assert_same_bytes(points(partitioned(cuts), **ranges), points(FRAME, **ranges))


def test_chunks_of_arrays_give_the_same_bytes_on_either_device(xp):
    plain = FRAME.drop(columns="kind")
    chunks = {"x": ((0, 300, 0, 1, 399),), "v": 250}
    columns = {name: da.from_array(xp.asarray(plain[name].to_numpy()), chunks.get(name, chunks["x"])) for name in plain}
    by_i = ds.by(ds.category_modulo("i", 3), ds.where(ds.last_n("w", 3), "other"))
    agg = ds.summary(
        a=ds.count(), b=ds.where(ds.min_n("v", 3), "other"), c=ds.where(ds.max("w")), d=ds.first("v"), e=by_i
    )
    assert_same_bytes(points(columns, agg, y_range=None), points(plain, agg, y_range=None))


def test_empty_partitions_may_have_other_dtypes_and_may_be_all_there_is():
    retyped = partitioned([0, 300, 300], lambda part: part if len(part) else part.astype({"v": float, "i": float}))
    assert_same_bytes(points(retyped), points(FRAME))
    assert_same_bytes(points(partitioned([0, 0], source=FRAME[:0]), x_range=None), points(FRAME[:0], x_range=None))


def test_what_datashader_fails_on_is_as_on_pandas():
    source = FRAME.copy()
    source.attrs["origin"] = "a test"
    agg = ds.summary(a=ds.first("v"), b=ds.first("w"), c=ds.where(ds.min("v")))
    assert_same_bytes(points(partitioned([200, 400], source=source), agg), points(source, agg))


@pytest.mark.parametrize(("ranges", "passes"), [({}, 1), ({"x_range": None, "y_range": None}, 2)])
def test_the_data_is_read_once_when_ranges_are_given(ranges, passes):
    reads = []
    points(partitioned([100, 300], lambda part: reads.append(len(part)) or part), **ranges)
    assert sorted(reads) == sorted([100, 200, 400] * passes)


def test_categories_that_differ_by_partition_are_found_in_the_same_pass(tmp_path):
    source = FRAME.sort_values("kind").reset_index(drop=True)
    for number, start in enumerate(range(0, 700, 150)):
        part = source[start : start + 150]
        part.assign(kind=part.kind.cat.remove_unused_categories()).to_parquet(tmp_path / f"{number}.parquet")
    files, computes = dd.read_parquet(tmp_path), []
    assert not files.kind.cat.known
    with Callback(start=computes.append):
        result = points(files)
    assert len(computes) == 1
    assert_same_bytes(result, points(source.assign(kind=source.kind.cat.set_categories(["ash", "elm", "oak"]))))
    assert_same(points(files, ds.count_cat("kind")), ds.Canvas(**CANVAS).points(files, "x", "y", ds.count_cat("kind")))


def test_one_partition_and_a_table_for_each_level_of_the_tree_are_held_at_a_time():
    frames, tables = [], []

    def measure(key, result, graph, state, worker):
        frames.append(sum(isinstance(held, pd.DataFrame) for held in state["cache"].values()))
        tables.append(sum(sizeof(held) for held in state["cache"].values() if type(held).__name__ == "Partial"))

    with dask.config.set(scheduler="sync"), Callback(posttask=measure):
        points(partitioned(range(5, 640, 5)), ds.where(ds.min("v"), "other"), plot_width=100, plot_height=100)
    assert max(frames) == 1
    assert 2 <= max(tables) // (100 * 100 * 16) <= np.log2(128) + 1


def test_dasks_progress_bar_follows_it():
    shown = io.StringIO()
    with ProgressBar(out=shown):
        points(partitioned([300]), ds.count())
    assert "100% Completed" in shown.getvalue()


def test_a_bad_source_is_named():
    with pytest.raises(TypeError, match="column 'y' must be a one-dimensional Dask array"):
        points({"x": da.ones(4), "y": np.ones(4)}, ds.count())
    with pytest.raises(ValueError, match=r"column 'y' has shape \(5,\)"):
        points({"x": da.ones(4), "y": da.ones(5)}, ds.count())
    with pytest.raises(ValueError, match="needs a Dask source"):
        points(FRAME, compute=False)
    with pytest.raises(ValueError, match="differ in dtype"):
        points(partitioned([300], lambda part: part.astype({"v": float}) if len(part) == 300 else part), ds.min("v"))


def test_a_cluster_that_loses_a_worker_part_way_gives_the_same_bytes(tmp_path, capsys):
    from distributed import Client, LocalCluster, get_worker, progress

    killed, log = tmp_path / "killed", tmp_path / "reads"

    def read(part):
        """The first worker that holds tables and goes on to read more dies with them."""
        with log.open("a") as file:
            file.write(".")
        if any(str(key).startswith("('packmin-merge") for key in get_worker().state.data.keys()):  # noqa: SIM118
            with contextlib.suppress(FileExistsError):
                killed.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        return part

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        future = client.compute(points(partitioned(range(20, 700, 20), read), compute=False))
        progress(future, notebook=False)
        result = future.result()
    assert killed.exists()
    assert len(log.read_text()) > 36  # 35 partitions, the read that died, and those whose tables were lost
    assert "100% Completed" in capsys.readouterr().out
    assert_same_bytes(result, points(FRAME))
