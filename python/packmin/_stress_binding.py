"""Runs the stress tester, through lib/stress/binding.c.

It gets a thread of its own, since it cannot come back from a hang or a fault on the GPU. That thread is then left
waiting, and the caller gets an error.
"""

import ctypes
import functools
import threading
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

MATCHED, MISMATCH, REFUSED, FAILED = 0, 1, 2, 4


class RawBatch(ctypes.Structure):
    """A pkm_stress_batch."""

    _fields_ = (
        ("size", c_size_t),
        ("table", c_void_p),
        *((name, c_uint64) for name in ("cells", "count")),
        *((name, c_void_p) for name in ("cell", "value", "row")),
        *((name, c_uint32) for name in ("blocks", "threads")),
    )


_Reduce = CFUNCTYPE(None, POINTER(RawBatch))
_OnMismatch = CFUNCTYPE(None, c_uint32, c_void_p, c_void_p, c_uint64, c_uint32)
_OnEnd = CFUNCTYPE(None, c_int, c_char_p)


class _Request(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("on_gpu", "type", "op", "n", "wide", "is_plain")),
        ("reduce", _Reduce),
        ("on_mismatch", _OnMismatch),
        ("on_end", _OnEnd),
    )


_one_at_a_time = threading.Lock()
_fatal_reports: list[str] = []


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).with_name("libpackmin_stress_python.so")))


def run(
    subject: tuple[int, ...], flags: list[str], reduce: Callable[[RawBatch], None], on_mismatch: Callable[..., None]
) -> tuple[int, str]:
    """The exit status and all that was printed. `subject` has the integers of a _Request."""
    library = _library()
    errors: list[BaseException] = []
    ends: list[tuple[int, str]] = []
    has_ended = threading.Event()

    def wait() -> None:
        while not has_ended.wait(0.1):  # a signal does not end a wait under every handler
            pass

    def stop(error: BaseException) -> None:
        errors.append(error)
        library.pkmi_stress_stop(1)

    def reduce_or_stop(batch: "ctypes._Pointer[RawBatch]") -> None:
        try:
            if not errors:
                reduce(batch.contents)
        except BaseException as error:
            stop(error)

    def end(status: int, report: bytes) -> None:
        ends.append((status, report.decode()))
        has_ended.set()
        if status == FAILED:
            threading.Event().wait()

    request = _Request(*subject, _Reduce(reduce_or_stop), _OnMismatch(on_mismatch), _OnEnd(end))
    argv = (c_char_p * (len(flags) + 2))(b"stress", *(flag.encode() for flag in flags))
    tester = threading.Thread(
        target=library.pkmi_stress_run, args=(ctypes.byref(request), len(flags) + 1, argv), daemon=True
    )
    with _one_at_a_time:
        if _fatal_reports:
            raise RuntimeError(f"the stress tester cannot run again in this process, after\n{_fatal_reports[0]}")
        library.pkmi_stress_stop(0)
        _fatal_reports.append("an interruption that did not wait for its trial to end")
        tester.start()
        try:
            wait()
        except BaseException as interruption:
            stop(interruption)
            wait()
        status, report = ends[0]
        _fatal_reports[:] = [report] if status == FAILED else []
        if status != FAILED:
            tester.join()
    if errors:
        raise errors[0]
    return status, report
