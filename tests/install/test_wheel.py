"""The wheel that `./run wheel` builds, with CUDA 12.9, is all that a user needs."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from installs import (
    ANSWER,
    TOOLS,
    USERS,
    check_stress,
    check_stress_command,
    dynamic_section,
    in_python,
    pip_install,
    run,
    run_with_nvcc,
)
from programs import ROOT

PROGRAMS = ["libpackmin.so", "_native.abi3.so", "libpackmin_stress_python.so", "packmin-stress"]
PYTHONS = {"this": sys.executable, "3.10": TOOLS / "manylinux/bin/python"}


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """A folder with the wheel, its source, its build and its install."""
    folder = tmp_path_factory.mktemp("wheel")
    own = shutil.copytree(source, folder / "source", symlinks=True)
    (own / ".tools").symlink_to(TOOLS)
    settings = [f"-Cbuild-dir={folder}/build", "-Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run(own / "run", "wheel", *settings, WHEEL_FOLDER=str(folder))
    pip_install(folder / "site", *folder.glob("*.whl"))
    return folder


def flags_of(wheel):
    return run(sys.executable, "-m", "packmin", "--cflags", "--libs", PYTHONPATH=str(wheel / "site")).split()


def exports(library):
    return sorted(run("nm", "-D", "--defined-only", "--format=just-symbols", library).split())


def compile_commands(wheel):
    return json.loads((wheel / "build/compile_commands.json").read_text())


@pytest.mark.parametrize(
    ("python", "arrays"), [("this", "numpy"), ("3.10", "numpy"), pytest.param("this", "cupy", marks=pytest.mark.gpu)]
)
def test_it_runs(wheel, python, arrays):
    assert in_python(wheel / "site", arrays, PYTHONS[python]) == ANSWER


def test_it_is_small_typed_and_needs_no_toolkit(wheel):
    (file,) = wheel.glob("*.whl")
    assert file.stat().st_size < 40e6
    assert {"packmin/py.typed", "packmin/_native.pyi"} <= set(zipfile.ZipFile(file).namelist())
    for name in PROGRAMS:
        program = wheel / "site/packmin" / name
        needed = dynamic_section(program, "NEEDED")
        assert needed
        assert all(re.match(r"ld-linux|lib(c|m|dl|rt|pthread|packmin)\.", name) for name in needed), needed
        assert {*dynamic_section(program, "RPATH"), *dynamic_section(program, "RUNPATH")} <= {"$ORIGIN"}


def test_one_wheel_serves_every_python_from_3_10_and_glibc_from_2_28(wheel):
    (file,) = wheel.glob("*.whl")
    assert file.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    audit = " ".join(run(sys.executable, "-m", "auditwheel", "show", file).split())
    assert int(re.search(r'following platform tag: "manylinux_2_(\d+)', audit)[1]) <= 28
    commands = [entry["command"] for entry in compile_commands(wheel) if "/python/native/" in entry["file"]]
    assert {"-DPy_LIMITED_API=0x030a0000" in command for command in commands} == {True}
    assert exports(wheel / "site/packmin/_native.abi3.so") == ["PyInit__native"]


def test_it_has_cuda_12_code_for_the_oldest_and_the_newest_generation(wheel):
    generations = {int(code) // 10 for code in re.findall(r"\d+", run_with_nvcc("nvcc", "--list-gpu-code"))}
    commands = [entry["command"] for entry in compile_commands(wheel) if entry["file"].endswith(".cu")]
    assert "release 12.9" in run(commands[0].split()[0], "--version")
    for command in commands:
        assert {min(generations), max(generations)} <= {int(code) // 10 for code in re.findall(r"sm_(\d+)", command)}


@pytest.mark.parametrize("name", ["with_header", "with_library"])
def test_its_headers_and_library_serve_a_c_program(wheel, tmp_path, name):
    run("cc", USERS / f"{name}.c", *flags_of(wheel), "-o", tmp_path / name)
    assert run(tmp_path / name) == ANSWER


@pytest.mark.parametrize("nvcc", ["nvcc", TOOLS / "cuda-12.0/bin/nvcc"], ids=["this nvcc", "CUDA 12.0"])
def test_its_stress_tester_links_under_any_nvcc(wheel, tmp_path, nvcc):
    run_with_nvcc(nvcc, USERS / "with_stress.c", *flags_of(wheel), "-o", tmp_path / "on_cpu")
    check_stress(tmp_path / "on_cpu")
    run_with_nvcc(nvcc, "-arch=sm_75", ROOT / "tests/stress/example.cu", *flags_of(wheel), "-o", tmp_path / "on_gpu")
    assert "--seed" in run(tmp_path / "on_gpu", "--help")


@pytest.mark.parametrize("only", ["*cpu/*", pytest.param("*gpu/*", marks=pytest.mark.gpu)])
def test_its_stress_command_passes(wheel, only):
    check_stress_command("env", f"PYTHONPATH={wheel}/site", wheel / "site/bin/packmin-stress", only=only)


def test_its_stress_tester_runs_from_python(wheel):
    source = """import packmin.stress
try: packmin.stress.check(lambda batch: None, "i4", arrays="numpy")
except packmin.stress.Mismatch as mismatch: print(len(mismatch.rows))"""
    assert run(PYTHONS["3.10"], "-c", source, PYTHONPATH=str(wheel / "site")) == "1\n"


def test_cmake_and_bazel_have_the_same_sources_and_symbols(wheel):
    targets = "//lib/stress + //lib/stress:libpackmin_stress_python.so"
    labels = run_with_nvcc(ROOT / "run", "bazel", "cquery", f'filter("^//.*[.]cu?$", deps({targets}))').split()
    in_bazel = {label[2:].replace(":", "/") for label in labels if label.startswith("//")}
    in_cmake = {str(Path(entry["file"]).relative_to(wheel / "source")) for entry in compile_commands(wheel)}
    assert {name for name in in_cmake if not name.startswith("python/native/")} == in_bazel
    assert exports(wheel / "site/packmin/libpackmin.so") == exports(ROOT / "python/packmin/libpackmin.so")
