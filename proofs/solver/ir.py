"""Turns loop-free, memory-free LLVM IR into z3 terms. Anything that it does not know is an error, never a guess."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any, TypeAlias

import z3  # type: ignore[import-untyped]

Term: TypeAlias = Any


@dataclass(frozen=True)
class Integer:
    bits: Term
    poison: Term


# An integer is a struct of one field.
Value: TypeAlias = tuple[Integer, ...]

NEVER = z3.BoolVal(False)
FLAGS = {"nuw", "nsw", "exact", "disjoint", "nneg", "samesign"}
ARITHMETIC: dict[str, Callable[[Term, Term], Term]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "ashr": operator.rshift,
    "lshr": z3.LShR,
}
COMPARISONS: dict[str, Callable[[Term, Term], Term]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
    "ult": z3.ULT,
    "ule": z3.ULE,
    "ugt": z3.UGT,
    "uge": z3.UGE,
}
EXTREMES = {"umin": "ult", "umax": "ugt", "smin": "slt", "smax": "sgt"}


def choose(condition: Term, a: Value, b: Value) -> Value:
    return tuple(
        Integer(z3.If(condition, x.bits, y.bits), z3.If(condition, x.poison, y.poison))
        for x, y in zip(a, b, strict=True)
    )


def derive(bits: Term, operands: list[Integer], broken: list[Term]) -> Value:
    """A result that is poison if an operand is, or if one of the instruction's promises is `broken`."""
    return (Integer(bits, z3.Or([each.poison for each in operands] + broken)),)


