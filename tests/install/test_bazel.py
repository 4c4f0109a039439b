"""Other Bazel projects depend on Packmin, by WORKSPACE and by Bzlmod.

Bazel's own modules come from a registry. So that no network is needed, each has a stand-in: those in modules/ and
tools/offline, the platforms that Bazel carries, and otherwise an empty one.
"""

import re
import shutil

import pytest

from installs import TOOLS, USERS, bazel, check_programs, check_stress
from programs import ROOT

PLATFORMS = """module(name = "platforms")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
"""


def offline_workspace(which, folder):
    return ["--noenable_bzlmod", *(f"--override_repository={p.name}={p}" for p in (ROOT / "tools/offline").iterdir())]


def offline_modules(which, folder):
    bazel(folder, "version", which=which)  # which unpacks it
    (unpacked,) = (TOOLS / which).glob("share/bazel/install/*/embedded_tools")
    shutil.copytree(ROOT / "tools/offline", folder, dirs_exist_ok=True)
    shutil.copytree(USERS / "modules", folder, dirs_exist_ok=True)
    shutil.copytree(unpacked.with_name("platforms"), folder / "platforms")
    (folder / "platforms/MODULE.bazel").write_text(PLATFORMS)
    names = re.findall(r'bazel_dep\(name = "(\w+)"(?!.*None)', (unpacked / "MODULE.bazel").read_text())
    for name in names:
        (folder / name).mkdir(exist_ok=True)
        if not (folder / name / "MODULE.bazel").exists():
            (folder / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')
    alone = "--noenable_workspace" if which == "bazel" else "--incompatible_autoload_externally="
    return [alone, *(f"--override_module={name}={folder / name}" for name in names)]


@pytest.mark.parametrize(
    ("which", "setup", "offline"),
    [
        ("bazel", "bazel/WORKSPACE", offline_workspace),
        ("bazel", "bzlmod/MODULE.bazel", offline_modules),
        ("bazel-8", "bzlmod/MODULE.bazel", offline_modules),
    ],
)
def test_another_project_links_the_header_the_library_and_the_stress_tester(source, tmp_path, which, setup, offline):
    user = source.with_name(tmp_path.name)
    user.mkdir()
    for file in (USERS / setup, USERS / "bazel/BUILD", *USERS.glob("with_*.c")):
        shutil.copy(file, user)
    (tmp_path / "offline").mkdir()
    build = [f"--output_base={tmp_path}/output", "build", *offline(which, tmp_path / "offline")]
    build.append("--spawn_strategy=local")  # a sandbox hides /tmp, where the checkout and so the toolkit may be
    has_kernels = which == "bazel-8"  # which take minutes, while the stress tester's take seconds
    bazel(user, *build, f"--define=cuda={'compute_75' if has_kernels else 'none'}", "//...", which=which)
    check_programs(user / "bazel-bin")
    if not has_kernels:
        bazel(user, *build, "--define=cuda=compute_75", "//:with_stress", which=which)
        check_stress(user / "bazel-bin/with_stress")
