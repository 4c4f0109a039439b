"""Reads the benchmark's recorded runs, and writes their figures as Markdown."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

FULL = 2**28


class Case(NamedTuple):
    job: str
    input: str
    rows: int
    columns: int = 0  # of a dense case

    @property
    def suite(self) -> str:
        if self.columns:
            return "dense"
        return "sums" if {"sum", "mean", "var", "count", "any", "summary"} & set(self.job.split("-")) else "keyed"

    @property
    def size(self) -> str:
        if self.columns:
            return f"{self.rows:,} by {self.columns:,}"
        powers = {10**k: f"10^{k}" for k in range(4, 10)} | {FULL: "2^28", 10 * FULL: "10 * 2^28"}
        return powers.get(self.rows, f"{self.rows:,}")


Times = dict[str, Any]  # a record for each contender
Cases = dict[Case, Times]


def load(path: Path) -> tuple[str, Cases]:
    """The file may hold several runs on one device. A contender's last record of a case counts."""
    devices: set[str] = set()
    cases: Cases = {}
    for line in map(json.loads, path.read_text().splitlines()):
        if "device" in line:
            devices.add(line["device"])
        else:
            job, source, size = line.pop("case").split("/")
            cases.setdefault(Case(job, source, *map(int, size.split("x"))), {}).update(line)
    if len(devices) != 1:
        raise SystemExit(f"{path} must be from one device, but names {sorted(devices)}")
    return devices.pop(), cases


def is_timed(times: Times, who: str) -> bool:
    """Whether it has a time for a right result, if only of a prefix of the rows."""
    return "ms" in times.get(who, {}) and "wrong" not in times[who]


def has_finished(times: Times, who: str) -> bool:
    return is_timed(times, who) and "rows" not in times[who]


def peers_of(times: Times) -> list[str]:
    return [who for who in times if who not in ("floor", "one-liner") and "packmin" not in who and is_timed(times, who)]


def fastest_peer(times: Times) -> str:
    """Of those that finished, if any did."""
    return min(peers_of(times), key=lambda who: ("rows" in times[who], times[who]["ms"]), default="")


class Ratio(NamedTuple):
    figure: float
    bound: str  # < or >, if one of the two was stopped

    def text(self, limit: float | None = None) -> str:
        misses = limit is not None and round(self.figure, 2) > limit and self.bound != "<"
        text = f"{self.bound}{self.figure:.{3 if self.figure < 0.1 else 2}f}"
        return f"**{text}**" if misses else text


def ratio(times: Times, who: str, against: str) -> Ratio | None:
    if not (is_timed(times, who) and is_timed(times, against)):
        return None
    bound = ">" * ("rows" in times[who]) + "<" * ("rows" in times[against])
    return Ratio(times[who]["ms"] / times[against]["ms"], bound) if len(bound) < 2 else None


def marked(found: Ratio | None, limit: float | None = None) -> str:
    return found.text(limit) if found else ""


def ms(times: Times, who: str) -> str:
    time = times.get(who, {})
    if "ms" not in time:
        return "failed" if time else ""
    figure = f"{time['ms']:.0f}" if time["ms"] >= 99.95 else f"{time['ms']:#.3g}"
    return ">" * ("rows" in time) + figure + " (wrong)" * ("wrong" in time)


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Leaves out empty columns."""
    body = list(rows)
    kept = [i for i in range(len(heading)) if any(row[i] != "" for row in body)]
    lines = ("| " + " | ".join(str(row[i]) for i in kept) + " |" for row in [heading, ["---"] * len(heading), *body])
    return "\n".join(lines) if body else "None."
