"""As little of CuPy as Packmin uses, over the stand-in driver."""

import ctypes
import math
import threading
from types import SimpleNamespace

import numpy as np

UNKNOWN, HOST, DEVICE = range(3)

driver = ctypes.CDLL("libcuda.so.1")
state = threading.local()  # its `stream` is the current one, and `memory_type` that of new arrays


class MemoryPointer:
    mem = None  # no pool's, so Packmin asks the driver where it is

    def __init__(self, block, gpu):
        self.block, self.ptr, self.device_id = block, block.ctypes.data, gpu

    def __add__(self, offset):
        return MemoryPointer(self.block[offset:], self.device_id)


def alloc(size, gpu=None):
    memory = MemoryPointer(np.empty(size, np.uint8), driver.stand_in_gpu() if gpu is None else gpu)
    kind = getattr(state, "memory_type", DEVICE)
    driver.stand_in_register(ctypes.c_size_t(memory.ptr), ctypes.c_size_t(size), kind, memory.device_id)
    return memory


cuda = SimpleNamespace(
    alloc=alloc,
    get_current_stream=lambda: SimpleNamespace(ptr=getattr(state, "stream", 0)),
    memory=SimpleNamespace(PooledMemory=MemoryPointer),
)


class ndarray:
    def __init__(self, shape, dtype, memory=None):
        self.data = memory or alloc(math.prod(shape) * dtype.itemsize)
        self.host = np.ndarray(shape, dtype, self.data.block)
        self.__cuda_array_interface__ = self.host.__array_interface__


def asarray(data, order=None, gpu=0):
    if isinstance(data, ndarray):
        return data
    data = np.asarray(data)
    array = ndarray(data.shape, data.dtype, alloc(data.nbytes, gpu))
    array.host[...] = data
    return array
