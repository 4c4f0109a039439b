"""Each way to install Packmin from source, from a copy of the checkout, ends in a program that runs."""

import ctypes
import struct
import sys

import pytest

from installs import (
    ANSWER,
    USERS,
    check_pkg_config_for_stress,
    check_programs,
    check_stress_command,
    cmake,
    dynamic_section,
    in_python,
    pip_install,
    run,
)


def test_the_single_header_is_all_that_a_project_needs(source, tmp_path):
    (tmp_path / "packmin.h").write_text(run(source / "run", "header"))
    for level in ("-O0", "-Og", "-O2"):
        run("cc", level, "-Wall", "-Werror", "-I", tmp_path, USERS / "with_header.c", "-o", tmp_path / "program")
        assert run(tmp_path / "program") == ANSWER


@pytest.fixture(scope="module")
def prefix(source, tmp_path_factory):
    build, installed = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    cmake(source, build, "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--install", build, "--prefix", installed)
    return installed


def test_find_package_after_an_install(prefix, tmp_path):
    cmake(USERS / "find_package", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_programs(tmp_path)
    assert "libpackmin.so.1" in dynamic_section(tmp_path / "with_library", "NEEDED")


def test_pkg_config_after_an_install(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "packmin", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig").split()
    run("cc", USERS / "with_library.c", *flags, "-o", tmp_path / "program")
    assert run(tmp_path / "program", LD_LIBRARY_PATH=f"{prefix}/lib") == ANSWER


def test_an_install_has_the_stress_tester(prefix, tmp_path):
    check_pkg_config_for_stress(prefix, tmp_path)
    check_stress_command(prefix / "bin/packmin-stress")


def test_fetch_content_from_a_git_url(source, tmp_path):
    cmake(USERS / "fetch_content", tmp_path, f"-DPACKMIN_URL=file://{source}")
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
