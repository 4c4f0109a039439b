"""The few calls of the CUDA driver that work the same for every array library."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

DEFAULT_STREAM = 1  # CU_STREAM_LEGACY, which both array protocols use in place of 0

_EVENT_DISABLE_TIMING = 2
_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RuntimeError(f"no GPU can be used: {error}") from None
    _check(driver, "no GPU can be used", driver.cuInit(0))
    return driver


def _check(driver: ctypes.CDLL, doing: str, status: int) -> None:
    if status:
        reason = c_char_p()
        driver.cuGetErrorString(status, byref(reason))
        raise RuntimeError(f"{doing}: {(reason.value or b'error %d' % status).decode()}")


def _call(name: str, *arguments: Any) -> None:
    _check(_driver(), f"CUDA failed in {name}", getattr(_driver(), name)(*arguments))


def _ask(name: str, kind: Any, *arguments: Any) -> int:
    answer = kind()
    _call(name, byref(answer), *arguments)
    return int(answer.value or 0)


def gpu_count() -> int:
    return _ask("cuDeviceGetCount", c_int)


def current_gpu() -> int:
    return _ask("cuCtxGetDevice", c_int) if _ask("cuCtxGetCurrent", c_void_p) else 0


def gpu_holding(address: int) -> int:
    """An empty array may have no address, and then belongs to the current GPU."""
    if not address:
        return current_gpu()
    return _ask("cuPointerGetAttribute", c_int, _POINTER_ATTRIBUTE_DEVICE_ORDINAL, c_void_p(address))


@functools.cache
def memory_bytes(gpu: int) -> int:
    return _ask("cuDeviceTotalMem_v2", c_size_t, gpu)


@functools.cache
def _primary_context(gpu: int) -> c_void_p:
    return c_void_p(_ask("cuDevicePrimaryCtxRetain", c_void_p, gpu))


@contextmanager
def using(gpu: int) -> Iterator[None]:
    """Makes a GPU current for libpackmin and for the array libraries, which all share its primary context."""
    _call("cuCtxPushCurrent_v2", _primary_context(gpu))
    try:
        yield
    finally:
        _ask("cuCtxPopCurrent_v2", c_void_p)


def order(first: int, then: int) -> None:
    """Work queued from now on in stream `then` starts after the work already queued in stream `first`."""
    event = c_void_p(_ask("cuEventCreate", c_void_p, _EVENT_DISABLE_TIMING))
    try:
        _call("cuEventRecord", event, c_void_p(first))
        _call("cuStreamWaitEvent", c_void_p(then), event, 0)
    finally:
        _call("cuEventDestroy_v2", event)


def wait_for(stream: int) -> None:
    _call("cuStreamSynchronize", c_void_p(stream))


def copy(to: int, source: int, size: int, stream: int) -> None:
    if size:
        _call("cuMemcpyAsync", c_void_p(to), c_void_p(source), c_size_t(size), c_void_p(stream))


def zero(address: int, size: int, stream: int) -> None:
    if size:
        _call("cuMemsetD8Async", c_void_p(address), 0, c_size_t(size), c_void_p(stream))
