import os

import numpy as np
import pytest

import kinds

# numba-cuda 0.30.4 still names a function that NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)
# JAX would take most of the GPU from the other libraries.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(params=["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def xp(request):
    """Runs the test with NumPy, and with CuPy."""
    return __import__(request.param)


@pytest.fixture
def device(xp):
    return "cpu" if xp is np else "cuda"


@pytest.fixture(params=[*kinds.ON_CPU, *kinds.ON_GPU])
def kind(request):
    """Runs the test with every library's arrays: a function that makes one from a NumPy array."""
    return kinds.maker(request.param)


@pytest.fixture(params=kinds.ON_GPU)
def gpu_kind(request):
    return kinds.maker(request.param)
