"""What a table is, apart from its words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from . import _abi
from ._checks import shape_of, whole_number
from ._types import DType, dtype_of, type_code, type_name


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
        n = None if n is None else whole_number("n", n, _abi.MAX_N, least=1)
        wide = bool(wide) or (dtype is not None and dtype.itemsize == 8)
        description = Description(shape_of("shape", shape), dtype, op, nan, n, wide)
        _abi.ask_bytes("pkm_table_bytes", description.struct(None))
        return description

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape if self.n is None else (*self.shape, self.n)

    @property
    def words_shape(self) -> tuple[int, ...]:
        return (*self.result_shape, 2) if self.wide else self.result_shape

    def fields(self) -> dict[str, Any]:
        """The arguments of `checked`, as JSON can hold them."""
        return vars(self) | {"dtype": None if self.dtype is None else type_name(self.dtype)}

    def struct(self, words: int | None) -> _abi.Table:
        return _abi.Table(
            words=words,
            cells=whole_number("the number of cells", math.prod(self.shape), _abi.WIDE_ROWS),
            type=type_code("values", self.dtype),
            op=_abi.choose("op", self.op, _abi.OPS) | _abi.choose("nan", self.nan, _abi.NAN_POLICIES),
            n=self.n or 1,
            wide=self.wide,
        )
