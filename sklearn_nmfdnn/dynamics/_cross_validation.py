"""An estimator's error on held-out stretches of a series, beside what guessing achieves."""

import inspect
import warnings
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._arguments import as_arrays, as_pandas, perturbations, select_columns
from ._scoring import probabilities_of_one
from ._thresholds import strays
from ._transitions import KNOCKOUT, make_transitions, time_gaps

# A stray level is not scored if it lies this many times the others' range from their mean.
_WILD = 5.0


class _Stretch(NamedTuple):
    run: int
    times: slice


class _Part(NamedTuple):
    X: Any
    y: Any
    gaps: np.ndarray


def cross_validate_series(
    estimator: Any,
    series: Any,
    delay: int = 1,
    *,
    binarizer: Any = None,
    perturbed: Any = None,
    inputs: Iterable[Hashable] = (),
    steady_states: Any = None,
    n_splits: int = 5,
) -> pd.DataFrame:
    """Measure how well an estimator predicts the next state on data that it has not seen.

    Whole runs are held out, or blocks of time if there is one run. The thresholds are fitted again
    in each fold, so no held-out level reaches the model.

    Parameters
    ----------
    estimator : classifier or regressor
        It is cloned for each fold, and must take a 2-D ``y``. A classifier gets bits and a regressor
        levels. Methods that take ``time_step`` get the time gaps.
    series : array-like of shape (n_times, n_variables), or a list of them
        Levels or 0/1 states.
    delay : int, default=1
    binarizer : Binarizer, optional
        For a classifier. By default ``Binarizer()``.
    perturbed, inputs, steady_states
        As in :func:`make_transitions`. Steady states are in the training data of every fold.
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

        For a regressor, the rows are ``"model"``; ``"own past"``, a straight line on the gene's last
        level; and ``"nothing changes"``. The columns are ``error``, the mean absolute error in units
        of each gene's mean absolute deviation, and the count ``n_levels``. A level far from its gene's
        others, such as 231 for 2.31, is not scored.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_nmfdnn.dynamics import LogicProgram, cross_validate_series
    >>> run = LogicProgram({"a": "!b", "b": "a"}).simulate([0, 0], 20)
    >>> scores = cross_validate_series(DecisionTreeClassifier(), run)
    >>> scores.loc[["model", "nothing changes"], "error_on_changes"].tolist()
    [0.0, 1.0]
    """
    from sklearn.base import clone, is_regressor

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

    clocks, on_levels = [np.r_[0, gaps.cumsum()] for gaps in time_gaps(series)], is_regressor(estimator)
    predict = partial(_predict_levels, _wild(np.vstack(arrays))) if on_levels else _predict_bits

    def levels(stretches: list[_Stretch]) -> list[pd.DataFrame]:
        return [
            pd.DataFrame(arrays[run][at], pd.Index(clocks[run][at], name="time"), names)
            for run, at in stretches
        ]

    def transitions(stretches: list[_Stretch], cutter: Any, steady: Any = None) -> _Part:
        runs, entries = levels(stretches), [held[run] for run, _ in stretches]
        if cutter is not None:
            runs, steady = to_bits(cutter, runs, steady)
        known = {"perturbed": entries, "inputs": inputs, "steady_states": steady}
        return _Part(*make_transitions(runs, delay, **known, return_time_steps=True))

    folds = []
    for train, test in _folds([len(run) for run in arrays], delay, n_splits):
        stacked = pd.DataFrame(np.vstack([arrays[run][at] for run, at in train]), columns=names)
        with warnings.catch_warnings(action="ignore", category=FlatGeneWarning):
            cutter = (
                None if on_levels else clone(Binarizer() if binarizer is None else binarizer).fit([stacked])
            )
        seen, unseen = transitions(train, cutter, steady_states), transitions(test, cutter)
        model = _call(clone(estimator).fit, seen.X, seen.y, time_step=seen.gaps)
        folds.append(predict(model, seen, unseen))
    if not folds:
        raise ValueError(f"The series is too short to hold any of it out at a delay of {delay}.")
    predictions = {key: np.vstack([fold[key] for fold in folds]) for key in folds[0]}
    return (_score_levels if on_levels else _score_bits)(predictions)


def to_bits(binarizer: Any, runs: list[pd.DataFrame], steady_states: Any) -> tuple[list[pd.DataFrame], Any]:
    """Cut runs and steady states at the same thresholds, and keep their labels."""

    genes, steady = runs[0].columns, None if steady_states is None else pd.DataFrame(as_pandas(steady_states))
    tables = [*runs, *([] if steady is None else [steady])]
    levels = [select_columns(table, genes, "steady_states") for table in tables]
    bits = np.asarray(binarizer.transform(pd.DataFrame(np.vstack(levels), columns=genes)))
    parts = np.split(bits, np.cumsum([len(table) for table in tables[:-1]], dtype=int))
    cut = [pd.DataFrame(part, table.index, genes) for part, table in zip(parts, tables, strict=True)]
    return (
        (cut, None) if steady is None else (cut[:-1], pd.concat([cut[-1], steady.filter([KNOCKOUT])], axis=1))
    )


