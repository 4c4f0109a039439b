"""Each library's arrays, to and from NumPy, by that library's own means."""

import functools

import numpy as np
import pytest

ON_CPU = ["numpy", "torch", "jax"]
ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch:gpu", "jax:gpu", "numba")]


def maker(name):
    return functools.partial(convert, name)


def convert(name, array):
    array = np.array(array)
    library, _, gpu = name.partition(":")
    if library == "cupy":
        import cupy

        return cupy.asarray(array)
    if library == "torch":
        import torch

        return torch.from_numpy(array).to("cuda" if gpu else "cpu")
    if library == "jax":
        import jax.experimental

        with (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True):
            return jax.device_put(array, jax.devices("gpu" if gpu else "cpu")[0])
    if library == "numba":
        from numba import cuda

        return cuda.to_device(array)
    return array


def host(array):
    if hasattr(array, "copy_to_host"):
        return array.copy_to_host()
    if hasattr(array, "cpu"):
        return array.cpu().numpy()
    return array.get() if hasattr(array, "get") else np.asarray(array)


class OnlyDLPack:
    """An array of a library that Packmin has never heard of."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyCudaInterface:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes
