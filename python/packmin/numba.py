"""Device functions for Numba's `@cuda.jit`, compiled from <packmin.h>.

Each takes a table's `words`, a `cell` (an integer, or a tuple with one for each of the table's axes), a float32 or
float64 `value` of the table's own dtype, and a `row`. NaN is skipped. Each returns False, having written nothing, if
the cell or the row is out of range.
"""

from collections.abc import Callable
from typing import Any

from numba import cuda
from numba.core.errors import TypingError
from numba.cuda import cgutils, types
from numba.cuda.extending import intrinsic, overload

from . import _native
from ._header import header_source

__all__ = ["argmax", "argmin", "max_n", "min_n"]

_WRAPPERS = """
extern "C" __device__ int packmin_offer_f32(unsigned long long slots, unsigned n, int op, float value, long long row) {
  pkm_word word = pkm_pack_f32(op, value, (unsigned)row);
  if (n == 1) pkm_offer((pkm_word *)slots, word); else pkm_offer_n((pkm_word *)slots, n, word);
  return 1;
}
extern "C" __device__ int packmin_offer_f64(unsigned long long slots, unsigned n, int op, double value, long long row) {
  pkm_wide word = pkm_wide_pack_f64(op, value, row);
  if (n == 1) pkm_wide_offer((pkm_wide *)slots, word); else pkm_wide_offer_n((pkm_wide *)slots, n, word);
  return 1;
}
"""
_SOURCE = cuda.CUSource(header_source() + _WRAPPERS, name="packmin.cu")
_OFFERS = {
    value: cuda.declare_device(
        f"packmin_offer_f{value.bitwidth}",
        types.int32(types.uint64, types.uint32, types.int32, value, types.int64),
        link=[_SOURCE],
        abi="c",
    )
    for value in (types.float32, types.float64)
}


def argmin(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the least value in a cell of `Table(shape, dtype, "min")`, with its lowest row."""
    raise TypeError("argmin can be called only from a @cuda.jit function")


def argmax(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the greatest value in a cell of `Table(shape, dtype, "max")`, with its lowest row."""
    raise TypeError("argmax can be called only from a @cuda.jit function")


def min_n(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the n least values in a cell of `Table(shape, dtype, "min", n)`, without a lock."""
    raise TypeError("min_n can be called only from a @cuda.jit function")


def max_n(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the n greatest values in a cell of `Table(shape, dtype, "max", n)`, without a lock."""
    raise TypeError("max_n can be called only from a @cuda.jit function")


def _index_types(cell: Any) -> tuple[Any, ...]:
    return tuple(cell) if isinstance(cell, types.BaseTuple) else (cell,)


@intrinsic  # type: ignore[untyped-decorator]
def _cell_address(typing_context: Any, words: Any, cell: Any) -> Any:
    """The address of a cell's first word, or 0 if the cell is out of range."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(words)(context, builder, arguments[0])
        indices = cgutils.unpack_tuple(builder, arguments[1]) if isinstance(cell, types.BaseTuple) else arguments[1:]
        lengths, strides = cgutils.unpack_tuple(builder, array.shape), cgutils.unpack_tuple(builder, array.strides)
        address = builder.ptrtoint(array.data, context.get_value_type(types.uint64))
        inside = cgutils.true_bit
        for index, kind, length, stride in zip(indices, _index_types(cell), lengths, strides, strict=False):
            index = context.cast(builder, index, kind, types.int64)
            inside = builder.and_(inside, builder.icmp_unsigned("<", index, length))
            address = builder.add(address, builder.mul(index, stride))
        return builder.select(inside, address, address.type(0))

    return types.uint64(words, cell), generate


def _check_types(name: str, has_n: bool, words: Any, cell: Any, value: Any, row: Any) -> None:
    if not (isinstance(words, types.Array) and words.dtype in (types.uint64, types.int64) and words.layout == "C"):
        raise TypingError(f"{name}: words is {words}, but must be a table's words")
    if not all(isinstance(index, types.Integer) for index in (*_index_types(cell), row)):
        raise TypingError(f"{name}: cell is {cell} and row is {row}, but they must be integers")
    if value not in _OFFERS:
        raise TypingError(f"{name}: value is {value}, but must be float32 or float64")
    axes = len(_index_types(cell)) + has_n + (value == types.float64)
    if words.ndim != axes:
        raise TypingError(
            f"{name}: words has {words.ndim} axes, but a {value} value in this cell needs {axes}. The value must have "
            "the table's dtype, and the cell one index for each axis of the table's shape."
        )


def _compile_as(function: Callable[..., bool], op: int, has_n: bool) -> None:
    # Numba compares the two signatures below, annotations included.
    def choose(words: Any, cell: Any, value: Any, row: Any) -> Any:
        _check_types(function.__name__, has_n, words, cell, value, row)
        offer, wide, n_axis = _OFFERS[value], value == types.float64, len(_index_types(cell)) if has_n else 0
        row_limit = _native.WIDE_ROWS if wide else _native.NARROW_ROWS

        def implementation(words: Any, cell: Any, value: Any, row: Any) -> Any:
            slots, number = _cell_address(words, cell), types.int64(row)
            if slots == 0 or not 0 <= number < row_limit or (wide and (words.shape[-1] != 2 or slots & 15 != 0)):
                return False
            offer(slots, types.uint32(words.shape[n_axis] if has_n else 1), types.int32(op), value, number)
            return True

        return implementation

    overload(function, target="cuda")(choose)


_compile_as(argmin, _native.MIN, has_n=False)
_compile_as(argmax, _native.MAX, has_n=False)
_compile_as(min_n, _native.MIN, has_n=True)
_compile_as(max_n, _native.MAX, has_n=True)
