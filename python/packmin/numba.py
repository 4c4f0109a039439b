"""Device functions for Numba's `@cuda.jit`, compiled from <packmin.h>.

A selection takes a table's `words`, a `cell` (an integer, or a tuple with one for each of the table's axes), a float32
or float64 `value` of the table's own dtype, and a `row`. An exact sum takes `sums`, an int64 or uint64 array that
starts as zeros, with a last axis of 12 words for float32 or 68 for float64. NaN is skipped. A function writes nothing
if the cell or the row is out of range, or the last axis has another length. One that returns a bool then returns False.
"""

import math
from collections.abc import Callable
from typing import Any

from numba import cuda
from numba.core.errors import TypingError
from numba.cuda import cgutils, types
from numba.cuda.extending import intrinsic, overload

from . import _native
from ._header import SUM_CELL_WORDS, header_source

__all__ = [
    "add_f32",
    "add_f64",
    "argmax",
    "argmin",
    "fetch_argmax",
    "fetch_argmin",
    "improve_argmax",
    "improve_argmin",
    "max_n",
    "min_n",
    "total_f32",
    "total_f64",
]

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
extern "C" __device__ int packmin_fetch_f32(unsigned long long slot, int op, float value, long long row,
                                            float *value_before, long long *row_before) {
  pkm_word word = pkm_pack_f32(op, value, (unsigned)row), before = pkm_fetch_offer((pkm_word *)slot, word);
  *value_before = pkm_value_f32(op, before), *row_before = pkm_row(op, before);
  return word < before;
}
extern "C" __device__ int packmin_fetch_f64(unsigned long long slot, int op, double value, long long row,
                                            double *value_before, long long *row_before) {
  pkm_wide word = pkm_wide_pack_f64(op, value, row), before = pkm_wide_fetch_offer((pkm_wide *)slot, word);
  *value_before = pkm_wide_value_f64(op, before), *row_before = pkm_wide_row(op, before);
  return pkm_wide_less(word, before);
}
extern "C" __device__ int packmin_add_f32(unsigned long long sum, float value) {
  pkm_add_f32((pkm_sum_f32 *)sum, value);
  return 1;
}
extern "C" __device__ int packmin_add_f64(unsigned long long sum, double value) {
  pkm_add_f64((pkm_sum_f64 *)sum, value);
  return 1;
}
extern "C" __device__ float packmin_total_f32(unsigned long long sum) { return pkm_total_f32((pkm_sum_f32 *)sum); }
extern "C" __device__ double packmin_total_f64(unsigned long long sum) { return pkm_total_f64((pkm_sum_f64 *)sum); }
"""
_NARROW_ROWS, _WIDE_ROWS = _native.NARROW_ROWS, _native.WIDE_ROWS
_SOURCE = cuda.CUSource(header_source() + _WRAPPERS, name="packmin.cu")


def _declare(verb: str, value: Any, signature: Any) -> Any:
    return cuda.declare_device(f"packmin_{verb}_f{value.bitwidth}", signature, link=[_SOURCE], abi="c")


_OFFERS = {
    value: _declare("offer", value, types.int32(types.uint64, types.uint32, types.int32, value, types.int64))
    for value in (types.float32, types.float64)
}
_FETCHES = {
    value: _declare(
        "fetch",
        value,
        types.int32(types.uint64, types.int32, value, types.int64, types.CPointer(value), types.CPointer(types.int64)),
    )
    for value in _OFFERS
}


def argmin(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the least value in a cell of `Table(shape, dtype, "min")`, with its lowest row."""
    raise TypeError("argmin can be called only from a @cuda.jit function")


