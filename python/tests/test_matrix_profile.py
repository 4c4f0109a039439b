import matrix_profile
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import programs

SERIES, WINDOW = matrix_profile.random_walk(300), 18


@pytest.fixture(scope="module")
def stumpys(tmp_path_factory):
    """Compiling STUMPY takes far longer than interpreting it on so short a series."""
    path = tmp_path_factory.mktemp("stumpy") / "series.npy"
    np.save(path, SERIES)
    source = """
import sys, numpy, stumpy
numpy.save(sys.argv[1], stumpy.stump(numpy.load(sys.argv[1]), int(sys.argv[2])).astype(float))
"""
    programs.python(source, path, WINDOW, NUMBA_DISABLE_JIT="1", NUMBA_DISABLE_CUDA="1")
    return np.load(path).T[:2]


def test_the_brute_force_profile_is_stumpys(stumpys):
    distances, neighbours = matrix_profile.by_brute_force(SERIES, WINDOW)
    assert_array_equal(neighbours, stumpys[1])
    assert_allclose(distances, stumpys[0], rtol=1e-8)


@pytest.mark.gpu
def test_the_kernels_profile_is_brute_forces_and_stumpys(stumpys):
    distances, neighbours = matrix_profile.on_gpu(SERIES, WINDOW)
    for expected in (matrix_profile.by_brute_force(SERIES, WINDOW), stumpys):
        assert_array_equal(neighbours, expected[1])
        assert_allclose(distances, expected[0], rtol=1e-8)


@pytest.mark.gpu
def test_the_example_finds_its_planted_motif(capsys):
    matrix_profile.main()
    assert "at 5000 and 60000" in capsys.readouterr().out
