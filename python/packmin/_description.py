"""What a table is, apart from its words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _native
from ._types import DType, dtype_of, type_name

Plane = tuple[str, int]  # "counts", "specials", "sums" or "squares", and for the last two, a digit


@dataclass(frozen=True)
class Description:
    shape: tuple[int, ...]
    dtype: DType | None
    op: str
    nan: str
    n: int | None
    wide: bool
    digit_count: int | None  # that its sums can need: 0 if it only counts, and None for a selection

    @staticmethod
    def checked(shape: Any, dtype: Any, op: str, nan: str, n: Any, wide: bool = False) -> Description:
        dtype = None if dtype is None else dtype_of(dtype)
        shape, n, wide, digit_count = _native.describe(shape, dtype, op, nan, n, wide)
        return Description(shape, dtype, op, nan, n, wide, digit_count)

    @property
    def accumulates(self) -> bool:
        return self.digit_count is not None

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape if self.n is None else (*self.shape, self.n)

    @property
    def words_shape(self) -> tuple[int, ...]:
        return (*self.result_shape, 2) if self.wide else self.result_shape

    def planes(self, first: int, end: int) -> list[Plane]:
        """Those of a table of counts or sums that has these digits, in their order."""
        planes = [("counts", 0), ("specials", 0)] if self.digit_count else [("counts", 0)]
        squares = range(2 * first, 2 * end) if self.op in ("var", "std") else ()
        return planes + [("sums", digit) for digit in range(first, end)] + [("squares", digit) for digit in squares]

    def fields(self) -> dict[str, Any]:
        """The arguments of `checked`, as JSON can hold them."""
        dtype = None if self.dtype is None else type_name(self.dtype)
        return {"shape": self.shape, "dtype": dtype, "op": self.op, "nan": self.nan, "n": self.n, "wide": self.wide}

    def arguments(self) -> tuple[Any, ...]:
        """As the extension takes them."""
        return self.shape, self.dtype, self.op, self.nan, self.n, self.wide
