import shutil
from functools import partial

import pytest

import programs
from installs import run
from programs import ROOT


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A copy of the checkout."""
    copy = tmp_path_factory.mktemp("source") / "packmin"
    for name in programs.tracked():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    git = partial(run, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", cwd=copy)
    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "--no-gpg-sign", "--message=Copy")
    return copy
