"""Makes docs/results.md and its chart from bench/results/gpu.jsonl and cpu.jsonl: python -m bench.report"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bench.records import (
    FULL,
    Case,
    Cases,
    Ratio,
    Times,
    fastest_peer,
    has_finished,
    is_timed,
    load,
    marked,
    ms,
    peers_of,
    ratio,
    table,
)
from matplotlib import rc_context
from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
SUITES = {"keyed": "Selections", "sums": "Counts and sums"}
PLAIN_PEERS = {"keyed": "look-min", "sums": "atomic"}
FLOOR_TARGETS = {  # on uniform input, and on any other
    **dict.fromkeys(("f32-argmin-1", "f32-argmin-1e3", "f32-argmin-16K"), (1.1, 1.15)),
    **dict.fromkeys(("f32-argmin-1M", "f64-argmin-1M"), (1.35, 3)),
    "f32-points-1M": (1.4, 3),
    "f32-top4-1M": (2.5, 4.5),
    "f32-top16-1M": (6, 8),
    "f32-argmin-8M": (3.5, 4),
    "f32-argmin-64M": (6, 8),
    **{f"f32-{op}-{cells}": (1.2, 1.2) for op in ("sum", "mean") for cells in ("1", "1K", "16K")},
    "f32-sum-1M": (3, 3),
    **dict.fromkeys(("count-1M", "any-1M"), (3.4, 3.4)),  # 1.7 times the floor of a job that reads values too
}
ATOMIC_TARGETS = {
    **dict.fromkeys(("f32-sum-1M", "f32-mean-1M", "f64-sum-1M", "f32-var-1M"), 1.0),
    **dict.fromkeys(("f32-sum-8M", "f32-sum-64M"), 1.25),
}


def chosen(cases: Cases, wanted: Callable[[Case], bool]) -> Cases:
    return {case: times for case, times in cases.items() if wanted(case)}


def at_full_size(cases: Cases) -> Cases:
    return chosen(cases, lambda case: case.suite != "dense" and (case.rows == FULL or "features" in case.job))


def ratios(cases: Cases, who: str, against: str) -> dict[Case, Ratio]:
    return {case: found for case, times in cases.items() if (found := ratio(times, who, against))}


def grid(cases: Cases, cell: Callable[[Case, Times], str]) -> str:
    """A row for each job, and a column for each input."""
    cells = {(case.job, case.input): cell(case, times) for case, times in cases.items()}
    jobs = dict.fromkeys(job for (job, _), text in cells.items() if text)
    inputs = dict.fromkeys(source for _, source in cells)
    return table(["job", *inputs], ([job, *(cells.get((job, source), "") for source in inputs)] for job in jobs))


def milliseconds(cases: Cases) -> str:
    everyone = dict.fromkeys(who for times in cases.values() for who in times)
    rows = ([case.job, case.input, *(ms(times, who) for who in everyone)] for case, times in cases.items())
    return table(["job", "input", *everyone], rows)


def floor_target(case: Case) -> float | None:
    targets = FLOOR_TARGETS.get(case.job)
    return targets[case.input != "uniform"] if targets and case.input != "all-exponents" else None


def atomic_target(case: Case) -> float | None:
    return ATOMIC_TARGETS.get(case.job) if case.input != "all-exponents" else None


def datashader_target(case: Case) -> float | None:
    if case.suite == "keyed":
        return {"uniform": 0.1, "gaussian": 0.01}.get(case.input)
    return 0.5 if case.job.startswith(("count", "any")) else None


def best_and_worst(found: dict[Case, Ratio], target: Callable[[Case], float | None]) -> list[str]:
    """A bound counts as the worst only if there is nothing else, since the true ratio may be far below it."""
    if not found:
        return ["", ""]
    best = min(found, key=found.__getitem__)
    worst = max(found, key=lambda case: (not found[case].bound, found[case].figure))
    return [f"{found[case].text(target(case))} ({case.input})" for case in (best, worst)]


def overview(cases: Cases) -> Iterator[str]:
    full = at_full_size(cases)
    rows = []
    for job, suite in dict.fromkeys((case.job, case.suite) for case in full):
        of_job = {case: times for case, times in full.items() if case.job == job}
        over_floor = best_and_worst(ratios(of_job, "packmin", "floor"), floor_target)
        rows.append([job, *over_floor, *best_and_worst(ratios(of_job, "packmin", PLAIN_PEERS[suite]), atomic_target)])
    yield "## Each job's best and worst"
    yield (
        "Packmin's time over the floor's, and over the plain peer's: `look-min` for a selection, and the racy\n"
        "`atomic` for the rest. There are 2^28 rows, unless they have features."
    )
    yield table(["job", "floor, best", "floor, worst", "plain peer, best", "plain peer, worst"], rows)


def is_behind(times: Times) -> bool:
    peer = fastest_peer(times)
    if not (is_timed(times, "packmin") and has_finished(times, peer)):
        return False
    ours, theirs = times["packmin"]["ms"], times[peer]["ms"]
    return bool(ours > 1.1 * theirs and ours > theirs + 0.005)


def losses(runs: Iterable[tuple[Case, str, Times]]) -> Iterator[str]:
    """Each run is a case, where it ran, and its times."""
    behind, faults, count = [], [], 0
    for case, place, times in runs:
        name, peer = [case.job, case.input, case.size, place], fastest_peer(times)
        count += bool(peer and is_timed(times, "packmin"))
        if is_behind(times):
            behind.append([*name, ms(times, "packmin"), peer, ms(times, peer), marked(ratio(times, "packmin", peer))])
        faults += [[*name, who, ms(times, who)] for who in times if not is_timed(times, who)]
    yield "## Every loss"
    yield f"Packmin is more than 10% and 5 µs behind a peer in {len(behind)} of {count} cases."
    if behind:
        yield table(["job", "input", "rows", "on", "packmin, ms", "fastest peer", "ms", "ratio"], behind)
    if faults:
        yield "These were wrong or failed, and count in no ratio."
        yield table(["job", "input", "rows", "on", "contender", "ms"], faults)


def against_fastest(_: Case, times: Times) -> str:
    return marked(ratio(times, "packmin", fastest_peer(times)), 1.1 if is_behind(times) else None)


def by_size(cases: Cases) -> dict[str, Cases]:
    sizes: dict[str, Cases] = {}
    for case in sorted(cases, key=lambda case: case.rows):
        if peers_of(cases[case]):
            sizes.setdefault(case.size, {})[case] = cases[case]
    return sizes


def slowest(cases: Cases, who: str, against: str, limit: float) -> str:
    """For each size, how often `who` is past the limit, and its worst case. A peer that did not finish has lost."""
    lines = []
    for size, of_size in by_size(cases).items():
        found = ratios(of_size, who, against)
        past = sum(round(one.figure, 2) > limit and one.bound != "<" for one in found.values())
        if found:
            worst = max(found, key=lambda case: (found[case].bound != "<", found[case].figure))
            lines.append([size, f"{past} of {len(found)}", f"{found[worst].text(limit)} ({worst.job}, {worst.input})"])
    return table(["rows", f"cases above {limit:g}", "worst"], lines)


def over_other_case(cases: Cases, other: Callable[[Case], Case | None], limit: float) -> str:
    """Packmin's time in each case over its time in another."""

    def cell(case: Case, times: Times) -> str:
        base = other(case)
        pair = {"this": times.get("packmin", {}), "base": cases[base].get("packmin", {}) if base in cases else {}}
        return marked(ratio(pair, "this", "base"), limit)

    return grid(chosen(cases, lambda case: other(case) is not None), cell)


