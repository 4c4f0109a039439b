"""<packmin/reduce.h> and <packmin/dense.h> in ctypes, which releases the GIL for every call."""

import ctypes
from collections.abc import Mapping
from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

OPS = {"min": 0, "max": 1, "first": 2, "last": 3}
DENSE_OPS = {"min": 0, "max": 1, "sum": 8, "prod": 9}
NAN_POLICIES = {"skip": 0, "propagate": 4}
STRATEGIES = {"auto": 0, "cas": 1, "lock": 2}
OUT_OF_RANGE = {"raise": 0, "skip_negative": 1, "skip": 2}
SCALES = {"linear": 0, "log": 1}
TYPES = {"f2": 1, "f4": 3, "f8": 4, "i1": 5, "i2": 6, "i4": 7, "i8": 8, "u1": 9, "u2": 10, "u4": 11, "u8": 12}
TYPES |= {"b1": TYPES["u1"], "bfloat16": 2, "M8": 13, "m8": 13}

MAX_N = 256
NARROW_ROWS = 2**32 - 1
WIDE_ROWS = 2**63 - 1
REPORT_BYTES = 32

_EXCEPTIONS = {1: ValueError, 2: IndexError, 3: ValueError, 4: RuntimeError, 5: RuntimeError}


class Growable(Structure):
    """A struct whose first field is its size."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


class Error(Structure):
    _fields_ = (("message", c_char * 256), ("lowest_row", c_uint64), ("row_count", c_uint64))


class Column(Structure):
    _fields_ = (("data", c_void_p), ("type", c_int))


class Context(Growable):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_int),
        ("strategy", c_int),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("report", c_void_p),
        ("threads", c_uint64),
    )


class Table(Growable):
    _fields_ = (
        ("size", c_size_t),
        ("words", c_void_p),
        ("cells", c_uint64),
        ("type", c_int),
        ("op", c_int),
        ("n", c_uint32),
        ("wide", c_uint32),
    )


class Counts(Growable):
    _fields_ = (("size", c_size_t), ("counts", c_void_p), ("cells", c_uint64), ("type", c_int))


class Batch(Growable):
    _fields_ = (
        ("size", c_size_t),
        ("rows", c_uint64),
        ("first_row", c_uint64),
        ("values", c_void_p),
        ("valid", c_void_p),
        ("category", Column),
        ("features", c_uint32),
        ("out_of_range", c_int),
    )


class Axis(Structure):
    _fields_ = (("lo", c_double), ("hi", c_double), ("pixels", c_uint32), ("scale", c_int))


class Canvas(Growable):
    _fields_ = (("size", c_size_t), ("x", Axis), ("y", Axis), ("categories", c_uint64))


class Matrix(Growable):
    _fields_ = (
        ("size", c_size_t),
        ("data", c_void_p),
        ("type", c_int),
        ("rows", c_uint64),
        ("columns", c_uint64),
        ("pitch", c_uint64),
    )


class Range(Structure):
    _fields_ = (("begin", c_uint64), ("end", c_uint64))


class ReduceOptions(Growable):
    _fields_ = (("size", c_size_t), ("op", c_int), ("n", c_uint32), ("range", POINTER(Range)), ("fill", c_char_p))


class ScanOptions(Growable):
    _fields_ = (
        ("size", c_size_t),
        ("op", c_int),
        ("first_column", c_uint64),
        ("carry_values", c_void_p),
        ("carry_columns", c_void_p),
        ("total_values", c_void_p),
        ("total_columns", c_void_p),
        ("fill", c_char_p),
    )


_CONTEXT, _TABLE, _BATCH = POINTER(Context), POINTER(Table), POINTER(Batch)
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "pkm_table_bytes": (_TABLE, POINTER(c_size_t)),
    "pkm_workspace_bytes": (_CONTEXT, _TABLE, c_uint64, POINTER(c_size_t)),
    "pkm_clear": (_CONTEXT, _TABLE),
    "pkm_scatter": (_CONTEXT, _TABLE, _BATCH, Column),
    "pkm_points": (_CONTEXT, _TABLE, _BATCH, POINTER(Canvas), Column, Column),
    "pkm_count_points": (_CONTEXT, POINTER(Counts), _BATCH, POINTER(Canvas), Column, Column),
    "pkm_merge": (_CONTEXT, _TABLE, _TABLE, c_uint64, c_uint64),
    "pkm_widen_table": (_CONTEXT, _TABLE, _TABLE),
    "pkm_decode": (_CONTEXT, _TABLE, c_void_p, c_void_p, c_void_p),
    "pkm_lookup": (_CONTEXT, c_void_p, c_uint64, Column, c_uint64, c_uint64, c_void_p, c_void_p),
    "pkm_finish": (_CONTEXT,),
    "pkm_dense_reduce_workspace_bytes": (_CONTEXT, POINTER(Matrix), POINTER(ReduceOptions), POINTER(c_size_t)),
    "pkm_dense_reduce": (_CONTEXT, POINTER(Matrix), POINTER(ReduceOptions), c_void_p, c_void_p),
    "pkm_dense_scan_workspace_bytes": (_CONTEXT, POINTER(Matrix), POINTER(ScanOptions), POINTER(c_size_t)),
    "pkm_dense_scan": (_CONTEXT, POINTER(Matrix), POINTER(ScanOptions), c_void_p, c_void_p),
}

_library = ctypes.CDLL(str(Path(__file__).with_name("libpackmin.so")))
for _name, _types in _ARGUMENTS.items():
    getattr(_library, _name).argtypes = (*_types, POINTER(Error))

VERSION = "{}.{}.{}".format(*(_library.pkm_version() // unit % 100 for unit in (10000, 100, 1)))


def call(name: str, *arguments: Any) -> None:
    """Calls the library, and raises its message if it fails."""
    error = Error()
    status = getattr(_library, name)(*arguments, error)
    if status:
        raise _EXCEPTIONS[status](error.message.decode())


def ask_bytes(name: str, *arguments: Any) -> int:
    answer = c_size_t()
    call(name, *arguments, answer)
    return answer.value


def choose(name: str, choice: str, choices: Mapping[str, int]) -> int:
    if not isinstance(choice, str) or choice not in choices:
        raise ValueError(f"{name} is {choice!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices[choice]
