"""Times packmin.torch's scatter_min and scatter_max beside PyTorch's own scatter_reduce, on a GPU.

Every timed result is checked against one that a stable sort gives.
"""

import argparse
import functools
import statistics
from collections.abc import Callable

import torch
from torch import Tensor

from packmin.torch import scatter_max, scatter_min

Result = tuple[Tensor, ...]


def by_sorting(src: Tensor, index: Tensor, nodes: int, op: str) -> Result:
    out = src.new_zeros(nodes, src.size(1))
    arg = torch.full_like(out, len(src), dtype=torch.int64)
    for feature in range(src.size(1)):
        order = src[:, feature].argsort(stable=True, descending=op == "max")
        groups, regrouped = index[order].sort(stable=True)
        is_first = groups.diff(prepend=groups.new_tensor([-1])) != 0
        winners = order[regrouped[is_first]]
        out[groups[is_first], feature], arg[groups[is_first], feature] = src[winners, feature], winners
    return out, arg


def values_alone(src: Tensor, index: Tensor, nodes: int, op: str) -> Result:
    out = src.new_zeros(nodes, src.size(1))
    return (out.scatter_reduce_(0, index[:, None].expand_as(src), src, f"a{op}", include_self=False),)


def with_argument(src: Tensor, index: Tensor, nodes: int, op: str) -> Result:
    (out,) = values_alone(src, index, nodes, op)
    # 32-bit positions make this pass as cheap as PyTorch allows.
    positions = torch.arange(len(src), dtype=torch.int32, device=src.device)[:, None]
    hits = torch.where(src == out.index_select(0, index), positions, len(src))
    arg = torch.full_like(out, len(src), dtype=torch.int32)
    return out, arg.scatter_reduce_(0, index[:, None].expand_as(src), hits, "amin").long()


def with_packmin(src: Tensor, index: Tensor, nodes: int, op: str) -> Result:
    return (scatter_min if op == "min" else scatter_max)(src, index, 0, dim_size=nodes)


def median_ms(run: Callable[[], Result], expected: Result, repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        result = run()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
        if not all(map(torch.equal, result, expected)):
            raise SystemExit(f"wrong result from {run}")
        del result
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10**7)
    parser.add_argument("--features", type=int, default=64)
    parser.add_argument("--nodes", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()

    torch.manual_seed(0)
    uniform = torch.randint(options.nodes, (options.edges,), device="cuda")
    floats = torch.randn(options.edges, options.features, device="cuda")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; median of {options.repeats}, in ms")
    print(f"{options.edges:,} edges x {options.features} features into {options.nodes:,} nodes\n")
    print("| case | Packmin | `scatter_reduce` alone | with the argument |\n| --- | --- | --- | --- |")
    for name, src, index, op in [
        ("min, float32", floats, uniform, "min"),
        ("max, float32", floats, uniform, "max"),
        ("min, float32, sorted index", floats, uniform.sort().values, "min"),
        ("min, bfloat16", floats.bfloat16(), uniform, "min"),
    ]:
        arguments = (src, index, options.nodes, op)
        expected = by_sorting(*arguments)
        ours, alone, both = (
            median_ms(functools.partial(way, *arguments), expected, options.repeats)
            for way in (with_packmin, values_alone, with_argument)
        )
        print(f"| {name} | {ours:.2f} | {alone:.2f} ({alone / ours:.2f}x) | {both:.2f} ({both / ours:.2f}x) |")


if __name__ == "__main__":
    main()
