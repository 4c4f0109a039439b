"""Copies a source file with one passage replaced: mutate.py SOURCE OLD NEW OUTPUT."""

import sys
from pathlib import Path


def main(source: str, old: str, new: str, output: str) -> None:
    text = Path(source).read_text()
    if text.count(old) != 1:
        sys.exit(f"{source} has {text.count(old)} copies of {old!r}, not one: update the broken variant for {output}")
    Path(output).write_text(text.replace(old, new))


if __name__ == "__main__":
    main(*sys.argv[1:])
