"""Runs programs for the tests that are written in Python."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def environment(**variables):
    paths = [
        *(str(ROOT / folder) for folder in ("python", "python/tests", "tests/support")),
        os.environ.get("PYTHONPATH", ""),
    ]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | variables


def output_of(*command, cwd=None, status=0, timeout=300, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def python(source, *arguments, **variables):
    return output_of(sys.executable, "-c", source, *map(str, arguments), **variables)


def tracked(*patterns):
    """The project's files, committed or not."""
    listed = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns, cwd=ROOT)
    return [name for name in listed.splitlines() if (ROOT / name).is_file()]
