"""A pytest plug-in: without a GPU, a test marked `gpu` is skipped, or fails if PACKMIN_REQUIRE_GPU is 1."""

import os

import pytest

from packmin import _native


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            _native.gpu_count()
        except RuntimeError as error:
            if os.environ.get("PACKMIN_REQUIRE_GPU") == "1":
                pytest.fail(f"PACKMIN_REQUIRE_GPU is 1, but {error}")
            pytest.skip(str(error))
