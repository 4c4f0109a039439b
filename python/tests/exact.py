"""Counts, sums, means and variances by Fraction, and seeded values that are hard to sum."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

OPS = ("count", "any", "sum", "mean", "var", "std")
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("f2"), BFLOAT16, np.dtype("f4"), np.dtype("f8")]


def to_bits(number, bits, least_exponent=-math.inf):
    """Rounds to nearest even, with this many significant bits."""
    exponent = abs(number.numerator).bit_length() - number.denominator.bit_length()
    exponent -= abs(number) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, least_exponent) - bits + 1)
    return round(number / unit) * unit


def rounded(number, dtype):
    if dtype not in FLOATS:
        return round(number)
    info = ml_dtypes.finfo(dtype)
    near = to_bits(number, info.nmant + 1, info.minexp)
    return float(near) if abs(near) < 2**info.maxexp else math.inf if near > 0 else -math.inf


def root(variance):
    variance = to_bits(variance, 53)
    half = (variance.numerator.bit_length() - variance.denominator.bit_length()) // 2
    return Fraction(math.sqrt(variance / Fraction(4) ** half)) * Fraction(2) ** half


def of_cell(op, values, dtype, ddof, nan):
    numbers = [value for value in values if not math.isnan(value)]
    if op in ("count", "any"):
        return len(numbers) if op == "count" else bool(numbers)
    if nan == "propagate" and len(numbers) < len(values):
        return math.nan
    if len(numbers) <= ddof:
        return 0 if op == "sum" else math.nan
    if infinite := [value for value in numbers if math.isinf(value)]:
        return sum(infinite) if op in ("sum", "mean") else math.nan
    total = sum(map(Fraction, numbers))
    mean = total / len(numbers)
    if op in ("sum", "mean"):
        return rounded(total if op == "sum" else mean, dtype)
    variance = sum((Fraction(value) - mean) ** 2 for value in numbers) / (len(numbers) - ddof)
    return rounded(variance if op == "var" else root(variance), dtype)


def result_dtype(op, dtype):
    if op in ("count", "any"):
        return np.dtype("i8" if op == "count" else "?")
    return dtype if dtype in FLOATS else np.dtype("f8" if op != "sum" else "u8" if dtype.kind == "u" else "i8")


def expected(op, index, values, size, dtype=None, ddof=0, nan="skip"):
    """Masked values, and rows whose index is out of range, are left out."""
    if values.ndim == 2:
        return np.stack([expected(op, index, column, size, dtype, ddof, nan) for column in values.T], 1)
    dtype = result_dtype(op, values.dtype) if dtype is None else np.dtype(dtype)
    numbers = np.asarray(values).astype("f8") if values.dtype in FLOATS else np.asarray(values)
    cells = [numbers[(index == cell) & ~np.ma.getmaskarray(values)].tolist() for cell in range(size)]
    return np.array([of_cell(op, cell, dtype, ddof, nan) for cell in cells], object).astype(dtype)


def assert_exact(found, wanted):
    """The same dtype, shape and bytes, except that Python's NaNs have either sign and a zero result has none."""
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    if found.dtype in FLOATS:
        wanted = np.where(np.isnan(wanted), np.nan, wanted.astype("f8") + 0.0).astype(found.dtype)
    assert found.tobytes() == wanted.tobytes(), f"{found} is not {wanted}"


def hard_rows(dtype, seed=0, rows=12):
    """An index below 8, and its values. The cells have: any bits at all; values that cancel; denormals; a half-way
    tie; a tie that the least denormal breaks; close values; infinities and NaNs; and nothing."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    info, bits = ml_dtypes.finfo(dtype), np.dtype(f"u{dtype.itemsize}")
    infinity = int(np.array(np.inf, dtype).view(bits))

    def signed(magnitudes):
        return magnitudes.astype(bits).view(dtype) * random.choice([-1, 1], len(magnitudes)).astype(dtype)

    anywhere = signed(random.integers(0, infinity, rows, np.uint64))
    base = float(2**info.nmant + random.integers(0, 100))
    cells = [
        signed(random.integers(0, infinity, rows, np.uint64)),
        [*anywhere, *-anywhere[1:], info.max, info.max, -info.max, -info.max],
        signed(random.integers(0, 2**info.nmant, rows, np.uint64)),
        [base, 0.25, 0.25],
        [base, 0.5, info.smallest_subnormal * random.choice([-1, 1])],
        base + random.integers(0, 9, rows),
        random.choice([np.inf, -np.inf, np.nan, 1, 2], 3),
    ]
    index = np.repeat(np.arange(len(cells)), [len(cell) for cell in cells])
    order = random.permutation(len(index))
    return index[order], np.concatenate([np.array(cell, dtype) for cell in cells])[order]
