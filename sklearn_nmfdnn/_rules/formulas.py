"""Formulas in the form that a search needs: equal up to the order of operands, and quick to evaluate.

A formula is a literal or a gate. Literal ``2 + 2 * j`` is input j and the next is its negation; 0 and 1
are the constants. A gate is ``(kind, frozenset of formulas)``, where a kind of 2 or more means "at
least that many".
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..dynamics import _expression as expressions

type Formula = Any

FALSE, TRUE = 0, 1
# A gate's kind is also the constant that it ignores.
OR, AND = FALSE, TRUE


def literal_of(place: int, negated: bool = False) -> int:
    """Return the literal of an input."""
    return 2 + 2 * place + negated


def gate(kind: int, operands: Iterable[Formula]) -> Formula:
    """Return an AND or OR, without constants and with operands of its own kind merged in."""
    merged = set()
    for operand in operands:
        if type(operand) is not int and operand[0] == kind:
            merged |= operand[1]
        elif operand == 1 - kind:
            return operand
        elif operand != kind:
            merged.add(operand)
    return (kind, frozenset(merged)) if len(merged) > 1 else merged.pop() if merged else kind


def at_least(k: int, operands: Iterable[Formula]) -> Formula:
    """Return the gate that holds when k or more of its distinct operands do."""
    return TRUE if k < 1 else gate(OR, operands) if k == 1 else (k, frozenset(operands))


def negation(formula: Formula) -> Formula:
    """Negate a formula, by De Morgan's laws."""
    if type(formula) is int:
        return formula ^ 1
    kind, operands = formula[0], map(negation, formula[1])
    return gate(1 - kind, operands) if kind in (AND, OR) else at_least(len(formula[1]) + 1 - kind, operands)


def leaves(formula: Formula) -> list[int]:
    """List each use of a literal."""
    if type(formula) is int:
        return [formula] if formula > TRUE else []
    return [leaf for operand in formula[1] for leaf in leaves(operand)]


def inputs(formula: Formula) -> frozenset[int]:
    """Return the inputs that a formula reads."""
    return frozenset(leaf // 2 - 1 for leaf in leaves(formula))


def substitute(formula: Formula, literals: Mapping[int, int] | Sequence[int]) -> Formula:
    """Replace input j by ``literals[j]``, which may be a constant."""
    if type(formula) is int:
        return literals[formula // 2 - 1] ^ (formula & 1) if formula > TRUE else formula
    kind, operands = formula[0], [substitute(operand, literals) for operand in formula[1]]
    return gate(kind, operands) if kind in (AND, OR) else (kind, frozenset(operands))


class Values(dict[Formula, np.ndarray]):
    """The chance that a formula holds in each row, worked out on first use.

    ``inputs`` is (inputs, ...): 0, 1, or the chance of 1 where an input is missing, misread or half
    way up. Operands count as independent, which is exact if the formula names each input once.
    """

    def __init__(self, inputs: np.ndarray) -> None:
        self.literals = np.zeros((2 + 2 * len(inputs), *inputs.shape[1:]), inputs.dtype)
        self.literals[2::2] = inputs
        self.literals[1::2] = 1 - self.literals[::2]

    def __missing__(self, formula: Formula) -> np.ndarray:
        if type(formula) is int:
            value = self.literals[formula]
        elif formula[0] in (AND, OR):
            value = self.joined(*formula)
        else:
            reached = [self[TRUE]] + [self[FALSE]] * formula[0]
            for operand in formula[1]:
                reached[1:] = [had + (short - had) * self[operand] for short, had in pairwise(reached)]
            value = reached[-1]
        self[formula] = value
        return value

    def joined(self, kind: int, operands: Iterable[Formula]) -> np.ndarray:
        """Return the value of an AND or an OR of one operand or more."""
        value, *others = [self[operand] for operand in operands]
        for other in others:
            value = value * other if kind == AND else value + other - value * other
        return value

    def of(self, formulas: Iterable[Formula]) -> np.ndarray:
        """Stack the values of several formulas."""
        return np.array([self[formula] for formula in formulas])

    def ends(self, formulas: list[Formula], places: np.ndarray) -> np.ndarray:
        """Return the values with each of these inputs at 0, and at 1, (2, formulas, places, rows)."""
        forced = np.tile(self.literals[2::2, None, None], (1, 2, len(places), 1))
        forced[places, :, np.arange(len(places))] = [[0], [1]]
        return Values(forced).of(formulas).swapaxes(0, 1)


def from_expression(expression: expressions.Expression, atoms: Sequence[tuple[str, int]]) -> Formula:
    """Undo :func:`to_expression`."""
    (operator, *settings), parts = expressions.split(expression)
    if operator == "var":
        return literal_of(atoms.index((settings[0], settings[1])))
    operands = [from_expression(part, atoms) for part in parts]
    if operator == "not":
        return negation(operands[0])
    return at_least(settings[0], operands) if settings else gate(AND if operator == "and" else OR, operands)


def to_expression(formula: Formula, atoms: Sequence[tuple[str, int]]) -> expressions.Expression:
    """Put a formula in the users' names: short operands first, and activators before inhibitors."""
    if type(formula) is int:
        if formula <= TRUE:
            return expressions.TRUE if formula else expressions.FALSE
        return expressions.literal(*atoms[formula // 2 - 1], positive=not formula & 1)
    kind, operands = formula
    ordered = sorted(operands, key=_reading_order)
    head = {OR: ("or",), AND: ("and",)}.get(kind, ("atleast", kind))
    return (*head, *(to_expression(operand, atoms) for operand in ordered))


def _reading_order(formula: Formula) -> tuple[int, int, list[int]]:
    literals = sorted(leaves(formula))
    return len(literals), sum(literal & 1 for literal in literals), literals
