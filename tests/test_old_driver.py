"""The library's message under a driver that is too old, which a stand-in plays."""

import re

import pytest

import programs

DRIVER = "int cuDriverGetVersion(int *version) { *version = 11080; return 0; }"
CALL = """import ctypes, pathlib, struct, packmin
on_gpu, error = struct.pack("Qi44x", 56, 1), ctypes.create_string_buffer(272)  # a pkm_context and a pkm_error
print(ctypes.CDLL(pathlib.Path(packmin.__file__).with_name("libpackmin.so")).pkm_finish(on_gpu, error), error.value)
"""


def test_too_old_a_driver_is_named_with_the_version_that_is_needed(tmp_path):
    (tmp_path / "driver.c").write_text(DRIVER)
    programs.output_of("cc", "-shared", "-fPIC", tmp_path / "driver.c", "-o", tmp_path / "libcuda.so.1")
    printed = programs.python(CALL, LD_LIBRARY_PATH=str(tmp_path))
    if "built without CUDA" in printed:
        pytest.skip("built without CUDA")
    assert re.match(r"4 .*the NVIDIA driver is too old. It supports CUDA 11\.8, .* for CUDA 1\d\.0 or later", printed)
