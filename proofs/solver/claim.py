"""States and proves claims with z3 about the functions of a C file, whose LLVM IR is in the file $SUBJECTS."""

import os
from functools import cache
from pathlib import Path

import z3  # type: ignore[import-untyped]
from ir import Integer, Term, translate


@cache
def compiled(name: str) -> tuple[list[Term], Integer]:
    return translate(Path(os.environ["SUBJECTS"]).read_text(), name)


def example(*facts: Term) -> str | None:
    """Values that make the facts true, or None if the solver shows that there are none."""
    solver = z3.SolverFor("QF_FPBV")
    solver.add(*facts)
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        raise RuntimeError(f"the solver gave up: {solver.reason_unknown()}")
    model = solver.model()
    return ", ".join(f"{name} = {model[name].sexpr()}" for name in model if name.arity() == 0)


class Claim:
    def __init__(self) -> None:
        self.premises: list[Term] = []
        self.undefined: list[Term] = []

    def assume(self, *premises: Term) -> None:
        self.premises += premises

    def call(self, name: str, *arguments: Term) -> Term:
        """The function's result. Every proof also shows that it is defined."""
        parameters, result = compiled(name)
        pairs = [(each, each.sort().cast(argument)) for each, argument in zip(parameters, arguments, strict=True)]
        self.undefined.append(z3.substitute(result.poison, *pairs))
        return z3.substitute(result.bits, *pairs)

    def prove(self, sentence: str, conclusion: Term) -> None:
        if example(*self.premises) is None:
            raise AssertionError(f"nothing meets the premises of: {sentence}")
        found = example(*self.premises, z3.Or(z3.Not(conclusion), *self.undefined))
        if found is not None:
            raise AssertionError(f"counterexample to: {sentence}: {found}")
