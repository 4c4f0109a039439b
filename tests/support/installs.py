"""What the tests of installs and toolchains share."""

import os
import re
import sys
from functools import partial

import programs
from programs import ROOT

TOOLS = ROOT / ".tools"
USERS = ROOT / "tests/install"
ANSWER = "argmin 1, top 1 3 2\n"
IN_PYTHON = """
import sys, packmin
arrays = __import__(sys.argv[1])
index, values = arrays.zeros(4, "i4"), arrays.asarray([3.0, 1, 2, 1])
print(f"argmin {packmin.scatter(index, values, 1)[1][0]}, top", *packmin.scatter(index, values, 1, n=3)[1][0].tolist())
"""

TOOL_FOLDERS = [str(TOOLS / "cmake/bin"), *os.get_exec_path()]
WITHOUT_NVCC = [folder for folder in TOOL_FOLDERS if not os.path.exists(f"{folder}/nvcc")]
run = partial(programs.output_of, timeout=1800, PYTHONPATH="", PATH=os.pathsep.join(WITHOUT_NVCC), CUDA_PATH="")
run_with_nvcc = partial(run, PATH=os.pathsep.join([os.environ.get("CUDA_HOME", "") + "/bin", *TOOL_FOLDERS]))
pip_install = partial(run, sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir", "--target")


def cmake(project, build, *flags):
    run("cmake", "-GNinja", "-S", project, "-B", build, *flags)
    run("cmake", "--build", build)


def bazel(folder, *arguments, which="bazel"):
    """Runs in any folder."""
    script = 'cd "$1" && source tools/setup.sh && cd "$2" && bazel --batch "${@:3}"'
    return run_with_nvcc("bash", "-c", script, "-", ROOT, folder, *arguments, WHICH_BAZEL=which)


def check_stress(program):
    """with_stress.c is wrong."""
    report = run(program, "--seed=1", status=1)
    assert "--seed 1" in report
    assert "smallest failing input found: rows: 1," in report


def check_programs(folder):
    assert run(folder / "with_header") == run(folder / "with_library") == ANSWER
    check_stress(folder / "with_stress")


def check_pkg_config_for_stress(prefix, folder):
    flags = run("pkg-config", "--cflags", "--libs", "packmin-stress", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig").split()
    run("cc", USERS / "with_stress.c", *flags, "-o", folder / "program")
    check_stress(folder / "program")


def check_stress_command(*command, only="*cpu/*"):
    assert "no mismatch" in run(*command, "--seed=1", "--size=small", "--rounds=40", f"--only={only}")


def in_python(site, arrays="numpy", python=sys.executable):
    return run(python, "-c", IN_PYTHON, arrays, cwd=site, PYTHONPATH=str(site))


def dynamic_section(library, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "-d", library))
