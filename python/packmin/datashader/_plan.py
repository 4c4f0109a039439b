"""From Datashader's reductions to the passes that answer them."""

from dataclasses import dataclass
from typing import Any

from datashader import reductions

from .._native import MAX_N
from ._axes import Axis

_OPS = {reductions.min: "min", reductions.max: "max", reductions.first: "first", reductions.last: "last"}
_N_OPS = {reductions.min_n: "min", reductions.max_n: "max", reductions.first_n: "first", reductions.last_n: "last"}
_OPS_ON_ROWS = {"min": "first", "max": "last", "first": "first", "last": "last"}
_COUNTS = {reductions.count: "count", reductions.any: "any"}
_CATEGORIZERS = (reductions.category_codes, reductions.category_modulo, reductions.category_binning)


class Unsupported(Exception):
    """Names something that only Datashader can do."""


@dataclass(frozen=True)
class Selector:
    """One pass over the points. Outputs with equal selectors share it."""

    op: str  # a table's, or "count"
    column: Any  # None for rows alone
    n: int | None
    categorizer: Any


@dataclass(frozen=True)
class Output:
    selector: Selector
    gives: str  # "count", "any", "value", "row" or "lookup"
    lookup: Any = None


@dataclass(frozen=True)
class Job:
    x: Axis
    y: Axis
    shape: tuple[int, int]
    outputs: dict[str | None, Output]  # a reduction that is not in a summary has no name

    def selectors(self) -> dict[Selector, set[Any]]:
        """Each selector, and the columns that are looked up by it."""
        found: dict[Selector, set[Any]] = {}
        for output in self.outputs.values():
            found.setdefault(output.selector, set()).update([output.lookup] if output.gives == "lookup" else [])
        return found


def outputs_of(agg: Any) -> dict[str | None, Output]:
    if type(agg) is not reductions.summary:
        return {None: _output(agg, None)}
    outputs = {name: _output(part, None) for name, part in zip(agg.keys, agg.values, strict=True)}
    if len({output.selector.n for output in outputs.values()} - {None}) > 1:
        raise ValueError("the reductions in a summary must have the same n, as they share that dimension")
    return outputs


def columns_of(job: Job) -> list[Any]:
    names = [job.x.coordinate.name, job.y.coordinate.name]
    for selector, lookups in job.selectors().items():
        names += [selector.column, *lookups, getattr(selector.categorizer, "column", None)]
    return [name for name in dict.fromkeys(names) if name is not None]


def _output(agg: Any, categorizer: Any) -> Output:
    """Types are compared exactly, since a subclass may mean anything."""
    kind = type(agg)
    if kind in (reductions.by, reductions.count_cat) and categorizer is None:
        if type(agg.categorizer) not in _CATEGORIZERS:
            raise Unsupported(f"the categorizer {type(agg.categorizer).__name__}")
        return _output(agg.reduction, agg.categorizer)
    if kind in _COUNTS:
        return Output(Selector("count", _column_of(agg), None, categorizer), _COUNTS[kind])
    if kind is not reductions.where:
        selector = _selector(agg, categorizer)
        if agg.column is None:
            raise Unsupported(f"{kind.__name__} with no column")
        return Output(selector, "value")
    if agg.column is reductions.SpecialColumn.RowIndex:
        return Output(_selector(agg.selector, categorizer), "row")
    return Output(_selector(agg.selector, categorizer), "lookup", agg.column)


def _selector(agg: Any, categorizer: Any) -> Selector:
    op = _OPS.get(type(agg)) or _N_OPS.get(type(agg))
    if op is None:
        raise Unsupported(f"the reduction {type(agg).__name__}")
    n = agg.n if type(agg) in _N_OPS else None
    if n is not None and n > MAX_N:
        raise Unsupported(f"an n above {MAX_N}")
    column = _column_of(agg)
    return Selector(_OPS_ON_ROWS[op] if column is None else op, column, n, categorizer)


def _column_of(agg: Any) -> Any:
    return None if agg.column is reductions.SpecialColumn.RowIndex else agg.column
