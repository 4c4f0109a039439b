"""Prints what a compiler needs to use this package's headers and libraries."""

import argparse
from pathlib import Path

from ._header import include_dir

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m packmin", description=__doc__)
    parser.add_argument("--cflags", action="store_true", help="to compile")
    parser.add_argument("--libs", action="store_true", help="to link. If the stress tester is used, link with nvcc")
    asked, folder = parser.parse_args(), Path(__file__).parent
    if not (asked.cflags or asked.libs):
        parser.error("give --cflags, --libs or both")
    libraries = f"-L{folder} -Xlinker -rpath={folder} -lpackmin_stress -lpackmin -lm -lpthread"
    print(*[f"-I{include_dir()}"] * asked.cflags, *[libraries] * asked.libs)
