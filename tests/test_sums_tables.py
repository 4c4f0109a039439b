"""pkm_decode_sums, pkm_merge_sums and pkm_carry_sums against Fraction, on planes that the tests fill themselves."""

import ctypes
import math
import random
from ctypes import byref, c_char, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

from programs import ROOT

TYPES = ["none", "f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "time64"]
OPS = {"sum": 8, "count": 48, "any": 80, "mean": 96, "var": 144, "std": 160}
PROPAGATE_NAN, OVERFLOW = 4, 6
FLOATS = {"f16": (10, 5), "bf16": (7, 8), "f32": (23, 8), "f64": (52, 11)}  # bits of fraction, and of exponent
INTEGERS = TYPES[5:13]
UNIT_AND_DIGITS = {"f16": (-179, 11), "f32": (-179, 11), "f64": (-1075, 67), "i32": (0, 3)}
UNIT_AND_DIGITS |= dict.fromkeys(["i64", "u64", "time64"], (0, 4))
INFINITY, MINUS_INFINITY, NAN = 1, 2**21, 2**42
FILL = 0x5B


def struct(**fields):
    return type("struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Context = struct(size=c_size_t, device=c_int, strategy=c_int, unused=c_void_p * 3, report=c_void_p, threads=c_uint64)
Sums = struct(
    size=c_size_t, words=c_void_p, cells=c_uint64, type=c_int, op=c_int, first=c_uint32, digits=c_uint32, layout=c_int
)
Result = struct(size=c_size_t, values=c_void_p, rows=c_void_p, fill=c_void_p, type=c_int, ddof=c_uint32)
Error = struct(message=c_char * 256, lowest_row=c_uint64, row_count=c_uint64)


def bits_in(type):
    return int(type.lstrip("bfiutme"))


@dataclass
class Cell:
    count: int
    sum: int = 0
    squares: int = 0
    specials: int = 0


def cell_of(*values):
    return Cell(len(values), sum(values), sum(value**2 for value in values))


@dataclass
class Table:
    """Its cells' sums are in units of its first digit."""

    type: str
    op: str
    first: int
    digits: int
    cells: list
    flag: int = 0
    is_carried: bool = False

    def planes(self, rng):
        """Random ones of the words that hold the cells."""
        words = []
        for cell in self.cells:
            style = 0 if self.is_carried else rng.randrange(4)
            words.append([cell.count])
            if self.digits:
                words[-1] += [cell.specials, *words_of(rng, style, cell.sum, self.digits)]
            if self.op in ("var", "std"):
                words[-1] += words_of(rng, style, cell.squares, 2 * self.digits)
        return np.array(words, np.int64).T.copy()


def words_of(rng, style, number, count):
    """`count` signed words that add up to `number`: by style, balanced digits, unsigned ones, any, or extreme ones."""
    words = []
    for _ in range(count - 1):
        high = [-(number >> 31 & 1), 0, rng.randrange(-(2**31), 2**31), rng.choice([0, -(2**31), 2**31 - 1])][style]
        if not -(2**63) <= (number >> 32) - high < 2**63 and len(words) == count - 2:
            high = 0
        words.append(number % 2**32 + (high << 32))
        number = (number >> 32) - high
    return [*words, number]


def number_in(words):
    return sum(word << 32 * k for k, word in enumerate(words.tolist()))


class Device:
    def __init__(self, is_gpu):
        self.arrays = __import__("cupy") if is_gpu else np
        self.library = ctypes.CDLL(ROOT / "python/packmin/libpackmin.so")
        self.report = self.arrays.zeros(4, np.uint64)
        self.context = Context(ctypes.sizeof(Context), is_gpu, report=self.address(self.report) if is_gpu else None)

    def address(self, array):
        return array.ctypes.data if self.arrays is np else array.data.ptr

    def host(self, array):
        return array if self.arrays is np else array.get()

    def sums(self, table, words):
        op = OPS[table.op] | table.flag
        fields = self.address(words), len(table.cells), TYPES.index(table.type), op, table.first, table.digits
        return Sums(ctypes.sizeof(Sums), *fields)

    def call(self, name, *structs):
        """The lowest cell that overflowed, if any."""
        error, context = Error(), byref(self.context)
        status = self.library[name](context, *map(byref, structs), byref(error))
        status = status or self.library.pkm_finish(context, byref(error))
        assert status in (0, OVERFLOW), error.message
        return error.lowest_row if status else None

    def check_decode(self, rng, table, type, ddof=0):
        words = self.arrays.asarray(table.planes(rng))
        values, fill = self.arrays.empty(len(table.cells), f"u{bits_in(type) // 8}"), c_uint64(FILL)
        result = Result(
            ctypes.sizeof(Result), self.address(values), None, ctypes.addressof(fill), TYPES.index(type), ddof
        )
        lowest = self.call("pkm_decode_sums", self.sums(table, words), result)
        expected = [result_of(table, cell, type, ddof) for cell in table.cells]
        for cell, found, wanted in zip(table.cells, self.host(values).tolist(), expected, strict=True):
            assert found == (FILL if wanted is None else wanted), (cell, table.first, table.digits, type, ddof)
        assert lowest == (expected.index(None) if None in expected else None)
        return expected


@pytest.fixture(scope="module", params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return Device(request.param == "gpu")


def exponent_of(size):
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    return exponent - (size < Fraction(2) ** exponent)


def to_53_bits(size):
    step = Fraction(2) ** (exponent_of(size) - 52)
    return round(size / step) * step


def square_root(variance):
    if not variance:
        return variance
    half = exponent_of(variance) // 2
    return Fraction(math.sqrt(to_53_bits(variance) / Fraction(4) ** half)) * Fraction(2) ** half


def bits_of(exact, type):
    """The bits of the nearest value, or None if there is none. `exact` is a Fraction, an infinity or NaN."""
    sign = 1 << bits_in(type) - 1
    if type not in FLOATS:
        if exact is math.nan:
            return sign
        low, end = (0, 2 * sign) if type[0] == "u" else (-sign + (type == "time64"), sign)
        return round(exact) % (2 * sign) if low <= round(exact) < end else None
    fraction_bits, exponent_bits = FLOATS[type]
    infinity, least = 2**exponent_bits - 1 << fraction_bits, 2 - 2 ** (exponent_bits - 1)
    if isinstance(exact, float):
        return infinity | (1 << fraction_bits - 1 if exact is math.nan else sign * (exact < 0))
    exponent = max(exponent_of(abs(exact)), least) if exact else least
    steps = round(abs(exact) / Fraction(2) ** (exponent - fraction_bits))  # which takes ties to even
    size = min((exponent - least << fraction_bits) + steps, infinity)
    return size | sign * (exact < 0 and size > 0)


def result_of(table, cell, type, ddof):
    rises, falls, has_nan = (cell.specials // field % 2**21 for field in (INFINITY, MINUS_INFINITY, NAN))
    if has_nan and table.flag:
        return bits_of(math.nan, type)
    if cell.count <= ddof:
        return FILL
    if table.op in ("count", "any"):
        return bits_of(Fraction(cell.count if table.op == "count" else 1), type)
    if rises or falls:
        is_nan = (rises and falls) or table.op in ("var", "std")
        return bits_of(math.nan if is_nan else math.inf if rises else -math.inf, type)
    unit = Fraction(2) ** (UNIT_AND_DIGITS[table.type][0] + 32 * table.first)
    if table.op in ("sum", "mean"):
        return bits_of(cell.sum * unit / (cell.count if table.op == "mean" else 1), type)
    variance = (cell.squares - Fraction(cell.sum**2, cell.count)) / (cell.count - ddof) * unit**2
    return bits_of(math.nan if variance < 0 else variance if table.op == "var" else square_root(variance), type)


def any_size(rng, most_bits):
    """Of any length, often with long runs of ones or of zeros."""
    bits = rng.randint(0, most_bits)
    runs = (2**bits - 1) ^ (2 ** rng.randint(0, bits) - 1) ^ (2 ** rng.randint(0, bits) - 1)
    return rng.choice([rng.getrandbits(bits), runs, runs ^ 2**bits >> 1])


def any_number(rng, most_bits):
    return rng.choice([-1, 1]) * any_size(rng, most_bits)


def any_count(rng):
    return max(1, any_size(rng, rng.choice([4, 34, 63])))


def any_cell(rng, digits):
    """Its variance may be zero, or far below its mean's square, or above it."""
    count, total = any_count(rng), any_number(rng, 32 * digits + 15)
    spread = rng.choice([0, any_size(rng, 64 * digits + 20)])
    return Cell(count, total, -(-(total**2) // count) + spread)


def any_window(rng, type):
    most = UNIT_AND_DIGITS[type][1]
    digits = rng.choice([most, rng.randint(1, most), rng.randint(1, 3)])
    return rng.randint(0, most - digits), digits


def result_types(type, op):
    if op == "sum" and type in INTEGERS:
        return [*FLOATS, *INTEGERS]
    return [*FLOATS, type] if type == "time64" and op != "var" else [*FLOATS]


@pytest.mark.parametrize("op", ["sum", "mean", "var", "std"])
@pytest.mark.parametrize("type", UNIT_AND_DIGITS)
def test_any_words_in_any_window_decode_to_the_nearest_value_of_every_type(device, type, op):
    rng = random.Random(type + op)
    for result_type in result_types(type, op) * 4:
        first, digits = any_window(rng, type)
        table = Table(type, op, first, digits, [any_cell(rng, digits) for _ in range(40)])
        device.check_decode(rng, table, result_type, rng.choice([0, 1, 5, 2**32 - 1]) if op in ("var", "std") else 0)


@pytest.mark.parametrize("op", ["mean", "std"])
def test_cells_decode_alike_whatever_digits_their_neighbours_use(device, op):
    rng, cells = random.Random(op), []
    for above in (30, 31, 0, 50):
        cells += [
            Cell(c.count, c.sum << 32 * above, c.squares << 64 * above) for c in map(any_cell, [rng] * 200, [3] * 200)
        ]
    table = Table("f64", op, 0, 67, cells, is_carried=True)
    assert not table.planes(rng)[2:32, :400].any()
    device.check_decode(rng, table, "f64")


def any_tie(rng, type, lowest):
    """A number half way between two of a type, and no finer than 2^lowest. Many are denormal, or at the very top."""
    fraction_bits, exponent_bits = FLOATS[type]
    most = 2 ** (exponent_bits - 1) - 1
    exponent = rng.choice([1 - most, most, rng.randint(1 - most, most)])
    least_steps = 0 if exponent == 1 - most else 2**fraction_bits
    steps = rng.choice([least_steps, 2 ** (fraction_bits + 1) - 1, rng.randrange(least_steps, 2 << fraction_bits)])
    return (2 * steps + 1) * Fraction(2) ** max(exponent - fraction_bits - 1, lowest)


@pytest.mark.parametrize("op", ["sum", "mean", "var"])
@pytest.mark.parametrize("type", FLOATS)
def test_ties_go_to_even_and_the_least_crumb_breaks_them(device, type, op):
    rng, cells = random.Random(type + op), []
    for _ in range(100):
        count, sign = 1 if op == "sum" else any_count(rng), rng.choice([-1, 1])
        tie = int(any_tie(rng, type, -1075) * 2**1075) * count
        mean = any_number(rng, 1500)
        for crumb in (-1, 0, 1):
            as_variance = Cell(count, mean * count, mean**2 * count + (tie << 1075) + crumb)
            cells.append(as_variance if op == "var" else Cell(count, sign * tie + crumb))
    expected = device.check_decode(rng, Table("f64", op, 0, 67, cells), type)
    assert {0, bits_of(math.inf, type)} <= set(expected)


def test_a_variance_is_rounded_to_53_bits_before_its_root_even_beyond_the_range_of_f64(device):
    rng, cells = random.Random(1), []
    for _ in range(200):
        root = 2**53 + rng.getrandbits(53) | 1  # half way between two results
        near_tie = (root**2 >> 53) + rng.randint(-2, 2)
        cells += [Cell(1, 0, (near_tie << 2 * rng.randint(0, 2060) + 1) + crumb) for crumb in (-1, 0, 1)]
    cells += [Cell(1, 0, 4**k + crumb) for k in (26, 27, 1000, 2098) for crumb in (-1, 0, 1)]
    device.check_decode(rng, Table("f64", "std", 0, 67, cells), "f64")


def test_times_average_to_the_nearest_tick_and_never_become_nat(device):
    rng, most = random.Random(2), 2**63 - 1
    cells = [
        cell_of(most, most - 1),
        cell_of(-most, 1 - most),
        cell_of(-most, -1),
        cell_of(-most, most),
        cell_of(0, -1),
    ]
    for _ in range(200):
        half, tick = any_count(rng) // 2 + 1, any_number(rng, 63)
        cells += [Cell(min(2 * half, most), (2 * tick + 1) * half + crumb) for crumb in (-1, 0, 1)]
    cells += [cell_of(0, spread) for spread in range(8)]
    for op in ("sum", "mean", "std"):
        expected = device.check_decode(rng, Table("time64", op, 0, 4, cells), "time64")
        assert expected[2:4] == {"sum": [None, 0], "mean": [3 * 2**62, 0], "std": [2**62, None]}[op]


@pytest.mark.parametrize("type", [*INTEGERS, *FLOATS])
def test_an_integer_result_fits_exactly_as_far_as_its_type_goes(device, type):
    rng = random.Random(3)
    edges = [2**bits + step for bits in (0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64, 96) for step in (-1, 0, 1)]
    device.check_decode(rng, Table("i64", "sum", 0, 4, [Cell(1, s * edge) for edge in edges for s in (1, -1)]), type)
    for op in ("count", "any"):
        device.check_decode(rng, Table("none", op, 0, 0, [Cell(edge) for edge in edges if edge < 2**63]), type)


@pytest.mark.parametrize("op", ["sum", "mean", "var", "std"])
@pytest.mark.parametrize("flag", [0, PROPAGATE_NAN])
def test_infinities_and_nan_decide_a_result_whatever_their_fields_hold(device, op, flag):
    rng, fields = random.Random(4), (0, 1, 2**20)
    for type in ("f32", "time64"):
        infinities = [a * INFINITY + b * MINUS_INFINITY for a in fields for b in fields] if type == "f32" else [0]
        cells = [Cell(2, 3, 9, each + nan * NAN) for each in infinities for nan in fields]
        cells += [Cell(0), Cell(0, specials=NAN), Cell(1, specials=infinities[-1])]
        for result_type in result_types(type, op):
            table = Table(type, op, UNIT_AND_DIGITS[type][1] // 2, 1, cells, flag)
            device.check_decode(rng, table, result_type, ddof=int(op in ("var", "std")))


def test_sums_that_no_rows_have_give_a_variance_of_nan(device):
    cells = [Cell(2, 3, 4), Cell(2, 3, 0), Cell(2, 0, -1), Cell(2**63 - 1, -(2**2170), -(2**4310))]
    assert set(device.check_decode(random.Random(5), Table("f64", "var", 0, 67, cells), "f32")) == {0x7FC00000}


def test_the_widest_numbers_fit_the_decodes_arrays(device):
    top = 2**63 - 1
    cells = [Cell(top, sign * top << 32 * 66, top << 32 * 133 | 1) for sign in (-1, 1)]
    assert device.check_decode(random.Random(6), Table("f64", "std", 0, 67, cells), "f64") == [0x7FF << 52] * 2


def any_specials(rng):
    return sum(rng.choice([0, 1, 2**21 - 1]) * field for field in (INFINITY, MINUS_INFINITY, NAN))


def plain(specials):
    return sum(field for field in (INFINITY, MINUS_INFINITY, NAN) if specials // field % 2**21)


def any_table(rng, type, op, first, digits):
    cells = [any_cell(rng, digits) for _ in range(50)]
    cells = [Cell(cell.count // 2, cell.sum, cell.squares, any_specials(rng)) for cell in cells]
    return Table(type, op, first, digits, cells)


def cells_in(table, words):
    ends = 2 + table.digits
    return [Cell(int(each[0]), number_in(each[2:ends]), number_in(each[ends:]), int(each[1])) for each in words.T]


@pytest.mark.parametrize("type", ["f32", "f64", "i64"])
def test_a_merge_adds_any_words_of_a_window_that_it_holds_or_of_the_table_itself(device, type):
    rng = random.Random(type)
    for turn in range(12):
        table = any_table(rng, type, "var", *any_window(rng, type))
        above = rng.randrange(table.digits) if turn % 3 else 0
        other = any_table(rng, type, "var", table.first + above, rng.randint(1, table.digits - above))
        words, theirs = (device.arrays.asarray(each.planes(rng)) for each in (table, other))
        other, theirs = (other, theirs) if turn % 3 else (table, words)
        assert device.call("pkm_merge_sums", device.sums(table, words), device.sums(other, theirs)) is None
        assert cells_in(table, device.host(words)) == [
            Cell(
                a.count + b.count,
                a.sum + (b.sum << 32 * above),
                a.squares + (b.squares << 64 * above),
                plain(a.specials | b.specials),
            )
            for a, b in zip(table.cells, other.cells, strict=True)
        ]


@pytest.mark.parametrize("op", ["sum", "mean", "std"])
def test_carrying_keeps_each_sum_and_leaves_balanced_digits(device, op):
    rng = random.Random(op)
    for type in ["f32", "f64", "i64"] * 3:
        table = any_table(rng, type, op, *any_window(rng, type))
        words = device.arrays.asarray(table.planes(rng))
        assert device.call("pkm_carry_sums", device.sums(table, words)) is None
        words = device.host(words)
        assert cells_in(table, words) == [
            Cell(min(c.count, 1) if op == "sum" else c.count, c.sum, c.squares * (op == "std"), plain(c.specials))
            for c in table.cells
        ]
        below_a_top = np.concatenate([words[2 : 1 + table.digits], words[2 + table.digits : -1]])
        assert np.all((below_a_top >= -(2**31)) & (below_a_top < 2**31))
