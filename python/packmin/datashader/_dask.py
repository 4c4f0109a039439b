"""Dask sources: each partition reduces with its own row numbers, and neighbours merge in a tree.

A merge renumbers the right side by the length of the left, so no pass is needed to find the partitions' lengths.
"""

import functools
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import dask
import numpy as np
import pandas
from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef

from .._ranges import Exact
from ._axes import Coordinate
from ._columns import Frame, take_column
from ._merge import merge, with_categories
from ._partial import Partial, decoded, reduce_partition
from ._plan import Job
from ._results import as_xarray

# For each call of Packmin in a task. Dask already runs a task on every core.
_THREADS = 1


def coordinate_of(source: Any, name: Any) -> Coordinate:
    """As the source declares it, with no partition read. Only times need their exact dtype."""
    dtype = getattr(source[name], "dtype", np.dtype(float))
    if getattr(dtype, "kind", None) not in ("m", "M"):
        return Coordinate(name, np.dtype(float), None)
    empty = take_column(name, np.empty(0, dtype) if isinstance(dtype, np.dtype) else pandas.Series([], dtype=dtype))
    return Coordinate(name, empty.dtype, empty.zone)


def ends_of(source: Any, coordinates: list[Coordinate]) -> list[list[Exact]]:
    """For each column, numbers that include its least and greatest."""

    def leaf(partition: Any) -> list[list[Exact]]:
        return [coordinate.ends_of(Frame(partition).column(coordinate.name)) for coordinate in coordinates]

    def join(left: list[list[Exact]], right: list[list[Exact]]) -> list[list[Exact]]:
        return [ours + theirs for ours, theirs in zip(left, right, strict=True)]

    ends: list[list[Exact]] = _tree(source, [each.name for each in coordinates], "range", leaf, join).compute()
    return ends


def reduce_in_tree(job: Job, source: Any, names: list[Any]) -> Any:
    columns = {key: source[key.column] for key in job.by_categorizer() if key is not None}
    unknown = [key for key, column in columns.items() if not getattr(getattr(column, "cat", None), "known", True)]
    merged = _tree(source, names, "reduce", functools.partial(_reduce, job), functools.partial(merge, threads=_THREADS))
    finish = dask.delayed(functools.partial(_finish, job, unknown))
    return finish(merged, dask_key_name=f"packmin-finish-{uuid.uuid4().hex}")


def _reduce(job: Job, partition: Any) -> Partial:
    return reduce_partition(job, Frame(partition), _THREADS)


def _finish(job: Job, unknown: list[Any], partial: Partial) -> Any:
    """Datashader sorts the categories that a Dask frame does not know ahead."""
    categories = partial.categories | {key: sorted(partial.categories[key]) for key in unknown}
    return as_xarray(job, decoded(job, with_categories(partial, categories), _THREADS), categories)


def _tree(source: Any, names: list[Any], label: str, leaf: Callable[..., Any], join: Callable[..., Any]) -> Any:
    graph, partitions = _partitions(source, list(dict.fromkeys(names)))
    token = uuid.uuid4().hex

    def add(start: int, end: int) -> Any:
        if end - start == 1:
            task = Task((f"packmin-{label}-{token}", start), leaf, partitions[start])
        else:
            middle = (start + end) // 2
            task = Task(
                (f"packmin-merge-{token}", middle), join, TaskRef(add(start, middle)), TaskRef(add(middle, end))
            )
        graph[task.key] = task
        return task.key

    return Delayed(add(0, len(partitions)), graph)


def _partitions(source: Any, names: list[Any]) -> tuple[dict[Any, Any], list[Any]]:
    """A graph that reads only these columns, and what stands for each partition in it."""
    if not isinstance(source, Mapping):
        frame = source[names].optimize()
        return dict(frame.__dask_graph__()), [TaskRef(key) for key in frame.__dask_keys__()]

    graph, keys = {}, []
    for name in names:
        column, first = source[name], source[names[0]]
        if not (dask.is_dask_collection(column) and hasattr(column, "chunks") and column.ndim == 1):
            raise TypeError(
                f"column {name!r} must be a one-dimensional Dask array, since column {names[0]!r} is in Dask"
            )
        if str(column.chunks) != str(first.chunks):  # as text, since unknown lengths are NaN
            if column.shape != first.shape:
                raise ValueError(f"column {name!r} has shape {column.shape}, but column {names[0]!r} has {first.shape}")
            column = column.rechunk(first.chunks)
        graph.update(column.__dask_graph__())
        keys.append(map(TaskRef, column.__dask_keys__()))
    return graph, [Task(None, functools.partial(_as_frame, names), *chunks) for chunks in zip(*keys, strict=True)]


def _as_frame(names: list[Any], *chunks: Any) -> dict[Any, Any]:
    return dict(zip(names, chunks, strict=True))
