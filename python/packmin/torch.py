"""torch_scatter's scatter_min and scatter_max, with one fixed winner in each group."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ._functions import renumber_empty
from ._table import Table

__all__ = ["scatter_max", "scatter_min"]


def scatter_min(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The least value of each group along `dim`, and its position there. An empty group gives 0 and `src.size(dim)`.

    Ties go to the lowest position, which alone gets the gradient. NaN is skipped. The values in `out`, if it is given,
    take part and win ties, and the result is written to it.
    """
    return _scatter("min", src, index, dim, out, dim_size)


def scatter_max(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As `scatter_min`, for the greatest value."""
    return _scatter("max", src, index, dim, out, dim_size)


def _scatter(
    op: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None
) -> tuple[Tensor, Tensor]:
    if not -src.dim() <= dim < src.dim():
        raise IndexError(f"dim is {dim}, but src has {src.dim()} dimensions")
    if index.is_floating_point() or index.is_complex() or index.dtype == torch.bool:
        raise TypeError(f"index has dtype {index.dtype}, but must be an integer")
    if index.device != src.device:
        raise ValueError(f"index is on {index.device}, but src is on {src.device}")
    dim %= src.dim()
    index = _broadcast(index, src, dim)
    if out is None:
        if size is None:
            size = max(int(_compact(index).max()) + 1, 0) if index.numel() else 0
        if size < 0:
            raise ValueError(f"dim_size is {size}, but must not be negative")
        result: tuple[Tensor, Tensor] = _select(src, index, dim, size, op)
        return result

    if out.dim() != src.dim() or out.shape != _with_length(src, dim, out.size(dim)):
        raise ValueError(f"out has shape {tuple(out.shape)}, but may differ from {tuple(src.shape)} only in dim {dim}")
    if out.dtype != src.dtype:
        raise TypeError(f"out has dtype {out.dtype}, but src has {src.dtype}")
    best, arg = _select(src, index, dim, out.size(dim), op)
    wins = (arg < src.size(dim)) & (best < out if op == "min" else best > out)
    return out.copy_(torch.where(wins, best, out)), torch.where(wins, arg, src.size(dim))


def _broadcast(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """A one-dimensional index lies along `dim`; any other lines up with the first dimensions."""
    shape = (1,) * (dim if index.dim() == 1 else 0) + tuple(index.shape)
    shape += (1,) * (src.dim() - len(shape))
    if len(shape) > src.dim() or any(ours not in (1, theirs) for ours, theirs in zip(shape, src.shape, strict=True)):
        raise ValueError(f"index has shape {tuple(index.shape)}, which does not broadcast to {tuple(src.shape)}")
    return index.reshape(shape).expand(src.shape)


def _compact(index: Tensor) -> Tensor:
    """An expanded tensor without its repeats."""
    return index[tuple(slice(None) if stride else slice(1) for stride in index.stride())]


def _with_length(src: Tensor, dim: int, length: int) -> tuple[int, ...]:
    return (*src.shape[:dim], length, *src.shape[dim + 1 :])


# As an operator it is one opaque step to torch.compile, which cannot trace a call into C.
@torch.library.custom_op("packmin::_select", mutates_args=())  # type: ignore[untyped-decorator]
def _select(src: Tensor, index: Tensor, dim: int, size: int, op: str) -> tuple[Tensor, Tensor]:
    src, index = src.movedim(dim, 0), index.movedim(dim, 0)
    length, features = len(src), math.prod(src.shape[1:])
    groups = _compact(index)
    table = Table((size, features), src.dtype, op, device=src.device)
    shares_groups = features > 0 and groups.numel() == len(groups)
    if shares_groups:
        table.add(groups.reshape(-1).expand(length), src.reshape(length, features), out_of_range="skip")
    else:
        cells = index.reshape(length, features).long() * features + torch.arange(features, device=index.device)
        table.add(cells.reshape(-1), src.reshape(-1), out_of_range="skip")

    with _checking(groups, size):
        best, arg = table.result(fill=0)
        if not shares_groups:
            arg.div_(features, rounding_mode="floor")
        renumber_empty(arg, length)
        return _in_shape(best, src, dim), _in_shape(arg, src, dim)


@contextmanager
def _checking(groups: Tensor, size: int) -> Iterator[None]:
    """Waits for the check only once the block has queued its work, so that a GPU is never left idle."""
    ends = torch.stack(groups.aminmax()) if groups.numel() else groups.new_empty(0)
    ends = ends.to("cpu", non_blocking=True)
    copied = torch.cuda.current_stream(groups.device).record_event() if groups.is_cuda else None
    yield
    if copied is not None:
        copied.synchronize()
    for group in ends.tolist():
        if not 0 <= group < size:
            raise IndexError(f"index holds {group}, which is out of range for {size} groups")


def _in_shape(result: Any, src: Tensor, dim: int) -> Tensor:
    return result.reshape(len(result), *src.shape[1:]).movedim(0, dim).contiguous().detach()


def _result_shapes(src: Tensor, index: Tensor, dim: int, size: int, op: str) -> tuple[Tensor, Tensor]:
    shape = _with_length(src, dim, size)
    return src.new_empty(shape), src.new_empty(shape, dtype=torch.int64)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    src, _, ctx.dim, _, _ = inputs
    ctx.length = src.size(ctx.dim)
    ctx.save_for_backward(output[1])


def _gradient(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    """Empty groups send theirs to one extra position, which is cut off."""
    padded = gradient.new_zeros(_with_length(gradient, ctx.dim, ctx.length + 1))
    padded.scatter_(ctx.dim, ctx.saved_tensors[0], gradient)
    return padded.narrow(ctx.dim, 0, ctx.length), None, None, None, None


_select.register_fake(_result_shapes)
_select.register_autograd(_gradient, setup_context=_remember)
