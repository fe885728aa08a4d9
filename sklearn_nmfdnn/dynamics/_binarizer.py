"""Measured levels to 0 and 1."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._common.storage import Versioned, public
from ._arguments import are_bits, as_pandas, is_frame, is_single_run, places_of
from ._thresholds import METHODS, find_threshold, is_flat


class FlatGeneWarning(UserWarning):
    """Some genes do not vary, and are taken as off."""


class _OneRun(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The transformer of one table, which scikit-learn wraps for ``set_output``."""

    thresholds_: np.ndarray

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        levels = self._levels(X, reset=False)
        bits = (levels > self.thresholds_).astype(levels.dtype)
        if levels.dtype.kind == "f":
            bits[np.isnan(levels)] = np.nan
        if not is_frame(X):
            return bits
        names = getattr(self, "feature_names_in_", as_pandas(X).columns)
        frame = pd.DataFrame(bits, getattr(X, "index", None), list(names))
        frame.attrs = getattr(X, "attrs", {})
        return frame

    def _levels(self, run: Any, reset: bool) -> np.ndarray:
        run, names = as_pandas(run), list(getattr(self, "feature_names_in_", []))
        if not reset and is_frame(run) and list(run.columns) != names and set(run.columns) == set(names):
            run = run[names]
        return validate_data(self, run, reset=reset, ensure_all_finite="allow-nan")


class _EachRun:
    """The methods that take a list of runs. Outside scikit-learn's classes, they escape its wrapping."""

    def transform(self: Any, X: Any) -> Any:
        """Apply the thresholds.

        Parameters
        ----------
        X : array-like of shape (n_times, n_genes), or a list of them

        Returns
        -------
        array-like, or a list of them
            0, 1 and NaN, in the form of ``X``. ``set_output`` applies to each run.
        """
        return _OneRun.transform(self, X) if is_single_run(X) else [_OneRun.transform(self, run) for run in X]

    def fit_transform(self: Any, X: Any, y: None = None) -> Any:
        """Find the thresholds and apply them, as :meth:`fit` and :meth:`transform` do."""
        return self.fit(X).transform(X)


@public("sklearn_nmfdnn.dynamics")
class Binarizer(Versioned, _EachRun, _OneRun):
    """Turn each gene's levels into 1 above its threshold and 0 otherwise.

    All runs share one threshold a gene. Genes that are 0/1 already pass through, and missing
    values stay missing. Stray levels, such as one with a lost decimal point, have no say in the threshold.

    Parameters
    ----------
    method : {"kmeans", "median", "mean"}, default="kmeans"
        ``"kmeans"`` splits a gene's levels into the two groups of least variance, exactly, and puts
        the threshold midway between their means.
    thresholds : float, dict of str to float, or array-like of shape (n_genes,), optional
        Thresholds to use as they are. Genes that a dict leaves out, or that are NaN, get a fitted one.

    Attributes
    ----------
    thresholds_ : ndarray of shape (n_genes,)
    flat_ : ndarray of bool, of shape (n_genes,)
        Genes that only show noise of under 1% of their level, or were never measured. Unless they
        are 0/1 or have a given threshold, they are taken as off, with a warning.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_genes,)
        Only if the series has names.

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import Binarizer
    >>> binarizer = Binarizer()
    >>> binarizer.fit_transform([[1, 0], [2, 1], [9, 1], [8, 0]]).tolist()
    [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> binarizer.thresholds_.tolist()
    [5.0, 0.5]
    """

    def __init__(self, method: str = "kmeans", *, thresholds: Any = None) -> None:
        self.method = method
        self.thresholds = thresholds

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the thresholds.

        Parameters
        ----------
        X : array-like of shape (n_times, n_genes), or a list of them
            One run or several.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        if self.method not in METHODS:
            raise ValueError(f"method must be 'kmeans', 'median' or 'mean', not {self.method!r}.")
        draft = type(self)(self.method, thresholds=self.thresholds)
        runs = [X] if is_single_run(X) else list(X)
        if not runs:
            raise ValueError("The series has no run.")
        levels = np.vstack([draft._levels(run, reset=number == 0) for number, run in enumerate(runs)])
        names = list(getattr(draft, "feature_names_in_", range(levels.shape[1])))
        thresholds, flat, silenced = self._given_thresholds(names), np.zeros(len(names), bool), []
        for gene, column in enumerate(levels.T.astype(float)):
            values = column[~np.isnan(column)]
            flat[gene] = is_flat(values)
            if np.isnan(thresholds[gene]):
                thresholds[gene] = find_threshold(values, self.method)
                if flat[gene] and not are_bits(values):
                    silenced.append(names[gene])
        if silenced:
            message = (
                f"These genes are flat, and are taken as off: {silenced}. Set a threshold to change that."
            )
            warnings.warn(message, FlatGeneWarning, stacklevel=2)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(draft.__dict__, thresholds_=thresholds, flat_=flat)
        return self

    def _given_thresholds(self, names: list[Any]) -> np.ndarray:
        given = np.full(len(names), np.nan)
        if isinstance(self.thresholds, Mapping | pd.Series):
            by_name = dict(self.thresholds)
            given[places_of(by_name, names, "thresholds")] = list(by_name.values())
        elif self.thresholds is not None:
            if np.shape(self.thresholds) not in ((), (len(names),)):
                raise ValueError(f"thresholds has shape {np.shape(self.thresholds)}, for {len(names)} genes.")
            given[:] = self.thresholds
        return given

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
