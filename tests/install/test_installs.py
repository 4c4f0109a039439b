"""Each way to install Packmin, from a copy of the checkout, ends in a program that runs an argmin and a top-n."""

import ctypes
import json
import os
import re
import shutil
import struct
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest

import programs
from programs import ROOT

HERE = Path(__file__).parent
ANSWER = "argmin 1, top 1 3 2\n"
IN_PYTHON = """
import sys, packmin
arrays = __import__(sys.argv[1])
index, values = arrays.zeros(4, "i4"), arrays.asarray([3.0, 1, 2, 1])
print(f"argmin {packmin.scatter(index, values, 1)[1][0]}, top", *packmin.scatter(index, values, 1, n=3)[1][0].tolist())
"""

TOOL_FOLDERS = [str(ROOT / ".tools/cmake/bin"), *os.get_exec_path()]
WITHOUT_NVCC = [folder for folder in TOOL_FOLDERS if not Path(folder, "nvcc").exists()]
run = partial(programs.output_of, timeout=1800, PYTHONPATH="", PATH=os.pathsep.join(WITHOUT_NVCC), CUDA_PATH="")
run_with_nvcc = partial(run, PATH=os.pathsep.join([os.environ.get("CUDA_HOME", "") + "/bin", *TOOL_FOLDERS]))
pip_install = partial(run, sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir", "--target")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source") / "packmin"
    for name in programs.tracked():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    git = partial(run, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", cwd=copy)
    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "--no-gpg-sign", "--message=Copy")
    return copy


def cmake(project, build, *flags):
    run("cmake", "-GNinja", "-S", project, "-B", build, *flags)
    run("cmake", "--build", build)


def check_programs(folder):
    assert run(folder / "with_header") == run(folder / "with_library") == ANSWER


def in_python(site, arrays="numpy"):
    return run(sys.executable, "-c", IN_PYTHON, arrays, cwd=site, PYTHONPATH=str(site))


def dynamic_section(library, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "-d", library))


def exports(library):
    return sorted(run("nm", "-D", "--defined-only", "--format=just-symbols", library).split())


def test_the_single_header_is_all_that_a_project_needs(source, tmp_path):
    (tmp_path / "packmin.h").write_text(run(source / "run", "header"))
    for level in ("-O0", "-Og", "-O2"):
        run("cc", level, "-Wall", "-Werror", "-I", tmp_path, HERE / "with_header.c", "-o", tmp_path / "program")
        assert run(tmp_path / "program") == ANSWER


def test_another_bazel_workspace_depends_on_the_library_or_the_header(source):
    user = shutil.copytree(HERE / "bazel", source.parent / "user")
    for name in ("with_header.c", "with_library.c"):
        shutil.copy(HERE / name, user)
    offline = [f"--override_repository={path.name}={path}" for path in (source / "tools/offline").iterdir()]
    build = ["--batch", f"--output_base={source.parent}/bazel", "build", "--noenable_bzlmod", *offline]
    bazel = ["bash", "-c", 'cd "$1" && source tools/setup.sh && cd "$2" && bazel "${@:3}"', "-", ROOT, user]
    sees_tmp = "--noincompatible_sandbox_hermetic_tmp"  # the checkout, and so the toolkit, may be there
    run_with_nvcc(*bazel, *build, sees_tmp, "--define=cuda=compute_75", "//...")
    check_programs(user / "bazel-bin")


@pytest.fixture(scope="module")
def prefix(source, tmp_path_factory):
    build, installed = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    cmake(source, build, "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--install", build, "--prefix", installed)
    return installed