def argmax(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the greatest value in a cell of `Table(shape, dtype, "max")`, with its lowest row."""
    raise TypeError("argmax can be called only from a @cuda.jit function")


def improve_argmin(words: Any, cell: Any, value: float, row: int) -> bool:
    """As `argmin`, but returns True only if this call changed the cell."""
    raise TypeError("improve_argmin can be called only from a @cuda.jit function")


def improve_argmax(words: Any, cell: Any, value: float, row: int) -> bool:
    """As `argmax`, but returns True only if this call changed the cell."""
    raise TypeError("improve_argmax can be called only from a @cuda.jit function")


def fetch_argmin(words: Any, cell: Any, value: float, row: int) -> tuple[bool, float, int]:
    """What `improve_argmin` returns, and the cell's previous value and row: NaN and -1 if it had none."""
    raise TypeError("fetch_argmin can be called only from a @cuda.jit function")


def fetch_argmax(words: Any, cell: Any, value: float, row: int) -> tuple[bool, float, int]:
    """What `improve_argmax` returns, and the cell's previous value and row: NaN and -1 if it had none."""
    raise TypeError("fetch_argmax can be called only from a @cuda.jit function")


def min_n(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the n least values in a cell of `Table(shape, dtype, "min", n)`, without a lock."""
    raise TypeError("min_n can be called only from a @cuda.jit function")


def max_n(words: Any, cell: Any, value: float, row: int) -> bool:
    """Keeps the n greatest values in a cell of `Table(shape, dtype, "max", n)`, without a lock."""
    raise TypeError("max_n can be called only from a @cuda.jit function")


def add_f32(sums: Any, cell: Any, value: float) -> bool:
    """Adds a float32 exactly to a cell of 12 words, in global or shared memory."""
    raise TypeError("add_f32 can be called only from a @cuda.jit function")


def add_f64(sums: Any, cell: Any, value: float) -> bool:
    """Adds a float64 exactly to a cell of 68 words, in global or shared memory."""
    raise TypeError("add_f64 can be called only from a @cuda.jit function")


def total_f32(sums: Any, cell: Any) -> float:
    """The sum of a cell whose writers have finished, rounded once; NaN where `add_f32` would return False."""
    raise TypeError("total_f32 can be called only from a @cuda.jit function")


def total_f64(sums: Any, cell: Any) -> float:
    """The sum of a cell whose writers have finished, rounded once; NaN where `add_f64` would return False."""
    raise TypeError("total_f64 can be called only from a @cuda.jit function")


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


@intrinsic  # type: ignore[untyped-decorator]
def _first_of(typing_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), generate


@cuda.jit(device=True)  # type: ignore[untyped-decorator]
def _slots_for(words: Any, cell: Any, row: int, wide: bool) -> Any:
    """The address of a cell's slots, or 0 if they cannot take the row."""
    slots = _cell_address(words, cell)
    is_misfit = wide and (words.shape[-1] != 2 or slots & 15 != 0)
    return slots if 0 <= row < (_WIDE_ROWS if wide else _NARROW_ROWS) and not is_misfit else types.uint64(0)


def _holds_words(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in (types.uint64, types.int64) and array.layout == "C"


def _check_types(name: str, has_n: bool, words: Any, cell: Any, value: Any, row: Any) -> None:
    if not _holds_words(words):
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

        def implementation(words: Any, cell: Any, value: Any, row: Any) -> Any:
            number = types.int64(row)
            slots = _slots_for(words, cell, number, wide)
            if slots == 0:
                return False
            offer(slots, types.uint32(words.shape[n_axis] if has_n else 1), types.int32(op), value, number)
            return True

        return implementation

    overload(function, target="cuda")(choose)


def _compile_fetches(fetch: Callable[..., tuple[bool, float, int]], improve: Callable[..., bool], op: int) -> None:
    def choose_fetch(words: Any, cell: Any, value: Any, row: Any) -> Any:
        _check_types(fetch.__name__, False, words, cell, value, row)
        offer, wide, dtype = _FETCHES[value], value == types.float64, value

        def implementation(words: Any, cell: Any, value: Any, row: Any) -> Any:
            number = types.int64(row)
            slot = _slots_for(words, cell, number, wide)
            if slot == 0:
                return False, dtype(math.nan), types.int64(-1)
            value_before, row_before = cuda.local.array(1, dtype), cuda.local.array(1, types.int64)
            improved = offer(slot, types.int32(op), value, number, _first_of(value_before), _first_of(row_before))
            return improved != 0, value_before[0], row_before[0]

        return implementation

    def choose_improve(words: Any, cell: Any, value: Any, row: Any) -> Any:
        _check_types(improve.__name__, False, words, cell, value, row)

        def implementation(words: Any, cell: Any, value: Any, row: Any) -> Any:
            return fetch(words, cell, value, row)[0]

        return implementation

    overload(fetch, target="cuda")(choose_fetch)
    overload(improve, target="cuda")(choose_improve)


def _check_sums(name: str, sums: Any, cell: Any) -> None:
    if not _holds_words(sums):
        raise TypingError(f"{name}: sums is {sums}, but must be a contiguous array of int64 or uint64")
    if not all(isinstance(index, types.Integer) for index in _index_types(cell)):
        raise TypingError(f"{name}: cell is {cell}, but must be an integer or a tuple of them")
    if sums.ndim != len(_index_types(cell)) + 1:
        raise TypingError(f"{name}: sums has {sums.ndim} axes, but needs one for each index and one for a cell's words")


def _compile_sums(add: Callable[..., bool], total: Callable[..., float], dtype: Any) -> None:
    cell_words = SUM_CELL_WORDS[dtype.bitwidth]
    add_to_cell = _declare("add", dtype, types.int32(types.uint64, dtype))
    total_of_cell = _declare("total", dtype, dtype(types.uint64))

    def choose_add(sums: Any, cell: Any, value: Any) -> Any:
        _check_sums(add.__name__, sums, cell)
        if value != dtype:
            raise TypingError(f"{add.__name__}: value is {value}, but must be {dtype}")

        def implementation(sums: Any, cell: Any, value: Any) -> Any:
            address = _cell_address(sums, cell)
            if address == 0 or sums.shape[-1] != cell_words:
                return False
            add_to_cell(address, value)
            return True

        return implementation

    def choose_total(sums: Any, cell: Any) -> Any:
        _check_sums(total.__name__, sums, cell)

        def implementation(sums: Any, cell: Any) -> Any:
            address = _cell_address(sums, cell)
            return dtype(math.nan) if address == 0 or sums.shape[-1] != cell_words else total_of_cell(address)

        return implementation

    overload(add, target="cuda")(choose_add)
    overload(total, target="cuda")(choose_total)


_compile_sums(add_f32, total_f32, types.float32)
_compile_sums(add_f64, total_f64, types.float64)
_compile_as(argmin, _native.MIN, has_n=False)
_compile_as(argmax, _native.MAX, has_n=False)
_compile_as(min_n, _native.MIN, has_n=True)
_compile_as(max_n, _native.MAX, has_n=True)
_compile_fetches(fetch_argmin, improve_argmin, _native.MIN)
_compile_fetches(fetch_argmax, improve_argmax, _native.MAX)
