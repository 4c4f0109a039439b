"""The headers and the library under other CUDA compilers than the one that Bazel uses."""

import ctypes

import pytest

import packmin
from installs import TOOLS, USERS, check_pkg_config_for_stress, check_programs, cmake, run
from programs import ROOT

TOOLKITS = {"12.0": "cuda-12.0", "12.2": "cuda-12.2", "12.4": "cuda-12.4", "12.9": "manylinux"}
INCLUDES = [f"-I{ROOT / folder}" for folder in (".", "lib/include", "lib/stress/include")]
USER = ROOT / "tests/header_user.c"


def nvcc(version, *arguments):
    return run(TOOLS / TOOLKITS[version] / "bin/nvcc", "-Werror=all-warnings", *INCLUDES, *arguments)


@pytest.mark.parametrize("version", TOOLKITS)
def test_nvcc_compiles_the_header_with_128_bit_atomics_where_it_has_them(version, tmp_path):
    targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (70, 87, 90)]
    nvcc(
        version,
        "-x",
        "cu",
        "-c",
        USER,
        *targets,
        "-Wno-deprecated-gpu-targets",
        "--keep",
        "--keep-dir",
        tmp_path,
        "-o",
        tmp_path / "user.o",
    )
    assert (".b128" in (tmp_path / "header_user.compute_90.ptx").read_text()) == (version in ("12.4", "12.9"))
    assert ".b128" not in (tmp_path / "header_user.compute_87.ptx").read_text()


@pytest.mark.parametrize("version", ["12.0", "12.9"])
def test_nvcc_compiles_the_header_for_dense_data(version, tmp_path):
    nvcc(version, "-arch=sm_90", "-c", ROOT / "examples/recurrence.cu", "-o", tmp_path / "user.o")


@pytest.mark.parametrize("version", ["12.2", "12.9"])
def test_nvrtc_compiles_the_header(version):
    folder = TOOLS / TOOLKITS[version] / "lib"
    ctypes.CDLL(folder / f"libnvrtc-builtins.so.{version}")
    nvrtc, program = ctypes.CDLL(next(folder.glob("libnvrtc.so.12.*"))), ctypes.c_void_p()
    source = packmin.header_source() + USER.read_text().replace("#include <packmin.h>", "")
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"user.cu", 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(b"-arch=sm_90", f"-I{ROOT}".encode())) == 0


@pytest.mark.parametrize("version", ["12.2", "12.4"])
def test_clang_19_compiles_the_headers_as_cuda(version, tmp_path):
    toolkit = TOOLS / TOOLKITS[version]
    for part in (toolkit / "bin", toolkit / "nvvm", *toolkit.glob("targets/*/include")):
        (tmp_path / part.name).symlink_to(part)  # clang wants them side by side
    clang = [TOOLS / "clang-19/bin/clang", "--sysroot=/", "--gcc-toolchain=/usr", "--target=x86_64-linux-gnu", "-O2"]
    clang += ["-xcuda", f"--cuda-path={tmp_path}", "--cuda-gpu-arch=sm_90", "-Wall", "-Werror", *INCLUDES]
    clang += ["-Wno-unknown-cuda-version", f"-isystem{tmp_path}/include"]  # ahead of any in /usr/local
    for source in (USER, ROOT / "tests/stress/example.cu"):
        run(*clang, "--cuda-gpu-arch=sm_87", "-c", source, "-o", tmp_path / "user.o")
    run(*clang, "-w", "-c", ROOT / "examples/recurrence.cu", "-o", tmp_path / "user.o")  # it leaves some loops rolled
    assert ("cas.b128" in run(*clang, "--cuda-device-only", "-S", USER, "-o", "-")) == (version == "12.4")


def test_cuda_12_0_builds_the_library_for_sm_87_and_sm_90(tmp_path):
    compiler = f"-DCMAKE_CUDA_COMPILER={TOOLS}/cuda-12.0/bin/nvcc"
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    targets = "-DCMAKE_CUDA_ARCHITECTURES=87-real;90-real"
    run("cmake", "-GNinja", "-S", ROOT, "-B", build, compiler, targets, "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--build", build, "--target", "packmin")
    run("cmake", "--install", build, "--prefix", prefix)
    cmake(USERS / "find_package", tmp_path / "user", f"-DCMAKE_PREFIX_PATH={prefix}")
    check_programs(tmp_path / "user")
    check_pkg_config_for_stress(prefix, tmp_path)
