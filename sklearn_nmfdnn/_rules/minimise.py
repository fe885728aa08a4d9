"""A short, irredundant formula for a truth table."""

from collections import Counter
from functools import cache

import numpy as np

from .formulas import AND, OR, Formula, Values, gate, inputs, leaves, literal_of, negation, substitute

type Term = frozenset[int]


@cache
def all_states(n_inputs: int) -> np.ndarray:
    """Return the rows of a truth table: input j of row i is bit j of i."""
    return (np.arange(2**n_inputs)[:, None] >> np.arange(n_inputs) & 1).astype(np.int8)


def shortest_formula(on: np.ndarray, off: np.ndarray) -> Formula:
    """Return a formula that is true on the rows ``on`` and false on the rows ``off``; others are free."""
    n_inputs = len(on).bit_length() - 1
    terms = cover(on, off)
    forms = [_factor(terms), negation(_factor(cover(off, on)))]
    used = frozenset().union(*terms)
    k = min(map(len, terms), default=0)
    # A majority of three is still clear as a & b | c & (a | b); one of seven is not.
    if 1 < k < len(used) - 1:
        holds = Values(all_states(n_inputs).T)[k, used]
        if holds[on].all() and not holds[off].any():
            forms.append((k, used))
    return min(forms, key=lambda form: len(leaves(form)))


def simplify(formula: Formula) -> Formula:
    """Return the same function with no input, term or literal that could go."""
    places = sorted(inputs(formula))
    if len(leaves(formula)) == len(places):
        return formula
    on = truth_table(formula, places)
    shortest = substitute(shortest_formula(on, ~on), [literal_of(place) for place in places])
    return min(shortest, formula, key=lambda form: len(leaves(form)))


def truth_table(formula: Formula, places: list[int]) -> np.ndarray:
    """Return a formula's value on all states of its inputs, which ``places`` lists."""
    local = substitute(formula, {place: literal_of(j) for j, place in enumerate(places)})
    return Values(all_states(len(places)).T)[local] == 1


def cover(on: np.ndarray, off: np.ndarray) -> list[Term]:
    """Return conjunctions whose OR is true on the rows ``on`` and false on the rows ``off``."""
    lower, upper = (int.from_bytes(np.packbits(rows, bitorder="little"), "little") for rows in (on, ~off))
    return _cover(lower, upper, len(on).bit_length() - 1)[0]


def _cover(lower: int, upper: int, n_inputs: int) -> tuple[list[Term], int]:
    """Return an irredundant OR of prime terms between two tables, and its table (Minato and Morreale).

    A table is an integer whose bit i is row i.
    """
    if not lower:
        return [], 0
    everywhere = (1 << 2**n_inputs) - 1
    if upper == everywhere:
        return [frozenset()], everywhere
    last, half = n_inputs - 1, 2 ** (n_inputs - 1)
    lower_1, lower_0 = divmod(lower, 1 << half)
    upper_1, upper_0 = divmod(upper, 1 << half)
    terms_0, table_0 = _cover(lower_0 & ~upper_1, upper_0, last)
    terms_1, table_1 = _cover(lower_1 & ~upper_0, upper_1, last)
    terms, table = _cover(lower_0 & ~table_0 | lower_1 & ~table_1, upper_0 & upper_1, last)
    terms += [term | {literal_of(last, True)} for term in terms_0]
    terms += [term | {literal_of(last)} for term in terms_1]
    return terms, (table_0 | table) | (table_1 | table) << half


def _factor(terms: list[Term]) -> Formula:
    """Pull out the literal that most terms share, again and again."""
    uses = Counter(literal for term in terms for literal in term)
    common = max(sorted(uses), key=uses.__getitem__, default=None)
    if common is None or uses[common] == 1:
        return gate(OR, (gate(AND, term) for term in terms))
    sharing = _factor([term - {common} for term in terms if common in term])
    return gate(OR, [gate(AND, [common, sharing]), _factor([term for term in terms if common not in term])])
