"""Makes docs/results.md and its chart from bench/results/gpu.jsonl and cpu.jsonl."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
FULL = 2**28
SIZES = {10**6: "10^6", 10**7: "10^7", 10**8: "10^8", FULL: "2^28"}
TARGETS = {  # as multiples of the floor
    "f32-argmin-1": 1.1,
    "f32-argmin-16K": 1.1,
    "f32-argmin-1M": 1.4,
    "f32-points-1M": 1.4,
    "f64-argmin-1M": 1.6,
    "f32-top4-1M": 3,
    "f32-top16-1M": 8,
    "f32-argmin-8M": 4.5,
    "f32-argmin-64M": 10,
}
PEERS = ["look-min", "row-cas", "cub-sort", "lock-every-row", "torch"]  # those that give the same answer

Times = dict[str, Any]
Cases = dict[tuple[str, str, int], Times]  # by job, input and rows
DenseCases = dict[tuple[str, str, int, int], Times]  # and columns


def load(name: str) -> tuple[str, Cases, DenseCases]:
    heading, *lines = map(json.loads, (ROOT / "bench/results" / name).read_text().splitlines())
    keyed, dense = {}, {}
    for times in lines:
        job, source, size = times.pop("case").split("/")
        rows, _, columns = size.partition("x")
        if columns:
            dense[job, source, int(rows), int(columns)] = times
        else:
            keyed[job, source, int(rows)] = times
    return heading["device"], keyed, dense


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [heading, ["---"] * len(heading), *rows])


def ms(times: Times, who: str) -> str:
    if who not in times:
        return ""
    time = times[who]
    figure = f"{time['ms']:.0f}" if time["ms"] >= 100 else f"{time['ms']:#.3g}"
    return ">" * ("rows" in time) + figure + " (wrong)" * ("wrong" in time)


def ratio(times: Times, who: str, against: str) -> float:
    return float(times[who]["ms"] / times[against]["ms"])


def marked(figure: float, limit: float) -> str:
    return f"**{figure:.2f}**" if round(figure, 2) > limit else f"{figure:.2f}"


def grid(cases: Cases, rows: int, cell: Callable[[str, Times], str]) -> str:
    """A row for each job, and a column for each input."""
    jobs = dict.fromkeys(job for job, _, _ in cases)
    sources = [source for job, source, size in cases if job == "f32-argmin-1M" and size == rows]
    return table(
        ["job", *sources],
        ([job, *(cell(job, cases[job, s, rows]) if (job, s, rows) in cases else "" for s in sources)] for job in jobs),
    )


def against_fastest(_: str, times: Times) -> str:
    return marked(max(ratio(times, "packmin", who) for who in PEERS if who in times), 1.1)


def against_datashader(times: Times) -> list[str]:
    speedup = ">" * ("rows" in times["datashader"]) + f"{ratio(times, 'datashader', 'packmin'):.0f}"
    return [ms(times, "packmin"), ms(times, "datashader"), speedup]


def slowest(cases: Cases, who: str, against: str, limit: float) -> str:
    """For each size, how often `who` is past the limit, and its worst case. A peer that did not finish has lost."""
    lines = []
    for rows, label in SIZES.items():
        found = {
            f"{job}, {source}": ratio(times, who, against)
            for (job, source, size), times in cases.items()
            if size == rows and who in times and against in times and "rows" not in times[who]
        }
        worst = max(found, key=found.__getitem__)
        past = sum(round(figure, 2) > limit for figure in found.values())
        lines.append([label, f"{past} of {len(found)}", f"{marked(found[worst], limit)} ({worst})"])
    return table(["rows", f"cases above {limit:g}", "worst"], lines)


def keyed_sections(cases: Cases) -> Iterator[str]:
    full = {key[:2]: times for key, times in cases.items() if key[2] == FULL}
    yield "## Multiples of the floor, at 2^28 rows"
    yield "The targets are " + "; ".join(f"{job} {target:g}" for job, target in TARGETS.items()) + "."
    yield grid(cases, FULL, lambda job, times: marked(ratio(times, "packmin", "floor"), TARGETS.get(job, float("inf"))))

    yield "## Milliseconds, at 2^28 rows"
    everyone = ["floor", "packmin", "packmin-lock", "one-liner", *PEERS]
    shown = [key for key in full if key[1] in ("uniform", "blobs", "sorted", "cities")]
    yield table(["job", "input", *everyone], ([*key, *(ms(full[key], who) for who in everyone)] for key in shown))

    yield "## Against the fastest peer"
    yield "Packmin's time over that of the fastest peer that gives the same answer. The target is 1.1."
    for rows, label in SIZES.items():
        yield f"### {label} rows"
        yield grid(cases, rows, against_fastest)

    yield "## Against Datashader's CUDA kernels, at 2^28 rows"
    yield "The targets are 10 times on uniform points and 100 on the Gaussian."
    yield table(
        ["job", "input", "packmin, ms", "datashader, ms", "times as fast"],
        ([*key, *against_datashader(times)] for key, times in full.items() if "datashader" in times),
    )

    yield "## f64 top-4 over f32 top-4, at 2^28 rows"
    costs = {
        s: t["packmin"]["ms"] / full["f32-top4-1M", s]["packmin"]["ms"]
        for (job, s), t in full.items()
        if job == "f64-top4-1M"
    }
    yield table(["target", *costs], [[2.5, *(marked(cost, 2.5) for cost in costs.values())]])

    yield "## The lock strategy over a lock for every row"
    yield slowest(cases, "packmin-lock", "lock-every-row", 1)
    yield "## The header's one-liner over a hand-written look and atomicMin"
    yield slowest(cases, "one-liner", "look-min", 1.05)

    yield "## Very few rows, and very many"
    yield "Uniform input. The targets are 20 µs for 10^4 rows, and 11 times as long for ten times 2^28 rows."
    yield table(
        ["job", "10^4 rows, µs", "fastest peer, µs", "ten times the rows, times as long"],
        (
            [
                job,
                marked(few["packmin"]["ms"] * 1e3, 20),
                f"{min(few[who]['ms'] for who in PEERS if who in few) * 1e3:.2f}",
                marked(cases[job, source, 10 * FULL]["packmin"]["ms"] / full[job, source]["packmin"]["ms"], 11),
            ]
            for (job, source, rows), few in cases.items()
            if rows == 10**4
        ),
    )


def dense_row(rows: int, columns: int, times: Times) -> dict[str, str]:
    cub = min((who for who in times if who.startswith("cub")), key=lambda who: times[who]["ms"], default="")
    return {
        "rows": f"{rows:,}",
        "columns": f"{columns:,}",
        "floor": ms(times, "floor"),
        "packmin": ms(times, "packmin"),
        "times the floor": f"{ratio(times, 'packmin', 'floor'):.2f}",
        "cub": ms(times, cub),
        "torch": ms(times, "torch"),
    }


def dense_sections(cases: DenseCases) -> Iterator[str]:
    yield "## Dense data"
    yield "Milliseconds for about 2^28 random f32 elements. CUB's time is the better of its two ways."
    for job in dict.fromkeys(key[0] for key in cases):
        rows = [dense_row(*key[2:], times) for key, times in cases.items() if key[:2] == (job, "random")]
        heading = [name for name in rows[0] if any(row[name] for row in rows)]
        yield f"### {job}"
        yield table(heading, ([row[name] for name in heading] for row in rows))


def cpu_sections(device: str, cases: Cases) -> Iterator[str]:
    counts = list(next(iter(cases.values()))["packmin"])
    yield "## On the CPU"
    yield f"Milliseconds for 10^8 f32 points on 1024² pixels, on an {device}. Datashader uses one core."
    yield table(
        ["job", "input", "datashader", *(f"packmin, {count} core{'s' * (count != '1')}" for count in counts)],
        (
            [*key[:2], *(f"{t:.0f}" for t in (times["datashader"], *times["packmin"].values()))]
            for key, times in cases.items()
        ),
    )


def draw(device: str, cases: Cases) -> None:
    figure = Figure(figsize=(10, 3.1), layout="constrained")
    panels = {"f32-argmin-1M": "argmin", "f32-points-1M": "argmin of points", "f32-points-top4-1M": "top-4 of points"}
    for axes, (job, title) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        times = cases[job, "uniform", FULL]
        names = sorted(
            {"floor", "packmin", "datashader", *PEERS} & set(times), key=lambda who: (-times[who]["ms"], who)
        )
        colours = [{"packmin": "#d1495b", "floor": "#222222"}.get(who, "#9aa5b1") for who in names]
        bars = axes.barh(names, [times[who]["ms"] for who in names], color=colours)
        axes.bar_label(bars, [ms(times, who) for who in names], padding=3)
        axes.set(title=title, xticks=[])
        axes.margins(x=0.15)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle(f"Milliseconds for 2²⁸ uniform f32 rows into 2²⁰ cells, on an {device}")
    with rc_context({"svg.hashsalt": "packmin", "svg.fonttype": "none"}):
        figure.savefig(ROOT / "docs/results.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    gpu, keyed_cases, dense_cases = load("gpu.jsonl")
    cpu, cpu_cases, _ = load("cpu.jsonl")
    draw(gpu, keyed_cases)
    parts = [
        "# Results",
        f"On an {gpu}. `./run bench report` makes this page from `bench/results`.\n"
        "[Benchmarks](benchmarks.md) gives the method, the names, and what bounds the misses.\n"
        "**Bold misses its target**, and > marks a peer that was stopped after only part of the rows.",
        "![Packmin beside the floor and its peers](results.svg)",
        *keyed_sections(keyed_cases),
        *dense_sections(dense_cases),
        *cpu_sections(cpu, cpu_cases),
    ]
    (ROOT / "docs/results.md").write_text("\n\n".join(parts) + "\n")
