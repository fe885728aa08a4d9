"""The course of training, for one fitted estimator or several."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._common.optional import require

_CURVES = {"loss": ("loss_curve_", "training loss"), "validation": ("validation_scores_", "validation score")}


class ConvergenceDisplay:
    """Training loss or validation score by epoch.

    Use :meth:`from_estimator` to make one.

    Parameters
    ----------
    curves : dict of str to array-like
        A value for each epoch, under the name for the legend.
    ylabel : str, default="training loss"

    Attributes
    ----------
    lines_ : list of matplotlib.lines.Line2D
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_nmfdnn import NMFMLPClassifier
    >>> from sklearn_nmfdnn.plotting import ConvergenceDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> models = {name: NMFMLPClassifier(solver=name).fit(X, y) for name in ("damped", "classic")}
    >>> len(ConvergenceDisplay.from_estimator(models).lines_)
    2
    """

    def __init__(self, curves: Mapping[str, Any], *, ylabel: str = "training loss") -> None:
        self.curves = curves
        self.ylabel = ylabel

    @classmethod
    def from_estimator(cls, estimator: Any, *, curve: str = "loss", ax: Any = None) -> Self:
        """Plot the history of fitted estimators.

        Parameters
        ----------
        estimator : estimator, list of estimators, or dict of names to estimators
            Ours or scikit-learn's MLPs, alone or at the end of a pipeline.
        curve : {"loss", "validation"}, default="loss"
            ``loss_curve_`` or ``validation_scores_``.
        ax : matplotlib.axes.Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        ConvergenceDisplay
        """
        if curve not in _CURVES:
            raise ValueError(f"curve must be 'loss' or 'validation'; got {curve!r}.")
        attribute, ylabel = _CURVES[curve]
        if isinstance(estimator, list | tuple):
            estimator = {f"{number}. {_last_step(one)!r}": one for number, one in enumerate(estimator, 1)}
        elif not isinstance(estimator, Mapping):
            estimator = {type(_last_step(estimator)).__name__: estimator}
        curves = {}
        for name, one in estimator.items():
            check_is_fitted(one)
            curves[str(name)] = getattr(_last_step(one), attribute, None)
            if curves[str(name)] is None:
                advice = " Fit it with early_stopping=True." if curve == "validation" else ""
                raise ValueError(f"{name} has no {attribute} to plot.{advice}")
        return cls(curves, ylabel=ylabel).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curves, in `ax` or a new figure, and return the display."""
        if ax is None:
            _, ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")
        self.lines_ = [
            ax.plot(
                np.arange(1, len(values) + 1), values, marker="." if len(values) < 50 else None, label=name
            )[0]
            for name, values in self.curves.items()
        ]
        ax.set(xlabel="epoch", ylabel=self.ylabel)
        ax.locator_params(axis="x", integer=True)
        # Names go in as plain text: matplotlib would hide one that starts with "_" and typeset "$".
        lines = [line for line in ax.lines if line in self.lines_ or not line.get_label().startswith("_")]
        for text, line in zip(ax.legend(lines, ["?"] * len(lines)).get_texts(), lines, strict=True):
            text.set(text=line.get_label(), parse_math=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator
