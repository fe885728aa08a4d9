"""The Brier score of next states, bit by bit."""

from typing import Any

import numpy as np

from ._arguments import as_numbers, select_columns


def brier_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Return minus the mean squared error of the predicted probabilities, over the observed bits.

    Pass it as ``scoring=``. As with every scikit-learn scorer, greater is better.

    Parameters
    ----------
    estimator : fitted classifier
        Its ``predict_proba`` gives a column for each variable, or scikit-learn's list of arrays.
    X : array-like of shape (n_transitions, n_inputs)
        Histories.
    y : array-like of shape (n_transitions, n_variables) or (n_transitions,)
        Next states, with NaN for "not observed", or ordinary labels. With more than two classes,
        each class counts as a bit. A DataFrame's columns are matched to those that ``fit`` saw.
    sample_weight : array-like of shape (n_transitions,), optional

    Returns
    -------
    float
        From -1 to 0.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn_nmfdnn.dynamics import brier_scorer
    >>> X, y = [[0], [1]], [[0, 1], [1, 1]]
    >>> brier_scorer(DummyClassifier().fit(X, y), X, y)
    -0.125
    """
    if len(getattr(y, "shape", None) or np.shape(y)) == 1:
        labels, classes = np.asarray(y)[:, None], estimator.classes_
        # A label that the estimator never saw is a class of probability zero.
        unseen = np.setdiff1d(labels, classes)
        truth = labels == np.concatenate([classes, unseen])
        probabilities = np.pad(estimator.predict_proba(X), [(0, 0), (0, len(unseen))])
    else:
        names = _target_names(estimator)
        truth = as_numbers(y, "y") if names is None else select_columns(y, names, "y")
        probabilities = probabilities_of_one(estimator, X, truth.shape[1])
    errors = np.square(probabilities - truth.astype(float))
    weights = ~np.isnan(errors) if sample_weight is None else ~np.isnan(errors) * np.c_[sample_weight]
    if not weights.any():
        raise ValueError("y has no observed value to score.")
    return -float(np.average(np.nan_to_num(errors), weights=weights))


def _target_names(estimator: Any) -> list[str] | None:
    """Return the names of y's columns in ``fit``, also from inside a search or a pipeline."""
    if hasattr(estimator, "best_estimator_"):
        return _target_names(estimator.best_estimator_)
    if hasattr(estimator, "steps"):
        return _target_names(estimator[-1])
    return list(estimator.target_names_in_) if hasattr(estimator, "target_names_in_") else None


def probabilities_of_one(estimator: Any, X: Any, n_variables: int) -> np.ndarray:
    """Return each variable's probability of 1, from any of scikit-learn's layouts of ``predict_proba``."""
    probabilities, classes = estimator.predict_proba(X), getattr(estimator, "classes_", [])
    if not isinstance(probabilities, list):
        probabilities = np.asarray(probabilities)
        # Most classifiers take a y of one column for ordinary labels.
        if n_variables > 1 or probabilities.shape[1] != len(classes):
            return probabilities
        probabilities, classes = [probabilities], [classes]
    return np.column_stack([p @ (np.asarray(c) == 1) for p, c in zip(probabilities, classes, strict=True)])
