"""A table that has no column of times is read in its order, unless it shows that it is something else."""

import re

import numpy as np

from .._arguments import are_bits
from . import names
from .doubts import are_whole
from .names import Role, Roles
from .roles import Given
from .sheet import Sheet

# Fewer rows than this take a shape by chance too often.
_MIN_ROWS = 4


def refuse_other_tables(sheet: Sheet, roles: Roles, given: Given) -> None:
    """Stop at steady states, and at times or runs under a name that we do not know."""
    genes = roles[Role.GENE]
    if sign := _sign_of_steady_states(sheet, roles):
        raise ValueError(
            f"there are no times, and {sign}, so these look like steady states and not a time course. Read "
            "them with read_steady_states (--steady-states), or pass time=None (--time none) if they are in "
            "the order of time."
        )
    if roles[Role.LABELS][:1] == [0] and not roles[Role.RUN]:
        _refuse_unsorted_labels(sheet)
    if (
        len(genes) > 1
        and sheet.header[genes[0]] not in given.keep
        and _counts_up(*sheet.numbers(genes[:2]).T)
    ):
        raise sheet.error(
            0,
            genes[0],
            "counts up like a time or a run. Name it with time= or run=, or with keep= if it is a gene "
            "(--time, --run or --keep on the command line).",
        )


def _refuse_unsorted_labels(sheet: Sheet) -> None:
    """Stop at S1, S10, S2, as sorting by name leaves them."""
    ends = [names.LAST_NUMBER.search(label) for label in sheet.column(0)]
    if not all(ends) or len({end.string[: end.start()] for end in ends if end}) > 1:
        return
    if len(falls := np.flatnonzero(np.diff([float(end[0]) for end in ends if end]) < 0)):
        raise sheet.error(
            falls[0] + 2,
            0,
            f"comes after {sheet.cells[falls[0] + 1, 0]!r}. Sort the samples by time, or pass time=None "
            "(--time none) if they are in its order.",
        )


def _sign_of_steady_states(sheet: Sheet, roles: Roles) -> str:
    header, n_rows, n_genes = sheet.header, len(sheet.cells) - 1, len(roles[Role.GENE])
    if heading := next(filter(names.heads_knockouts, header), ""):
        return f"there is a column {heading!r}"
    genes = {header[index] for index in roles[Role.GENE]}
    for index in roles[Role.LABELS]:
        words = [re.split(r"[\W_]+", label) for label in sheet.column(index)]
        labels = [
            label for label in words if not genes.isdisjoint(label) or names.names_strain("".join(label))
        ]
        if 2 * len(labels) > n_rows and not names.is_note(header[index]):
            return f"the labels name strains, as {sheet.cells[-1, index]!r} does"
    if n_rows == 1:
        return "there is a single row"
    if roles[Role.RUN] or n_rows - n_genes not in (0, 1) or n_genes < _MIN_ROWS - 1:
        return ""
    levels = sheet.numbers(roles[Role.GENE])
    # A row for the wild type may come first or last.
    is_knocked_out = not np.diagonal(levels).any() or not np.diagonal(levels, n_genes - n_rows).any()
    if is_knocked_out and (n_genes > _MIN_ROWS or not are_bits(levels)):
        return "each gene is 0 in a row of its own"
    is_square = n_rows == n_genes > _MIN_ROWS and not sheet.follows_break[2:].any()
    return "there is one row for each gene" if is_square and not are_bits(levels) else ""


def _counts_up(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether the first column rises in whole or even steps, beside another that does not count."""
    if len(first) < _MIN_ROWS or not np.isfinite(first).all() or first.max() <= 1:
        return False
    steps = np.diff(first)
    steps = steps[(steps >= 0) | (first[1:] != first[0])]  # a return to the start is a new run
    if (steps < 0).any() or 2 * len(steps) <= len(first) or not steps.any():
        return False
    is_the_only_count = are_whole(first) and not (are_whole(second) and (second > 1).any())
    return is_the_only_count or bool(first[0] == 0 and np.allclose(steps, steps[0]))
