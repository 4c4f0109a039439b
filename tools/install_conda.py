"""usage: install_conda.py FOLDER SPECS...

Installs conda-forge packages into a folder, on a machine with no conda. A spec like no:NAME=VERSION leaves a dependency
out.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, specs: list[str]) -> None:
    cache = prefix.parent / "cache"
    left_out = [spec.removeprefix("no:").split("=") for spec in specs if spec.startswith("no:")]
    assumed = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in left_out
    ]
    records = await rattler.solve(
        ["conda-forge"],
        [spec for spec in specs if not spec.startswith("no:")],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=[*rattler.VirtualPackage.detect(), *assumed],
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # rattler's threads sometimes crash an interpreter that is shutting down
