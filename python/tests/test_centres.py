import math

import centres
import numpy as np
import pytest


def check_orders(xp, country, moments, size):
    exact, rounded = centres.sum_in_many_orders(xp, country, moments, size)
    expected = [[math.fsum(column) for column in moments[country == i].T.tolist()] for i in range(size)]
    assert {each.tobytes() for each in exact} == {np.array(expected, np.float32).tobytes()}
    assert len({each.tobytes() for each in rounded}) > 1


def test_the_cities_give_one_exact_answer_in_every_order():
    codes, country, moments = centres.load_cities()
    check_orders(np, country, moments, len(codes))


@pytest.mark.gpu
def test_a_gpu_gives_one_exact_answer_in_every_order():
    import cupy

    random = np.random.default_rng(1)
    check_orders(cupy, random.integers(0, 50, 100_000), random.normal(size=(100_000, 3)).astype(np.float32), 50)
