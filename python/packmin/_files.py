"""Saved tables, in the format that docs/saved-tables.md lays out."""

import contextlib
import errno
import hashlib
import json
import math
import os
import re
import secrets
import shutil
import stat
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._description import Description, Plane
from ._native import WIDE_ROWS, Call, whole_number
from ._places import Place

_MAGIC = b"\x89PACKMIN"
_SLOTS_VERSION = 1  # selections stay in it, so that every release opens them
_SUMS_VERSION = _VERSION = 2
_START = struct.Struct("<8sII")
_DIGEST_BYTES = 32
_MOST_DESCRIPTION_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20
# NumPy's parser takes far more than names, and some of that, such as a time unit divided by 0, kills the process.
_DTYPE_NAME = re.compile(r"[<>=|]?\w+(\[([1-9]\d*)?[a-zA-Z]+\])?", re.ASCII)
_COMMON_TYPES = {"shape": list, "dtype": str | None, "op": str, "nan": str}
_JSON_TYPES: dict[int, dict[str, Any]] = {
    _SLOTS_VERSION: _COMMON_TYPES | {"n": int | None, "wide": bool, "next_row": int},
    _SUMS_VERSION: _COMMON_TYPES | {"specials": bool, "sums": list, "squares": list},
}


class Header(NamedTuple):
    description: Description
    next_row: int  # for a selection
    planes: list[Plane]  # for any other op


def write_slots(file: BinaryIO, description: Description, next_row: int, words: NDArray[Any]) -> None:
    _write(file, _SLOTS_VERSION, description.fields() | {"next_row": next_row}, [words])


def write_sums(file: BinaryIO, description: Description, planes: dict[Plane, NDArray[Any]]) -> None:
    fields = {key: description.fields()[key] for key in _COMMON_TYPES} | {"specials": ("specials", 0) in planes}
    digits = {key: [digit for part, digit in planes if part == key] for key in ("sums", "squares")}
    _write(file, _SUMS_VERSION, fields | digits, planes.values())


def _write(file: BinaryIO, version: int, fields: dict[str, Any], arrays: Iterable[NDArray[Any]]) -> None:
    text = json.dumps(fields).encode()
    text += b" " * (-len(text) % 16)
    digest = hashlib.sha256()
    parts: list[Any] = [each.reshape(-1).view(np.uint8).data for each in arrays]
    for part in (_START.pack(_MAGIC, version, len(text)), text, *parts):
        digest.update(part)
        file.write(part)
    file.write(digest.digest())


def read_header(file: BinaryIO, name: str) -> Header:
    """The whole file is checked, a block at a time, before memory is taken for its words. It is left at those."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = _read_description(file, name)
    description = header.description
    shape = (len(header.planes), *description.shape) if description.accumulates else description.words_shape
    start = file.tell()
    expected = start + 8 * math.prod(shape) + _DIGEST_BYTES
    if size != expected:
        fault = "is truncated or damaged" if size < expected else "is damaged"
        raise ValueError(f"{name} {fault}: it has {size:,} bytes, but describes a file of {expected:,}")

    file.seek(0)
    digest = hashlib.sha256()
    for left in range(size - _DIGEST_BYTES, 0, -_BLOCK_BYTES):
        digest.update(file.read(min(left, _BLOCK_BYTES)))
    if file.read() != digest.digest():
        raise ValueError(f"{name} is damaged: its checksum does not match its contents")
    file.seek(start)
    return header


def read_words(file: BinaryIO, name: str, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    words: NDArray[Any] = Call(Place()).empty(shape, dtype, f"the table in {name}").array
    if file.readinto(words.reshape(-1).view(np.uint8)) != words.nbytes:  # type: ignore[attr-defined]
        raise ValueError(f"{name} was truncated while it was read")
    return words


def _read_description(file: BinaryIO, name: str) -> Header:
    start = file.read(_START.size)
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise ValueError(f"{name} is not a saved Packmin table")
    if len(start) < _START.size:
        raise ValueError(f"{name} is truncated: it has only {len(start)} bytes")
    _, version, length = _START.unpack(start)
    if version > _VERSION:
        raise ValueError(f"{name} has format version {version}, newer than this release's {_VERSION}: upgrade Packmin")
    if version == 0 or length > _MOST_DESCRIPTION_BYTES:
        raise ValueError(f"{name} is damaged: its header is not valid")
    text = file.read(length)
    if len(text) < length:
        raise ValueError(f"{name} is truncated or damaged: it ends within its description")
    try:
        return _parse_description(version, text)
    except (ArithmeticError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is damaged: its description is not valid ({error})") from None


def _parse_description(version: int, text: bytes) -> Header:
    fields = dict(json.loads(text))
    for key, value in fields.items():
        if not isinstance(value, _JSON_TYPES[version][key]):
            raise TypeError(f"{key} is {value!r}")
    if fields["dtype"] is not None and not _DTYPE_NAME.fullmatch(fields["dtype"]):
        raise ValueError(f"dtype is {fields['dtype']!r}")
    if version == _SLOTS_VERSION:
        next_row, planes = whole_number("next_row", fields.pop("next_row"), WIDE_ROWS), []
        description = Description.checked(**fields)
    else:
        next_row, planes = 0, [("counts", 0), ("specials", 0)] if fields.pop("specials") else [("counts", 0)]
        planes += [
            (key, whole_number("a digit", each, WIDE_ROWS)) for key in ("sums", "squares") for each in fields.pop(key)
        ]
        description = Description.checked(**fields, n=None)
        if planes != [each for each in description.planes(0, description.digit_count or 0) if each in planes]:
            raise ValueError("it lists planes that its dtype and op lack, or lists them out of order")
    if description.accumulates != (version == _SUMS_VERSION):
        raise ValueError(f"op is {description.op!r} in format version {version}")
    np.broadcast_to(np.uint64(0), description.words_shape)  # takes no memory, but refuses an impossible shape
    return Header(description, next_row, planes)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on the disk."""
    old = _replaceable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".packmin-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if old:
                _inherit(draft, target, old)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _replaceable(path: str | os.PathLike[str]) -> os.stat_result | None:
    """The file that is there, if any. A rename asks only the folder's permission, so the file's is asked here."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        return None
    if not (stat.S_ISREG(old.st_mode) or stat.S_ISDIR(old.st_mode)):
        raise OSError(errno.EINVAL, "Not a regular file, so a table cannot replace it", os.fspath(path))
    os.close(os.open(path, os.O_WRONLY))
    return old


def _inherit(draft: Path, target: Path, old: os.stat_result) -> None:
    """Gives the draft the old file's owner, group, permissions and access lists."""
    new = draft.stat()
    mode = stat.S_IMODE(old.st_mode)
    try:
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
    except OSError:
        if new.st_uid != old.st_uid:
            reason = "Another user's file, which would lose its owner if a table replaced it"
            raise PermissionError(errno.EPERM, reason, str(target)) from None
        # The owner is not in the old group. The new group must gain nothing, so it gets what everyone has.
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with contextlib.suppress(FileNotFoundError):
        shutil.copystat(target, draft)
    draft.chmod(mode)
