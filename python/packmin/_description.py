"""What a table is, apart from its words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _native
from ._types import DType, dtype_of, type_name


@dataclass(frozen=True)
class Description:
    shape: tuple[int, ...]
    dtype: DType | None
    op: str
    nan: str
    n: int | None
    wide: bool

    @staticmethod
    def checked(shape: Any, dtype: Any, op: str, nan: str, n: Any, wide: bool = False) -> Description:
        dtype = None if dtype is None else dtype_of(dtype)
        shape, n, wide = _native.describe(shape, dtype, op, nan, n, wide)
        return Description(shape, dtype, op, nan, n, wide)

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape if self.n is None else (*self.shape, self.n)

    @property
    def words_shape(self) -> tuple[int, ...]:
        return (*self.result_shape, 2) if self.wide else self.result_shape

    def fields(self) -> dict[str, Any]:
        """The arguments of `checked`, as JSON can hold them."""
        return vars(self) | {"dtype": None if self.dtype is None else type_name(self.dtype)}

    def arguments(self) -> tuple[Any, ...]:
        """As the extension takes them."""
        return self.shape, self.dtype, self.op, self.nan, self.n, self.wide
