"""Producers of Arrow's C interfaces that pyarrow's own build lacks: columns on a GPU, and the device's stream."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_int32, c_int64, c_void_p

import numpy as np

_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
_STREAM_NAME = b"arrow_device_array_stream"


class Array(Structure):
    pass


Array._fields_ = (
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", POINTER(Array)),
    ("release", c_void_p),
    ("private_data", c_void_p),
)


class DeviceArray(Structure):
    _fields_ = (("array", Array), ("id", c_int64), ("type", c_int32), ("event", c_void_p), ("reserved", c_int64 * 3))


_Getter = CFUNCTYPE(c_int, c_void_p, c_void_p)


class DeviceStream(Structure):
    _fields_ = (
        ("type", c_int32),
        ("get_schema", _Getter),
        ("get_next", _Getter),
        ("get_last_error", c_void_p),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


class OnlyArray:
    def __init__(self, column):
        self.column = column

    def __arrow_c_array__(self, requested_schema=None):
        return self.column.__arrow_c_array__()


class OnGpu:
    """A pyarrow array whose buffers have been copied to the GPU, as cuDF's are. `event` marks its producer's work."""

    def __init__(self, column, event=None):
        import cupy

        self.column, self.event = column, c_void_p(event and event.ptr)
        buffers = [*column.buffers(), *(column.dictionary.buffers() if hasattr(column, "dictionary") else [])]
        self.copies = {
            part.address: cupy.asarray(np.frombuffer(part, np.uint8)) for part in buffers if part is not None
        }

    def __arrow_c_device_array__(self, requested_schema=None):
        schema, capsule = self.column.__arrow_c_device_array__()
        exported = DeviceArray.from_address(_pointer_in(capsule, b"arrow_device_array"))
        exported.id, exported.type, exported.event = 0, 2, ctypes.addressof(self.event) if self.event else None
        self._point_at_copies(exported.array)
        return schema, capsule

    def _point_at_copies(self, array):
        for i in range(array.n_buffers):
            array.buffers[i] = array.buffers[i] and self.copies[array.buffers[i]].data.ptr
        for part in [*array.children[: array.n_children], *([array.dictionary] if array.dictionary else [])]:
            self._point_at_copies(part.contents)


class OnlyDeviceStream:
    """It can be read only once."""

    def __init__(self, chunks):
        self.chunks = list(chunks)
        self.unread = iter(self.chunks)
        kind = 2 if isinstance(self.chunks[0], OnGpu) else 1
        release = CFUNCTYPE(None, c_void_p)(lambda _: None)
        self.stream = DeviceStream(kind, _Getter(self._get_schema), _Getter(self._get_next), None, release)

    def __arrow_c_device_stream__(self, requested_schema=None):
        return _new_capsule(ctypes.addressof(self.stream), _STREAM_NAME, None)

    def _get_schema(self, _, out):
        getattr(self.chunks[0], "column", self.chunks[0]).type._export_to_c(out)
        return 0

    def _get_next(self, _, out):
        ctypes.memset(out, 0, ctypes.sizeof(DeviceArray))
        if (chunk := next(self.unread, None)) is not None:
            capsule = chunk.__arrow_c_device_array__()[1]
            address = _pointer_in(capsule, b"arrow_device_array")
            ctypes.memmove(out, address, ctypes.sizeof(DeviceArray))
            DeviceArray.from_address(address).array.release = None  # it has moved
        return 0
