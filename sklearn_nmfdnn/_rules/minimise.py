"""A short, irredundant formula for a truth table, held as an integer whose bit i is row i."""

from collections import Counter
from functools import cache

import numpy as np

from .formulas import (
    AND,
    OR,
    Formula,
    evaluate,
    gate,
    inputs,
    leaves,
    literal_of,
    literal_rows,
    negation,
    substitute,
    to_integers,
)

Term = frozenset[int]


@cache
def all_states(n_inputs: int) -> np.ndarray:
    """Return the rows of a truth table: input j of row i is bit j of i."""
    return (np.arange(2**n_inputs)[:, None] >> np.arange(n_inputs) & 1).astype(np.uint8)


@cache
def _literal_tables(n_inputs: int) -> list[int]:
    return to_integers(literal_rows(all_states(n_inputs)))


def shortest_formula(on: int, off: int, n_inputs: int) -> Formula:
    """Return a formula that is true on the rows ``on`` and false on the rows ``off``; others are free."""
    everywhere = (1 << 2**n_inputs) - 1
    terms = _cover(on, everywhere ^ off, n_inputs)[0]
    forms = [_factor(terms), negation(_factor(_cover(off, everywhere ^ on, n_inputs)[0]))]
    used = frozenset().union(*terms)
    k = min(map(len, terms), default=0)
    # A majority of three is still clear as a & b | c & (a | b); one of seven is not.
    if 1 < k < len(used) - 1:
        holds = evaluate((k, used), _literal_tables(n_inputs))
        if not on & ~holds and not off & holds:
            forms.append((k, used))
    return min(forms, key=lambda form: len(leaves(form)))


def simplify(formula: Formula) -> Formula:
    """Return the same function with no input, term or literal that could go."""
    places = sorted(inputs(formula))
    if len(leaves(formula)) == len(places):
        return formula
    local = substitute(formula, {place: j for j, place in enumerate(places)})
    tables = _literal_tables(len(places))
    on = evaluate(local, tables)
    shortest = shortest_formula(on, tables[1] ^ on, len(places))
    return min(substitute(shortest, places), formula, key=lambda form: len(leaves(form)))


def _cover(lower: int, upper: int, n_inputs: int) -> tuple[list[Term], int]:
    """Return an irredundant OR of prime terms between two tables, and its table (Minato and Morreale)."""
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
