"""As little of CuPy as Packmin uses, over the stand-in driver."""

import ctypes
import math
import threading
from types import SimpleNamespace

import numpy as np

UNKNOWN, HOST, DEVICE = range(3)

driver = ctypes.CDLL("libcuda.so.1")
state = threading.local()  # its `stream` is the current one, and `memory_type` that of new arrays


def alloc(size, gpu=None):
    gpu, block = driver.stand_in_gpu() if gpu is None else gpu, np.empty(size, np.uint8)
    address, size = ctypes.c_size_t(block.ctypes.data), ctypes.c_size_t(size)
    driver.stand_in_register(address, size, getattr(state, "memory_type", DEVICE), gpu)
    return SimpleNamespace(ptr=address.value, device_id=gpu, block=block)


cuda = SimpleNamespace(alloc=alloc, get_current_stream=lambda: SimpleNamespace(ptr=getattr(state, "stream", 0)))


class ndarray:
    def __init__(self, shape, dtype, memory=None):
        self.data = memory or alloc(math.prod(shape) * dtype.itemsize)
        self.host = self.data.block.view(dtype).reshape(shape)
        self.__cuda_array_interface__ = self.host.__array_interface__


def asarray(data, order=None, gpu=0):
    if isinstance(data, ndarray):
        return data
    data = np.asarray(data)
    array = ndarray(data.shape, data.dtype, alloc(data.nbytes, gpu))
    array.host[...] = data
    return array
