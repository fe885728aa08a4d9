"""The search under each case of held variables, its limits, and the order of its results."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._expression import Expression, literal, quote
from .._limits import MAX_ATTRACTORS, MAX_SEARCH_SECONDS
from . import asynchronous, synchronous


def find_attractors(
    expressions: Mapping[str, Expression], update: str, cases: Sequence[Mapping[str, int]]
) -> list[np.ndarray]:
    """Return an array for each case, with a row an attractor: 0, 1, or NaN where a variable oscillates."""
    search = asynchronous.search if update == "asynchronous" else synchronous.search
    kept = {name for name, expression in expressions.items() if expression == literal(name)}
    found: list[np.ndarray] = []
    try:
        # Each variable that keeps its value doubles the attractors.
        if cases and 2 ** len(kept - cases[0].keys()) > MAX_ATTRACTORS:
            raise OverflowError
        for attractors in search(expressions, cases, MAX_ATTRACTORS, MAX_SEARCH_SECONDS):
            found.append(_ordered(attractors))
    except (OverflowError, TimeoutError) as error:
        held = ", ".join(f"{quote(name)}={value}" for name, value in cases[len(found)].items())
        is_late = isinstance(error, TimeoutError)
        limit = f"{MAX_SEARCH_SECONDS} seconds" if is_late else f"{MAX_ATTRACTORS:,} attractors"
        raise ValueError(
            f"The search for attractors{f' with {held}' if held else ''} passed the limit of {limit}. Hold "
            "inputs and genes that keep their value with held= (--hold), or sample runs with simulate."
        ) from None
    return found


def _ordered(attractors: np.ndarray) -> np.ndarray:
    """Put steady states first, and otherwise sort by value."""
    oscillates = np.isnan(attractors)
    return attractors[np.lexsort([*np.where(oscillates, 2, attractors).T[::-1], oscillates.any(axis=1)])]
