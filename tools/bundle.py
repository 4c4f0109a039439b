"""Prints a header with its own includes written in place, as one file to copy."""

import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)


def bundle(path: Path, done: set[Path]) -> str:
    if path in done:
        return ""
    done.add(path)
    return INCLUDE.sub(lambda include: bundle(path.parent / include[1], done), path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    sys.stdout.write(bundle(Path(sys.argv[1]), set()))
