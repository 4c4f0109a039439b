"""Runs the dense benchmark, then PyTorch on the same cases, and prints one table of both.

usage: torch_peer.py DENSE_BINARY [ITS FLAGS...]
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch  # type: ignore[import-not-found,unused-ignore]

Outputs = tuple[torch.Tensor, ...]

TASKS: dict[str, Callable[[torch.Tensor], Outputs]] = {
    "argmin": lambda matrix: tuple(torch.min(matrix, dim=1, keepdim=True)),
    "top-8": lambda matrix: tuple(torch.topk(matrix, 8, dim=1, largest=False)),
    "running-argmin": lambda matrix: tuple(torch.cummin(matrix, dim=1)),
    "running-sum": lambda matrix: (torch.cumsum(matrix, dim=1),),
}
COLUMNS = ["floor", "packmin", "sweep", "cub", "torch"]
SLOW_MS = 10


def make_matrix(task: str, kind: str, rows: int, columns: int) -> torch.Tensor:
    """The same distributions as the benchmark's."""
    count = rows * columns
    if task == "running-sum":
        flat = torch.randint(1 << 23, (count + 1,), device="cuda", dtype=torch.int32).diff().float()
    elif kind == "falling":
        flat = (0x4F000000 - torch.arange(count, device="cuda", dtype=torch.int32) % columns).view(torch.float32)
    elif kind == "tied":
        flat = torch.randint(8, (count,), device="cuda", dtype=torch.int32).float()
    else:
        flat = torch.rand(count, device="cuda") * 2 - 1
    return flat.view(rows, columns)


def is_right(task: str, matrix: torch.Tensor, outputs: Outputs) -> bool:
    """PyTorch has its own rules for ties, so any column that holds the right value will do."""
    values = outputs[0]
    if len(outputs) > 1 and not torch.equal(matrix.gather(1, outputs[1]), values):
        return False
    if task.startswith("running"):
        step = torch.add if task == "running-sum" else torch.minimum
        follows = torch.equal(values[:, 1:], step(values[:, :-1], matrix[:, 1:]))
        return bool(follows and torch.equal(values[:, 0], matrix[:, 0]))
    last = values[:, -1:]
    rising = (values[:, :-1] <= values[:, 1:]).all()
    return bool(rising and torch.equal((matrix < last).count_nonzero(), (values < last).count_nonzero()))


def time_case(name: str, cache_filler: torch.Tensor) -> float:
    """The median of five runs, unless two are slow. Every result is checked."""
    task, kind, shape = name.split("/")
    rows, columns = map(int, shape.split("x"))
    matrix = make_matrix(task, kind, rows, columns)
    times: list[float] = []
    while len(times) < 5:
        start, stop = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        cache_filler.sum()
        start.record()
        outputs = TASKS[task](matrix)
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop))
        if not is_right(task, matrix, outputs):
            sys.exit(f"{name}: PyTorch's result is wrong")
        # The first run also loads the kernel and allocates.
        if len(times) == 2 and min(times) > SLOW_MS:
            return min(times)
    return statistics.median(times)


def run_benchmark(command: list[str]) -> dict[str, dict[str, float]]:
    cases: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        subprocess.run([*command, "--json", str(results)], check=True, stdout=sys.stderr)
        for record in map(json.loads, results.read_text().splitlines()):
            cases.setdefault(record["case"], {})[record["who"]] = record["ms"]
    return cases


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    cases = run_benchmark(sys.argv[1:])
    torch.manual_seed(1)
    cache_filler = torch.zeros(1 << 26, device="cuda")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; milliseconds\n")
    print(f"| case | {' | '.join(COLUMNS)} | packmin / floor |\n|{' --- |' * (len(COLUMNS) + 2)}")
    for name, times in cases.items():
        times["torch"] = time_case(name, cache_filler)
        cells = [f"{times[who]:.3f}" if who in times else "" for who in COLUMNS]
        print(f"| {name} | {' | '.join(cells)} | {times['packmin'] / times['floor']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
