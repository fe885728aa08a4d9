"""Prior knowledge of who may regulate whom."""

import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._arguments import as_list, hint, places_of
from ._expression import listed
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

    Warns
    -----
    UserWarning
        Of names that are not among the variables, such as the unmeasured genes in a list of
        transcription factors. They are skipped.

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import regulator_mask
    >>> regulator_mask(["a", "b", "c"], allowed={"a": ["b", "c"]}, excluded=["c"]).astype(int).tolist()
    [[0, 1, 0], [1, 1, 0], [1, 1, 0]]
    """
    variables = list(variables)
    check_size(len(variables), delay)
    named, restricted = np.zeros((len(variables), len(variables)), bool), np.zeros((len(variables), 1), bool)
    for target, regulators in _edges(allowed, variables, "allowed"):
        named[target, regulators] = restricted[target] = True
    mask = named | ~restricted
    for target, regulators in _edges(excluded, variables, "excluded"):
        mask[target, regulators] = False
    return np.tile(mask, delay)


def _edges(knowledge: Any, variables: list[Hashable], what: str) -> Iterator[tuple[int | slice, list[int]]]:
    if knowledge is None:
        return
    by_target = knowledge if isinstance(knowledge, Mapping) else {EVERY_TARGET: knowledge}
    lists = {target: as_list(names) for target, names in by_target.items()}
    places = {name: place for place, name in enumerate(variables)}
    regulators = [name for names in lists.values() for name in names]
    if what == "allowed" and EVERY_TARGET in lists and places.keys().isdisjoint(regulators):
        places_of(regulators, variables, what)  # refuses them, since no gene would be left a regulator
    named = dict.fromkeys([*(target for target in lists if target != EVERY_TARGET), *regulators])
    if unknown := [name for name in named if name not in places]:
        message = f"Skipped in {what}, as not measured: {listed(unknown)}. {hint(unknown, variables)}"
        warnings.warn(message, stacklevel=3)
    for target, names in lists.items():
        if target == EVERY_TARGET or target in places:
            yield places.get(target, slice(None)), [places[name] for name in names if name in places]
