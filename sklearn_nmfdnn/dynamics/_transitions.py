"""Runs of states to the pairs of a history and its next state."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._arguments import as_arrays, perturbations, places_of
from ._limits import check_size


def make_transitions(
    series: Any,
    delay: int = 1,
    *,
    perturbed: Any = None,
    inputs: Iterable[Hashable] = (),
    return_groups: bool = False,
) -> tuple[Any, ...]:
    """Cut runs into histories and the states that follow them. No transition spans two runs.

    Parameters
    ----------
    series : array-like of shape (n_times, n_variables), or a list of them
        One run or several, oldest state first. DataFrames are matched by their column names.
    delay : int, default=1
        The number of states in a history. A run of no more states than this gives no transition.
    perturbed : list or dict, optional
        The variables that ignore their rule in each run: a list with an entry a run, or a dict
        by the run's position. An entry is ``None``, a name, a list of names, or a dict of names
        and the values at which they are held (0 for a knock-out, 1 for overexpression), which
        replace the measured ones. For a single run, pass just its entry. Arrays take column numbers
        for names. A perturbed variable is not observed in that run's ``y``.
    inputs : list of str, default=()
        External inputs, which are observed in no run's ``y`` and so get no rule.
    return_groups : bool, default=False
        Whether to return each transition's run as well, for ``GroupKFold``.

    Returns
    -------
    X : ndarray or DataFrame of shape (n_transitions, n_variables * delay)
        All variables one step back, then two, and so on, named ``gene[-1]``, ``gene[-2]``.
    y : ndarray or DataFrame of shape (n_transitions, n_variables)
        The next states, with NaN where one is not observed.
    groups : ndarray of shape (n_transitions,)
        Only with ``return_groups``.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_nmfdnn.dynamics import make_transitions
    >>> X, y = make_transitions(pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 1]}), delay=2)
    >>> X
       a[-1]  b[-1]  a[-2]  b[-2]
    0      1      0      0      1
    >>> y
       a  b
    0  1  1
    """
    runs, names = as_arrays(series)
    n_variables = runs[0].shape[1]
    check_size(n_variables, delay)
    if (longest := max(map(len, runs))) <= delay:
        raise ValueError(
            f"A delay of {delay} needs a run of at least {delay + 1} time points, and the longest has "
            f"{longest}." + (f" Use a delay of at most {longest - 1}." if longest > 1 else "")
        )
    variables = names or list(range(n_variables))
    external = places_of(inputs, variables, "inputs")
    histories, following, groups = [], [], []
    for number, (run, held) in enumerate(
        zip(runs, perturbations(perturbed, len(runs), variables), strict=True)
    ):
        if len(run) <= delay:
            continue
        if values := {place: value for place, value in held.items() if value is not None}:
            run = run.astype(float)
            run[:, list(values)] = list(values.values())
        states = run[delay:]
        if unobserved := [*held, *external]:
            states = states.astype(float)
            states[:, unobserved] = np.nan
        histories.append(np.hstack([run[delay - back : -back] for back in range(1, delay + 1)]))
        following.append(states)
        groups.append(np.full(len(states), number))
    X: Any = np.vstack(histories)
    y: Any = np.vstack(following)
    if names:
        X, y = pd.DataFrame(X, columns=history_names(names, delay)), pd.DataFrame(y, columns=names)
    return (X, y, np.concatenate(groups)) if return_groups else (X, y)


def history_names(variables: Sequence[Hashable], delay: int) -> list[str]:
    """Name the columns of X."""
    return [f"{name}[-{back}]" for back in range(1, delay + 1) for name in variables]