def test_find_package_after_an_install(prefix, tmp_path):
    cmake(HERE / "find_package", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_programs(tmp_path)
    assert "libpackmin.so.1" in dynamic_section(tmp_path / "with_library", "NEEDED")


def test_pkg_config_after_an_install(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "packmin", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig").split()
    run("cc", HERE / "with_library.c", *flags, "-o", tmp_path / "program")
    assert run(tmp_path / "program", LD_LIBRARY_PATH=f"{prefix}/lib") == ANSWER


def test_fetch_content_from_a_git_url(source, tmp_path):
    cmake(HERE / "fetch_content", tmp_path, f"-DPACKMIN_URL=file://{source}")
    check_programs(tmp_path)


def test_pip_installs_a_git_url(source, tmp_path):
    pip_install(tmp_path, f"git+file://{source}")
    assert in_python(tmp_path) == ANSWER


@pytest.fixture(scope="module")
def site_without_cuda(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, source)
    pip_install(folder / "site", *folder.glob("*.tar.gz"))
    return folder / "site"


def test_pip_installs_the_sdist_for_the_cpu_where_there_is_no_nvcc(site_without_cuda):
    assert in_python(site_without_cuda) == ANSWER
    on_gpu, error = struct.pack("Qi44x", 56, 1), ctypes.create_string_buffer(272)  # a pkm_context and a pkm_error
    ctypes.CDLL(f"{site_without_cuda}/packmin/libpackmin.so").pkm_finish(on_gpu, error)
    assert b"built without CUDA" in error.value


@pytest.mark.gpu
def test_a_gpu_array_is_told_that_the_build_has_no_cuda(site_without_cuda):
    with pytest.raises(AssertionError, match="built without CUDA"):
        in_python(site_without_cuda, "cupy")


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """A folder with the wheel, its build and its install."""
    folder = tmp_path_factory.mktemp("wheel")
    settings = [f"-Cbuild-dir={folder}/build", "-Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run_with_nvcc(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, *settings, source)
    pip_install(folder / "site", *folder.glob("*.whl"))
    return folder


@pytest.mark.parametrize("arrays", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_the_wheel_runs(wheel, arrays):
    assert in_python(wheel / "site", arrays) == ANSWER


def test_the_wheel_is_small_typed_and_needs_no_toolkit(wheel):
    (file,) = wheel.glob("*.whl")
    assert file.stat().st_size < 40e6
    assert {"packmin/py.typed", "packmin/_native.pyi"} <= set(zipfile.ZipFile(file).namelist())
    for library in ("libpackmin.so", "_native.abi3.so"):
        needed = dynamic_section(wheel / "site/packmin" / library, "NEEDED")
        assert needed
        assert all(re.match(r"ld-linux|lib(c|m|dl|rt|pthread|packmin)\.", name) for name in needed), needed


def test_one_wheel_serves_every_python_from_3_10(wheel):
    (file,) = wheel.glob("*.whl")
    assert "-cp310-abi3-" in file.name
    commands = [entry["command"] for entry in compile_commands(wheel) if "/python/native/" in entry["file"]]
    assert {"-DPy_LIMITED_API=0x030a0000" in command for command in commands} == {True}
    assert exports(wheel / "site/packmin/_native.abi3.so") == ["PyInit__native"]


def test_the_wheels_headers_and_library_serve_a_c_program(wheel, tmp_path):
    package = wheel / "site/packmin"
    for name in ("with_header", "with_library"):
        flags = [f"-I{package}/include", f"-L{package}", f"-Wl,-rpath,{package}", "-lpackmin"]
        run("cc", HERE / f"{name}.c", *flags, "-o", tmp_path / name)
    check_programs(tmp_path)


def compile_commands(wheel):
    return json.loads((wheel / "build/compile_commands.json").read_text())


def test_the_wheel_has_code_for_the_oldest_and_the_newest_generation(wheel):
    generations = {int(code) // 10 for code in re.findall(r"\d+", run_with_nvcc("nvcc", "--list-gpu-code"))}
    command = next(entry["command"] for entry in compile_commands(wheel) if entry["file"].endswith(".cu"))
    assert {min(generations), max(generations)} <= {int(code) // 10 for code in re.findall(r"sm_(\d+)", command)}


def test_cmake_and_bazel_have_the_same_sources_and_symbols(source, wheel):
    labels = run_with_nvcc(ROOT / "run", "bazel", "cquery", 'filter("^//.*[.]cu?$", deps(//:packmin))').split()
    in_bazel = {label[2:].replace(":", "/") for label in labels if label.startswith("//")}
    in_cmake = {str(Path(entry["file"]).relative_to(source)) for entry in compile_commands(wheel)}
    assert {name for name in in_cmake if not name.startswith("python/native/")} == in_bazel
    assert exports(wheel / "site/packmin/libpackmin.so") == exports(ROOT / "bazel-bin/lib/libpackmin.so")