def _wild(levels: np.ndarray) -> dict[int, np.ndarray]:
    """Return each gene's mistyped levels. One lost decimal point would outweigh all its other errors."""
    wild = {}
    for gene, values in enumerate(levels.astype(float).T):
        if len(far := strays(values)):
            rest = values[~np.isin(values, far) & ~np.isnan(values)]
            wild[gene] = far[np.abs(far - rest.mean()) > _WILD * np.ptp(rest)]
    return wild


def _call(method: Any, *arguments: Any, time_step: np.ndarray) -> Any:
    takes_gaps = "time_step" in inspect.signature(method).parameters
    return method(*arguments, time_step=time_step) if takes_gaps else method(*arguments)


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


def _predict_levels(
    wild: dict[int, np.ndarray], model: Any, seen: _Part, unseen: _Part
) -> dict[str, np.ndarray]:
    """Return the test levels, and each contender's."""
    n, is_timed = seen.y.shape[1], np.isfinite(seen.gaps)
    tables = (pd.DataFrame(np.asarray(table, float)[:, :n]) for table in (seen.y, seen.X, unseen.y, unseen.X))
    levels, last, truth, now = (table.mask(table.isin(wild)) for table in tables)
    levels, last = levels[is_timed], last[is_timed]
    truth, now = (
        truth.mask(now.isna() & ~np.isnan(np.asarray(unseen.X, float)[:, :n])),
        now.fillna(last.mean()),
    )
    before, after = (table.where(levels.notna() & last.notna()) for table in (last, levels))
    slope = ((before - before.mean()) * (after - after.mean())).sum() / ((before - before.mean()) ** 2).sum()
    return {
        "truth": truth.to_numpy(),
        "model": np.reshape(_call(model.predict, unseen.X, time_step=unseen.gaps), now.shape),
        "own past": (after.mean() + slope.fillna(0) * (now - before.mean())).to_numpy(),
        "nothing changes": now.to_numpy(),
    }


def _score_levels(predictions: dict[str, np.ndarray]) -> pd.DataFrame:
    truth = pd.DataFrame(predictions.pop("truth"))
    spread = (truth - truth.mean()).abs().mean()
    errors = {name: (truth - guess).abs() / spread.where(spread > 0) for name, guess in predictions.items()}
    is_scored = np.logical_and.reduce([each.notna().to_numpy() for each in errors.values()])
    if not is_scored.any():
        raise ValueError("No gene varies in the held-out part of the series.")
    means = {name: each.to_numpy()[is_scored].mean() for name, each in errors.items()}
    return pd.DataFrame({"error": means, "n_levels": is_scored.sum()})


def _predict_bits(model: Any, seen: _Part, unseen: _Part) -> dict[str, np.ndarray]:
    """Return the test states, the states before them, and each contender's probabilities."""
    (X, y, gaps), (X_test, y_test, _), n = seen, unseen, seen.y.shape[1]
    states, last = (np.asarray(table, float)[np.isfinite(gaps), :n] for table in (y, X))
    last_test, base_rate = np.asarray(X_test, float)[:, :n], _rate(states)
    result = {"truth": np.asarray(y_test, float), "last": last_test}
    result["model"] = probabilities_of_one(model, X_test, n)
    if hasattr(model, "extract_program"):
        # Rules take no missing value, so they get the commoner one.
        histories = np.asarray(X_test, float)
        filled = np.where(np.isnan(histories), _rate(np.asarray(X, float)) > 0.5, histories)
        result["rules"] = _call(model.extract_program, X, y, time_step=gaps).step(filled)
    result["base rate"] = np.broadcast_to(base_rate, last_test.shape)
    # Capped, so that this stays a prediction of no change where a gene mostly flips.
    flip_rate = np.minimum(_rate(np.abs(states - last)), 0.499)
    result["nothing changes"] = np.where(np.isnan(last_test), base_rate, np.abs(last_test - flip_rate))
    return result


def _rate(bits: np.ndarray) -> np.ndarray:
    """Return each column's share of ones, under Jeffreys' prior."""
    return (np.nansum(bits, axis=0) + 0.5) / (np.sum(~np.isnan(bits), axis=0) + 1)


def _score_bits(predictions: dict[str, np.ndarray]) -> pd.DataFrame:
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
