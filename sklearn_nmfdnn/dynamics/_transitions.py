"""Runs of states to the pairs of a history and its next state."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._arguments import (
    are_bits,
    as_arrays,
    as_pandas,
    is_single_run,
    perturbations,
    places_of,
    select_columns,
)
from ._limits import check_size

KNOCKOUT = "knockout"
# The share of a gene's levels that lie beyond its low, and beyond its high.
TAIL = 0.05


def make_transitions(
    series: Any,
    delay: int = 1,
    *,
    perturbed: Any = None,
    inputs: Iterable[Hashable] = (),
    steady_states: Any = None,
    return_groups: bool = False,
    return_time_steps: bool = False,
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
        replace the measured ones; among levels, they stand for the variable's low and high. For a
        single run, pass just its entry. Arrays take column numbers for names. A perturbed variable is
        not observed in that run's ``y``.
    inputs : list of str, default=()
        External inputs, which are observed in no run's ``y`` and so get no rule.
    steady_states : DataFrame, optional
        A row a state, as from :func:`read_steady_states`, with an optional column ``knockout``. Each
        adds a last transition from itself to itself, whose time step is infinite.
    return_groups : bool, default=False
        Whether to return each transition's run as well, for ``GroupKFold``. Each steady state
        counts as a further run.
    return_time_steps : bool, default=False
        Whether to return each transition's time gap as well, for ``fit(X, y, time_step=...)``. It comes
        from an index named ``time``. Runs without one get the median gap, or 1.

    Returns
    -------
    X : ndarray or DataFrame of shape (n_transitions, n_variables * delay)
        All variables one step back, then two, and so on, named ``gene[-1]``, ``gene[-2]``.
    y : ndarray or DataFrame of shape (n_transitions, n_variables)
        The next states, with NaN where one is not observed.
    groups : ndarray of shape (n_transitions,)
        Only with ``return_groups``.
    time_steps : ndarray of shape (n_transitions,)
        Only with ``return_time_steps``.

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
    entries = perturbations(perturbed, len(runs), variables)
    gaps = time_gaps(series) if return_time_steps else []
    if steady_states is not None:
        for state, entry in _steady_runs(steady_states, variables):
            runs.append(np.tile(state, (delay + 1, 1)))
            entries.append(entry)
            gaps.append(np.full(delay, np.inf))
    histories, following, groups = [], [], []
    for number, (run, held) in enumerate(zip(hold(runs, entries), entries, strict=True)):
        if len(run) <= delay:
            continue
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
    extras = [np.concatenate(groups)] if return_groups else []
    if return_time_steps:
        extras.append(np.concatenate([steps[delay - 1 :] for steps in gaps]))
    return (X, y, *extras)


def time_gaps(series: Any) -> list[np.ndarray]:
    """Return the time between each run's states."""
    gaps = []
    for number, run in enumerate([series] if is_single_run(series) else series):
        is_timed = isinstance(run, pd.DataFrame) and run.index.name == "time"
        steps = np.diff(run.index) if is_timed else np.full(max(len(run) - 1, 0), np.nan)
        gaps.append(steps / np.timedelta64(1, "h") if steps.dtype.kind == "m" else steps.astype(float))
        if len(wrong := np.flatnonzero(gaps[-1] <= 0)):
            raise ValueError(
                f"Run {number} has the time {run.index[wrong[0] + 1]} after {run.index[wrong[0]]}. Sort it "
                "by time, and average its replicates."
            )
    usual = pd.Series(np.concatenate(gaps)).dropna().median()
    return [np.where(np.isnan(steps), 1.0 if np.isnan(usual) else usual, steps) for steps in gaps]


def _steady_runs(table: Any, variables: Sequence[Hashable]) -> Iterator[tuple[np.ndarray, dict[int, Any]]]:
    """Yield each steady state, and the columns that are held at 0 in it."""
    frame = pd.DataFrame(as_pandas(table))
    labels = frame[KNOCKOUT].astype(object).fillna("") if KNOCKOUT in frame else [""] * len(frame)
    states = select_columns(frame, variables, "The table of steady states")
    if states.shape[1] != len(variables):
        raise ValueError(f"steady_states has {states.shape[1]} columns, for {len(variables)} variables.")
    for state, label in zip(states, labels, strict=True):
        genes = [label] if label in variables else filter(None, re.split(r"\s*[+,;&]\s*", str(label)))
        yield state, dict.fromkeys(places_of(genes, variables, f"The column {KNOCKOUT!r}"), 0)


def hold(runs: list[np.ndarray], entries: list[dict[int, Any]]) -> list[np.ndarray]:
    """Put each held variable at 0 or 1 or, if it has levels, at its low or high over all runs."""
    held = [
        run.astype(float) if {0, 1} & {*entry.values()} else run
        for run, entry in zip(runs, entries, strict=True)
    ]
    for place in {place for entry in entries for place in entry}:
        levels = np.concatenate([run[:, place] for run in runs]).astype(float)
        low, high = (0, 1) if are_bits(levels) else np.nanquantile(levels, [TAIL, 1 - TAIL])
        for run, entry in zip(held, entries, strict=True):
            if (value := entry.get(place)) is not None:
                run[:, place] = np.fmax(run[:, place], high) if value else np.fmin(run[:, place], low)
    return held


def history_names(variables: Sequence[Hashable], delay: int) -> list[str]:
    """Name the columns of X."""
    return [f"{name}[-{back}]" for back in range(1, delay + 1) for name in variables]