def breaks_flag(flag: str, opcode: str, a: Term, b: Term) -> Term:
    apply = ARITHMETIC[opcode]
    if flag == "disjoint":
        return a & b != 0
    if flag == "exact":
        return apply(a, b) << b != a
    if (flag, opcode) == ("nuw", "mul"):  # The solver is slow to see that factors of half the width cannot overflow.
        return z3.And(z3.LShR(a | b, a.size() // 2) != 0, z3.Not(z3.BVMulNoOverflow(a, b, False)))
    extend = {"nuw": z3.ZeroExt, "nsw": z3.SignExt}[flag]
    return apply(extend(a.size(), a), extend(a.size(), b)) != extend(a.size(), apply(a, b))


def arithmetic(opcode: str, flags: list[str], a: Integer, b: Integer) -> Value:
    broken = [breaks_flag(flag, opcode, a.bits, b.bits) for flag in flags]
    if opcode in ("shl", "ashr", "lshr"):
        broken.append(z3.UGE(b.bits, b.bits.size()))
    return derive(ARITHMETIC[opcode](a.bits, b.bits), [a, b], broken)


def comparison(predicate: str, flags: list[str], a: Integer, b: Integer) -> Value:
    bit = z3.If(COMPARISONS[predicate](a.bits, b.bits), z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))
    return derive(bit, [a, b], [{"samesign": a.bits ^ b.bits < 0}[flag] for flag in flags])


def cast(opcode: str, flags: list[str], a: Integer, width: int) -> Value:
    change = abs(width - a.bits.size())
    if opcode == "trunc":
        bits = z3.Extract(width - 1, 0, a.bits)
        broken = {"nuw": z3.ZeroExt(change, bits) != a.bits, "nsw": z3.SignExt(change, bits) != a.bits}
    else:
        bits = (z3.ZeroExt if opcode == "zext" else z3.SignExt)(change, a.bits)
        broken = {"nneg": a.bits < 0}
    return derive(bits, [a], [broken[flag] for flag in flags])


def intrinsic(name: str, operands: list[Integer]) -> Value:
    a, b, *rest = (each.bits for each in operands)
    width = a.size()
    if name in EXTREMES:
        return derive(z3.If(COMPARISONS[EXTREMES[name]](a, b), a, b), operands, [])
    if name == "usub.sat":
        return derive(z3.If(z3.ULT(a, b), 0, a - b), operands, [])
    if name == "fshl":
        shifted = z3.Concat(a, b) << z3.ZeroExt(width, z3.URem(rest[0], width))
        return derive(z3.Extract(2 * width - 1, width, shifted), operands, [])
    if name == "ctlz":
        zeros = z3.BitVecVal(width, width)
        for i in range(width):
            zeros = z3.If(z3.Extract(i, i, a) == 1, width - 1 - i, zeros)
        return derive(zeros, operands, [z3.And(a == 0, b == 1)])
    raise NotImplementedError(f"llvm.{name}")


class Line:
    """One instruction's tokens, read from the left."""

    def __init__(self, text: str, values: dict[str, Value]) -> None:
        # Neither a range, which the optimiser deduced, nor the mark of a loop that it unrolled computes anything.
        text = re.sub(r"range\(.*?\)|noundef|\btail\b|!llvm\.loop !\d+", "", text)
        self.tokens: list[str] = re.findall(r"[-%@\w.]+|[^\s,]", text)
        self.values = values

    def take(self) -> str:
        return self.tokens.pop(0)

    def skip(self, token: str) -> bool:
        if self.tokens[:1] != [token]:
            return False
        self.take()
        return True

    def flags(self) -> list[str]:
        return [self.take(), *self.flags()] if self.tokens[0] in FLAGS else []

    def widths(self) -> list[int]:
        if not self.skip("{"):
            return [int(self.take().removeprefix("i"))]
        fields = []
        while not self.skip("}"):
            fields += self.widths()
        return fields

    def operand(self, widths: list[int]) -> Value:
        token = self.take()
        if token.startswith("%"):
            return self.values[token]
        if token == "{":
            fields = tuple(self.integer() for _ in widths)
            self.take()
            return fields
        number = int({"true": 1, "false": 0, "poison": 0, "zeroinitializer": 0}.get(token, token))
        return tuple(Integer(z3.BitVecVal(number, width), z3.BoolVal(token == "poison")) for width in widths)

    def value(self) -> Value:
        return self.operand(self.widths())

    def integer(self) -> Integer:
        (only,) = self.value()
        return only

    def pair(self) -> tuple[Integer, Integer]:
        widths = self.widths()
        return self.operand(widths)[0], self.operand(widths)[0]

    def label(self) -> str:
        self.skip("label")
        return self.take()


def compute(line: Line, arrivals: dict[str, Term]) -> Value:
    """An instruction's result. `arrivals` says when each earlier block leads to this one."""
    opcode = line.take()
    flags = line.flags()
    if opcode in ARITHMETIC:
        return arithmetic(opcode, flags, *line.pair())
    if opcode == "icmp":
        return comparison(line.take(), flags, *line.pair())
    if opcode in ("trunc", "zext", "sext"):
        source = line.integer()
        line.skip("to")
        return cast(opcode, flags, source, *line.widths())
    if opcode == "select":
        condition = line.integer()
        chosen = choose(condition.bits == 1, line.value(), line.value())
        return tuple(derive(field.bits, [field, condition], [])[0] for field in chosen)
    if opcode == "phi":
        widths = line.widths()
        merged: Value = ()
        while line.skip("["):
            incoming = line.operand(widths)
            merged = choose(arrivals[line.label()], incoming, merged or incoming)
            line.take()
        return merged
    if opcode == "extractvalue":
        return (line.value()[int(line.take())],)
    if opcode == "insertvalue":
        fields, field = list(line.value()), line.integer()
        fields[int(line.take())] = field
        return tuple(fields)
    if opcode == "call":
        line.widths()
        name = line.take().removeprefix("@llvm.").rpartition(".")[0]
        line.take()
        operands = []
        while not line.skip(")"):
            operands.append(line.integer())
        return intrinsic(name, operands)
    raise NotImplementedError(opcode)


def branch(line: Line) -> tuple[Term, list[tuple[str, Term]]]:
    """When a br or a switch is undefined, and when it goes to each of its labels."""
    if line.tokens[0] == "label":
        return NEVER, [(line.label(), z3.BoolVal(True))]
    condition = line.integer()
    first = line.label()
    if not line.skip("["):
        return condition.poison, [(first, condition.bits == 1), (line.label(), condition.bits == 0)]
    ways = []
    while not line.skip("]"):
        way = condition.bits == line.integer().bits
        ways.append((line.label(), way))
    return condition.poison, [*ways, (first, z3.Not(z3.Or([way for _, way in ways])))]


def split_blocks(entry: str, body: str) -> dict[str, list[str]]:
    """Each block's instructions, with every block after those that lead to it. A loop is an error."""
    body = re.sub(
        r"\[\n.*?\]", lambda cases: cases[0].replace("\n", ""), body, flags=re.DOTALL
    )  # a switch, as one line
    parts = [entry, *re.split(r"^(\w+):.*$", body, flags=re.MULTILINE)]
    blocks = {f"%{label}": text for label, text in zip(parts[::2], parts[1::2], strict=True)}
    order: TopologicalSorter[str] = TopologicalSorter({label: [] for label in blocks})
    for label, text in blocks.items():
        for target in re.findall(r"label (%\w+)", text):
            order.add(target, label)
    return {label: blocks[label].strip().splitlines() for label in order.static_order()}


def translate(module: str, name: str) -> tuple[list[Term], Integer]:
    """A function's parameters, and its result in terms of them. The result is poison wherever it is undefined."""
    ((signature, body),) = re.findall(rf"^define [^@]*@{name}\(([^\n]*)\n(.*?)^}}", module, re.MULTILINE | re.DOTALL)
    parameters = {
        register: z3.BitVec(name + register, int(width))
        for width, register in re.findall(r"i(\d+) [a-z ]*(%\d+)", signature)
    }
    values: dict[str, Value] = {register: (Integer(bits, NEVER),) for register, bits in parameters.items()}
    blocks = split_blocks(str(len(parameters)), body)
    arrivals: dict[str, dict[str, Term]] = {label: {} for label in blocks}
    result: Value = ()
    undefined = []
    for label, instructions in blocks.items():
        reached = z3.Or(list(arrivals[label].values())) if arrivals[label] else z3.BoolVal(True)
        for text in instructions:
            line = Line(text, values)
            if line.skip("ret"):
                returned = line.value()
                result = choose(reached, returned, result or returned)
            elif line.skip("br") or line.skip("switch"):
                poison, ways = branch(line)
                undefined.append(z3.And(reached, poison))
                for target, way in ways:
                    arrivals[target][label] = z3.Or(z3.And(reached, way), arrivals[target].get(label, NEVER))
            else:
                register = line.take()
                line.skip("=")
                values[register] = compute(line, arrivals[label])
            if line.tokens:
                raise NotImplementedError(text)
    return list(parameters.values()), derive(result[0].bits, [result[0]], undefined)[0]
