"""An estimator's error on held-out stretches of a series, beside what guessing achieves."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._arguments import as_arrays, perturbations
from ._scoring import probabilities_of_one
from ._transitions import make_transitions


class _Stretch(NamedTuple):
    run: int
    times: slice


def cross_validate_series(
    estimator: Any,
    series: Any,
    delay: int = 1,
    *,
    binarizer: Any = None,
    perturbed: Any = None,
    inputs: Iterable[Hashable] = (),
    n_splits: int = 5,
) -> pd.DataFrame:
    """Measure how well an estimator predicts the next state on data that it has not seen.

    Whole runs are held out, or blocks of time if there is one run. The thresholds are fitted again
    in each fold, so no held-out level reaches the model.

    Parameters
    ----------
    estimator : classifier
        It is cloned for each fold, and must take a 2-D ``y``.
    series : array-like of shape (n_times, n_variables), or a list of them
        Levels or 0/1 states.
    delay : int, default=1
    binarizer : Binarizer, optional
        By default ``Binarizer()``.
    perturbed, inputs
        As in :func:`make_transitions`.
    n_splits : int, default=5
        The number of folds, or fewer if the series has fewer runs or transitions.

    Returns
    -------
    DataFrame
        Rows: ``"model"``; ``"rules"``, if the estimator has ``extract_program``; ``"base rate"``, each
        gene's share of ones; and ``"nothing changes"``, the last value with each gene's fitted flip
        rate. Columns: ``error``, the share of wrong bits, and ``brier``; the same on just the bits
        that change, ``error_on_changes`` and ``brier_on_changes``; and the counts ``n_bits`` and
        ``n_changes``.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_nmfdnn.dynamics import LogicProgram, cross_validate_series
    >>> run = LogicProgram({"a": "!b", "b": "a"}).simulate([0, 0], 20)
    >>> scores = cross_validate_series(DecisionTreeClassifier(), run)
    >>> scores.loc[["model", "nothing changes"], "error_on_changes"].tolist()
    [0.0, 1.0]
    """
    from sklearn.base import clone

    from ._binarizer import Binarizer, FlatGeneWarning

    if n_splits < 2:
        raise ValueError(f"n_splits must be 2 or more, not {n_splits}.")
    inputs = inputs if isinstance(inputs, str) else list(inputs)
    make_transitions(series, delay, perturbed=perturbed, inputs=inputs)  # refuses what no fold could use
    arrays, names = as_arrays(series)
    variables = names or list(range(arrays[0].shape[1]))
    held = [
        {variables[place]: value for place, value in entry.items()}
        for entry in perturbations(perturbed, len(arrays), variables)
    ]

    def levels(stretches: list[_Stretch]) -> list[Any]:
        parts = [arrays[run][times] for run, times in stretches]
        return [pd.DataFrame(part, columns=names) for part in parts] if names else parts

    def transitions(stretches: list[_Stretch], fitted: Any) -> tuple[Any, ...]:
        entries = [held[run] for run, _ in stretches]
        return make_transitions(fitted.transform(levels(stretches)), delay, perturbed=entries, inputs=inputs)

    folds = []
    for train, test in _folds([len(run) for run in arrays], delay, n_splits):
        with warnings.catch_warnings(action="ignore", category=FlatGeneWarning):
            fitted = clone(Binarizer() if binarizer is None else binarizer).fit(levels(train))
        folds.append(_predict(clone(estimator), *transitions(train, fitted), *transitions(test, fitted)))
    if not folds:
        raise ValueError(f"The series is too short to hold any of it out at a delay of {delay}.")
    return _score({key: np.vstack([fold[key] for fold in folds]) for key in folds[0]})


def _folds(lengths: list[int], delay: int, n_splits: int) -> Iterator[tuple[list[_Stretch], list[_Stretch]]]:
    """Yield the training and the test stretches of each fold."""
    runs = [run for run, length in enumerate(lengths) if length > delay]
    if len(runs) > 1:
        whole = [_Stretch(run, slice(None)) for run in runs]
        for fold in range(min(n_splits, len(runs))):
            test = whole[fold::n_splits]
            yield [stretch for place, stretch in enumerate(whole) if place % n_splits != fold], test
        return
    run, length = runs[0], lengths[runs[0]]
    for block in np.array_split(np.arange(delay, length), min(n_splits, length - delay)):
        # The block's states are in no training transition, not even as its history.
        start, stop = block[0], block[-1] + 1
        if max(start, length - stop) > delay:
            train = [
                _Stretch(run, slice(*ends)) for ends in ((0, start), (stop, length)) if ends[0] < ends[1]
            ]
            yield train, [_Stretch(run, slice(start - delay, stop))]


def _predict(model: Any, X: Any, y: Any, X_test: Any, y_test: Any) -> dict[str, np.ndarray]:
    """Return the test states, the states before them, and each contender's probabilities."""
    n = y.shape[1]
    states, last, last_test = (np.asarray(table, float)[:, :n] for table in (y, X, X_test))
    base_rate = _rate(states)
    result = {"truth": np.asarray(y_test, float), "last": last_test}
    result["model"] = probabilities_of_one(model.fit(X, y), X_test, n)
    if hasattr(model, "extract_program"):
        # Rules take no missing value, so they get the commoner one.
        histories = np.asarray(X_test, float)
        filled = np.where(np.isnan(histories), _rate(np.asarray(X, float)) > 0.5, histories)
        result["rules"] = model.extract_program(X, y).step(filled)
    result["base rate"] = np.broadcast_to(base_rate, last_test.shape)
    # Capped, so that this stays a prediction of no change where a gene mostly flips.
    flip_rate = np.minimum(_rate(np.abs(states - last)), 0.499)
    result["nothing changes"] = np.where(np.isnan(last_test), base_rate, np.abs(last_test - flip_rate))
    return result


def _rate(bits: np.ndarray) -> np.ndarray:
    """Return each column's share of ones, under Jeffreys' prior."""
    return (np.nansum(bits, axis=0) + 0.5) / (np.sum(~np.isnan(bits), axis=0) + 1)


def _score(predictions: dict[str, np.ndarray]) -> pd.DataFrame:
    truth, last = predictions.pop("truth"), predictions.pop("last")
    observed, changes = ~np.isnan(truth), np.abs(truth - last) == 1
    table = {}
    for name, probabilities in predictions.items():
        losses = {"error": (probabilities > 0.5) != truth, "brier": np.square(probabilities - truth)}
        table[name] = {
            measure + suffix: loss[where].mean() if where.any() else np.nan
            for suffix, where in (("", observed), ("_on_changes", changes))
            for measure, loss in losses.items()
        }
    return pd.DataFrame.from_dict(table, orient="index").assign(
        n_bits=observed.sum(), n_changes=changes.sum()
    )