def suite_sections(suite: str, cases: Cases) -> Iterator[str]:
    full = at_full_size(cases)
    targets = {job: FLOOR_TARGETS[job] for job in (case.job for case in full) if job in FLOOR_TARGETS}
    listed = (f"{job} {a:g}" + f", or {b:g} if not uniform" * (a != b) for job, (a, b) in targets.items())
    yield f"## {SUITES[suite]}"
    yield "There are 2^28 rows, unless they have features or a heading says otherwise."
    yield "### Multiples of the floor"
    yield "The targets are " + "; ".join(listed) + "."
    yield grid(full, lambda case, times: marked(ratio(times, "packmin", "floor"), floor_target(case)))
    yield "### Milliseconds"
    shown = chosen(full, lambda case: case.input in ("uniform", "blobs", "sorted", "cities"))
    yield milliseconds(shown)
    for size, of_size in by_size(cases).items():
        yield f"### Over the fastest peer, at {size} rows"
        yield grid(of_size, against_fastest)
    yield "### Over Datashader's CUDA kernels"
    if suite == "sums":
        yield "The target for count and any is 0.5."
    else:
        yield "The targets are 0.1 on uniform points and 0.01 on the Gaussian."
    yield grid(full, lambda case, t: marked(ratio(t, "packmin", "datashader"), datashader_target(case)))
    yield from sums_sections(cases) if suite == "sums" else selection_sections(cases)


def selection_sections(cases: Cases) -> Iterator[str]:
    yield "### f64 top-4 over f32 top-4"
    yield "The target is 2.5."
    yield over_other_case(
        at_full_size(cases), lambda case: case._replace(job="f32-top4-1M") if case.job == "f64-top4-1M" else None, 2.5
    )
    yield "### Ten times the rows, over 2^28"
    yield "The target is 11."
    yield over_other_case(cases, lambda case: case._replace(rows=FULL) if case.rows > FULL else None, 11)
    yield "### The lock strategy over a lock for every row"
    yield slowest(cases, "packmin-lock", "lock-every-row", 1)
    yield "### The header's one-liner over a hand-written look and atomicMin"
    yield slowest(cases, "one-liner", "look-min", 1.05)


