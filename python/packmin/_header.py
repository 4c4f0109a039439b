"""The C header, for users' own kernels."""

from pathlib import Path

SUM_CELL_WORDS = {32: 12, 64: 68}  # of pkm_sum_f32 and pkm_sum_f64


def include_dir() -> str:
    """The folder to give a compiler with -I, so that `#include <packmin.h>` works."""
    return str(Path(__file__).with_name("include"))


def header_source() -> str:
    """The text of <packmin.h>, which includes nothing: put it before a kernel's source for NVRTC or CuPy."""
    return Path(include_dir(), "packmin.h").read_text(encoding="utf-8")
