"""Formulas in the form that a search needs: equal up to the order of operands, and quick to evaluate.

A formula is a literal or a gate. Literal ``2 + 2 * j`` is input j and the next is its negation; 0 and 1
are the constants. A gate is ``(kind, frozenset of formulas)``, where a kind of 2 or more means "at
least that many". A formula's value on many rows is one Python integer, a bit a row.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..dynamics import _expression as expressions

Formula = Any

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


def negation(formula: Formula) -> Formula:
    """Negate a formula of ANDs and ORs, by De Morgan's laws."""
    if type(formula) is int:
        return formula ^ 1
    return 1 - formula[0], frozenset(map(negation, formula[1]))


def leaves(formula: Formula) -> list[int]:
    """List each use of a literal."""
    if type(formula) is int:
        return [formula] if formula > TRUE else []
    return [leaf for operand in formula[1] for leaf in leaves(operand)]


def inputs(formula: Formula) -> frozenset[int]:
    """Return the inputs that a formula reads."""
    return frozenset(leaf // 2 - 1 for leaf in leaves(formula))


def substitute(formula: Formula, places: Mapping[int, int] | Sequence[int]) -> Formula:
    """Renumber input j to ``places[j]``."""
    if type(formula) is int:
        return literal_of(places[formula // 2 - 1], bool(formula & 1)) if formula > TRUE else formula
    return formula[0], frozenset(substitute(operand, places) for operand in formula[1])


def evaluate(formula: Formula, values: Sequence[int]) -> int:
    """Return a formula's value, given that of each literal."""
    if type(formula) is int:
        return values[formula]
    kind, operands = formula
    if kind in (AND, OR):
        result = values[kind]
        for operand in operands:
            value = values[operand] if type(operand) is int else evaluate(operand, values)
            result = result & value if kind == AND else result | value
        return result
    reached = [values[TRUE]] + [0] * kind
    for operand in operands:
        value = evaluate(operand, values)
        reached[1:] = [enough | one_short & value for one_short, enough in pairwise(reached)]
    return reached[kind]


def literal_rows(bits: np.ndarray) -> np.ndarray:
    """Return each literal's value, (literals, rows), from each input's, (rows, inputs)."""
    rows = np.zeros((2 + 2 * bits.shape[1], len(bits)), bool)
    rows[2::2] = bits.T
    rows[1::2] = ~rows[::2]
    return rows


def to_integers(rows: np.ndarray) -> list[int]:
    """Pack each row of a Boolean matrix into an integer."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(rows, axis=1, bitorder="little")]


def to_rows(integers: Sequence[int], n_bits: int) -> np.ndarray:
    """Undo :func:`to_integers`, to 0/1 in float32."""
    size = -(-n_bits // 8)
    packed = np.frombuffer(b"".join([value.to_bytes(size, "little") for value in integers]), np.uint8)
    bits = np.unpackbits(packed.reshape(len(integers), size), axis=1, count=n_bits, bitorder="little")
    return bits.astype(np.float32)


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
