"""torch_scatter's scatter_min and scatter_max, with one fixed winner in each group."""

import math
from typing import Any

import torch
from torch import Tensor

from ._native import by_index, select, working_on

__all__ = ["scatter_max", "scatter_min"]

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_INDEX_DTYPES = frozenset(getattr(torch, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64))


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
    axes = src.dim()
    if not -axes <= dim < axes:
        raise IndexError(f"dim is {dim}, but src has {axes} dimensions")
    if index.dtype not in _INDEX_DTYPES:
        raise TypeError(f"index has dtype {index.dtype}, but must be an integer")
    if index.device != src.device:
        raise ValueError(f"index is on {index.device}, but src is on {src.device}")
    dim %= axes
    if index.dim() != 1 or index.numel() != src.shape[dim]:
        index = _broadcast(index, src, dim)
    if out is None:
        if size is None:
            size = max(int(_compact(index).long().max()) + 1, 0) if src.numel() else 0
        if size < 0:
            raise ValueError(f"dim_size is {size}, but must not be negative")
        return _dispatch(src, index, dim, size, op)

    if out.dim() != src.dim() or out.shape != _with_length(src, dim, out.size(dim)):
        raise ValueError(f"out has shape {tuple(out.shape)}, but may differ from {tuple(src.shape)} only in dim {dim}")
    if out.dtype != src.dtype:
        raise TypeError(f"out has dtype {out.dtype}, but src has {src.dtype}")
    best, arg = _dispatch(src, index, dim, out.size(dim), op)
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


def _dispatch(src: Tensor, index: Tensor, dim: int, size: int, op: str) -> tuple[Tensor, Tensor]:
    """The operator, with its gradient, would double the time of a small call. So it serves only where PyTorch is
    tracing or transforming the program."""
    is_watched = (
        torch.compiler.is_compiling()
        or type(src) not in _PLAIN_TYPES
        or type(index) is not Tensor
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.jit.is_tracing()
        or src.is_meta
    )
    run = _OPERATOR if is_watched else _Select.apply if src.requires_grad else _select
    result: tuple[Tensor, Tensor] = run(src, index, dim, size, op)
    return result


def _select(src: Tensor, index: Tensor, dim: int, size: int, op: str) -> tuple[Tensor, Tensor]:
    """`index` lies along `dim`, or has the shape of `src`."""
    if dim == 0 and index.dim() == 1 and src.dim() <= 2 and src.numel():
        return _best(index, src, size, op, index, size)
    if not src.numel():
        shape = _with_length(src, dim, size)
        return src.new_zeros(shape), src.new_full(shape, src.size(dim), dtype=torch.int64)

    src, index = src.detach().movedim(dim, 0), index if index.dim() == 1 else index.movedim(dim, 0)
    length, features = len(src), math.prod(src.shape[1:])
    groups = _compact(index)
    if groups.numel() == len(groups):  # the features share their groups
        best, arg = _best(groups.reshape(-1).expand(length), src.reshape(length, features), size, op, groups, size)
    else:
        # Clamping keeps a wild index out of range, where the product could wrap it back in.
        cells = index.reshape(length, features).long().clamp(-1, size) * features
        cells += torch.arange(features, device=index.device)
        best, arg = _best(cells.reshape(-1), src.reshape(-1), size * features, op, groups, size)
        arg.div_(features, rounding_mode="floor")
    shape = (size, *src.shape[1:])
    return best.reshape(shape).movedim(0, dim).contiguous().detach(), arg.reshape(shape).movedim(
        0, dim
    ).contiguous().detach()


def _best(cells: Tensor, src: Tensor, count: int, op: str, groups: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """An empty cell's row is the length of `src`. `groups` and `size` are the caller's, for the message."""
    try:
        with working_on(torch.get_num_threads(), src) as call:
            source = by_index(call, cells, None, "raise", "auto")
            return select(call, source, count, op, src, "skip", None, 0, src.shape[0])
    except IndexError:
        least, greatest = groups.long().aminmax()
        group = int(least if least < 0 else greatest)
        raise IndexError(f"index holds {group}, which is out of range for {size} groups") from None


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


class _Select(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        output = _select(*inputs)
        _remember(ctx, inputs, output)
        return output

    backward = staticmethod(_gradient)


# As an operator it is one opaque step to torch.compile, which cannot trace a call into C.
_OPERATOR = torch.library.custom_op("packmin::_select", _select, mutates_args=())
_OPERATOR.register_fake(_result_shapes)
_OPERATOR.register_autograd(_gradient, setup_context=_remember)
