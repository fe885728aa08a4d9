"""Prior knowledge of who may regulate whom."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._arguments import places_of
from ._limits import check_size

EVERY_TARGET = "*"


def regulator_mask(
    variables: Sequence[Hashable], delay: int = 1, *, allowed: Any = None, excluded: Any = None
) -> np.ndarray:
    """Build the ``allowed_inputs`` of a :class:`~sklearn_nmfdnn.WeightPredictedMLP` from names.

    Parameters
    ----------
    variables : sequence of str
        The columns of the series.
    delay : int, default=1
        As in :func:`make_transitions`. A regulator is allowed or excluded at every delay.
    allowed : dict of str to list of str, or list of str, optional
        The only regulators that a target may have; list the target too if it may regulate itself.
        Targets that are left out may have any. A plain list, or the key ``"*"``, is for every target.
    excluded : dict of str to list of str, or list of str, optional
        Regulators that a target may not have, in the same form. It overrides ``allowed``.

    Returns
    -------
    ndarray of bool, of shape (n_variables, n_variables * delay)

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import regulator_mask
    >>> regulator_mask(["a", "b", "c"], allowed={"a": ["b", "c"]}, excluded=["c"]).astype(int).tolist()
    [[0, 1, 0], [1, 1, 0], [1, 1, 0]]
    """
    variables = list(variables)
    check_size(len(variables), delay)
    listed, restricted = np.zeros((len(variables), len(variables)), bool), np.zeros((len(variables), 1), bool)
    for target, regulators in _edges(allowed, variables, "allowed"):
        listed[target, regulators] = restricted[target] = True
    mask = listed | ~restricted
    for target, regulators in _edges(excluded, variables, "excluded"):
        mask[target, regulators] = False
    return np.tile(mask, delay)


def _edges(knowledge: Any, variables: list[Hashable], what: str) -> Iterator[tuple[int | slice, list[int]]]:
    if knowledge is None:
        return
    for target, names in (knowledge if isinstance(knowledge, Mapping) else {EVERY_TARGET: knowledge}).items():
        rows = slice(None) if target == EVERY_TARGET else places_of([target], variables, what)[0]
        yield rows, places_of(names, variables, what)
