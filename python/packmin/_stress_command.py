"""The packmin-stress command, which is a program that lies in the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("packmin-stress"), sys.argv)