def sums_sections(cases: Cases) -> Iterator[str]:
    full = at_full_size(cases)
    yield "### Over the racy atomics"
    yield "The targets are " + "; ".join(f"{job} {target:g}" for job, target in ATOMIC_TARGETS.items()) + "."
    yield grid(full, lambda case, times: marked(ratio(times, "packmin", "atomic"), atomic_target(case)))
    yield "### One request over four calls"
    yield "The target is 0.7."
    yield grid(full, lambda _, times: marked(ratio(times, "packmin", "packmin-4-calls"), 0.7))
    yield "### Values of all exponents over uniform ones"
    yield "The target is 5, in place of those above."
    yield over_other_case(
        full, lambda case: case._replace(input="uniform") if case.input == "all-exponents" else None, 5
    )
    yield "### The header's one-liner over the racy atomicAdd"
    yield "The target is 1.5. A case is left out if both were stopped."
    yield grid(full, lambda _, times: marked(ratio(times, "one-liner", "atomic"), 1.5))


def dense_sections(cases: Cases) -> Iterator[str]:
    def row(case: Case, times: Times) -> list[str]:
        cub = fastest_peer({who: time for who, time in times.items() if who.startswith("cub")})
        ours = [ms(times, "floor"), ms(times, "packmin"), marked(ratio(times, "packmin", "floor"))]
        return [f"{case.rows:,}", f"{case.columns:,}", *ours, ms(times, cub), ms(times, "torch")]

    yield "## Dense data"
    yield "Milliseconds for about 2^28 random f32 elements. CUB's time is the better of its two ways."
    for job in dict.fromkeys(case.job for case in cases):
        yield f"### {job}"
        yield table(
            ["rows", "columns", "floor", "packmin", "times the floor", "cub", "torch"],
            (row(case, times) for case, times in cases.items() if case[:2] == (job, "random")),
        )


def on_cores(cases: Cases) -> Iterator[tuple[Case, str, Times]]:
    for case, times in cases.items():
        for count in times["packmin"]:
            place = f"{count} core" + "s" * (count != "1")
            yield case, place, {who: each[count] for who, each in times.items() if count in each}


def cpu_sections(device: str, cases: Cases) -> Iterator[str]:
    everyone = dict.fromkeys(who for times in cases.values() for who in times)
    yield "## On the CPU"
    yield f"Milliseconds for 2^20 cells, on an {device}. The target for a sum on one core is 1.5 times `bincount`."
    yield table(
        ["job", "input", "rows", "on", *everyone, "over bincount"],
        (
            [
                *(case.job, case.input, case.size, place),
                *(ms(times, who) for who in everyone),
                marked(ratio(times, "packmin", "bincount"), 1.5 if "sum" in case.job else None),
            ]
            for case, place, times in on_cores(cases)
        ),
    )


def draw(device: str, cases: Cases, path: Path) -> None:
    titles = {
        "f32-argmin-1M": "argmin",
        "f32-points-1M": "argmin of points",
        "f32-points-top4-1M": "top-4 of points",
        "f32-sum-1M": "sum (only Packmin's is exact)",
        "f32-mean-points-1M": "mean of points",
        "count-points-1M": "count of points",
    }
    panels = {title: cases.get(Case(job, "uniform", FULL), {}) for job, title in titles.items()}
    panels = {title: times for title, times in panels.items() if is_timed(times, "packmin")}
    rows = max(1, (len(panels) + 2) // 3)
    figure = Figure(figsize=(10, 0.3 + 2.8 * rows), layout="constrained")
    for number, (title, times) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, 3, number)
        names = sorted(("floor", "packmin", *peers_of(times)), key=lambda who: (-times[who]["ms"], who))
        colours = [{"packmin": "#d1495b", "floor": "#222222"}.get(who, "#9aa5b1") for who in names]
        bars = axes.barh(names, [times[who]["ms"] for who in names], color=colours)
        axes.bar_label(bars, [ms(times, who) for who in names], padding=3)
        axes.set(title=title, xticks=[])
        axes.margins(x=0.15)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle(f"Milliseconds for 2²⁸ uniform f32 rows into 2²⁰ cells, on an {device}")
    with rc_context({"svg.hashsalt": "packmin", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, default=ROOT / "bench/results", metavar="FOLDER")
    parser.add_argument("--out", type=Path, default=ROOT / "docs", metavar="FOLDER")
    options = parser.parse_args()
    gpu, cases = load(options.records / "gpu.jsonl")
    cpu, cpu_cases = load(options.records / "cpu.jsonl")
    draw(gpu, cases, options.out / "results.svg")
    parts = [
        "# Results",
        f"On an {gpu}. `./run bench report` makes this page from `bench/results`.\n"
        "[Benchmarks](benchmarks.md) gives the method, the names, and what bounds the misses.\n"
        "**Bold misses its target.** A figure with > or < is a bound: a peer was stopped after only part of the rows.",
        "![Packmin beside the floor and its peers](results.svg)",
        *overview(cases),
        *losses([*((case, "GPU", times) for case, times in cases.items()), *on_cores(cpu_cases)]),
    ]
    for suite in (*SUITES, "dense"):
        if of_suite := {case: times for case, times in cases.items() if case.suite == suite}:
            parts += dense_sections(of_suite) if suite == "dense" else suite_sections(suite, of_suite)
    parts += cpu_sections(cpu, cpu_cases)
    (options.out / "results.md").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
