import os

import numpy as np
import pytest


def gpu_arrays():
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        if os.environ.get("PACKMIN_REQUIRE_GPU") == "1":
            pytest.fail(f"PACKMIN_REQUIRE_GPU is 1, but: {error}")
        pytest.skip(f"no GPU: {error}")
    return cupy


@pytest.fixture
def cupy():
    return gpu_arrays()


@pytest.fixture(params=["numpy", "cupy"])
def xp(request):
    """Runs the test once with each kind of array."""
    return np if request.param == "numpy" else gpu_arrays()


@pytest.fixture
def device(xp):
    return "cpu" if xp is np else "cuda"
