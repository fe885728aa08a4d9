"""Observed runs beside the runs that a program or an estimator makes from the same start."""

from typing import Any, Self

import numpy as np
import pandas as pd

from .._common.optional import require
from ..dynamics import LogicProgram
from ..dynamics._arguments import as_arrays, perturbations, select_columns
from ..dynamics._transitions import TAIL, hold, time_gaps

_OFF, _ON, _MISSING, _WRONG = "#E8EEF4", "#0072B2", "#9A9A9A", "#E69F00"


class SeriesDisplay:
    """Observed states above simulated ones, with a row for each variable and the runs side by side.

    Use :meth:`from_estimator` or :meth:`from_program` to make one.

    Parameters
    ----------
    variables : list of str
    observed, simulated : list of ndarray of shape (n_times, n_variables)
        0/1 states, their probabilities or levels, one array a run. Observed ones may be NaN.
    thresholds : ndarray of shape (n_variables,), optional
        For levels: the level between each variable's low and high.

    Attributes
    ----------
    axes_ : ndarray of two matplotlib.axes.Axes
        The observed panel, then the simulated one.
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import LogicProgram
    >>> from sklearn_nmfdnn.plotting import SeriesDisplay
    >>> display = SeriesDisplay.from_program(LogicProgram({"a": "!a"}), [[0], [1], [1]])
    >>> display.simulated[0].tolist()
    [[0], [1], [0]]
    """

    def __init__(
        self,
        variables: list[str],
        observed: list[np.ndarray],
        simulated: list[np.ndarray],
        thresholds: np.ndarray | None = None,
    ) -> None:
        self.variables = variables
        self.observed = observed
        self.simulated = simulated
        self.thresholds = thresholds

    @classmethod
    def from_estimator(cls, estimator: Any, series: Any, *, perturbed: Any = None, ax: Any = None) -> Self:
        """Plot runs beside those that a fitted estimator makes from the same start.

        Under synchronous updates, its rules make the runs. Otherwise it reads its own predictions, which
        are probabilities for bits and levels for the regressor.

        Parameters
        ----------
        estimator : WeightPredictedMLP or WeightPredictedMLPRegressor
        series, perturbed, ax
            As in :meth:`from_program`.

        Returns
        -------
        SeriesDisplay
        """
        program = estimator.extract_program()
        if estimator.update_ == "synchronous":
            return cls.from_program(program, series, perturbed=perturbed, ax=ax)
        observed, simulated, given = _prepare(program, series, perturbed)
        gaps, delay, thresholds = time_gaps(series), program.delay, getattr(estimator, "thresholds_", None)
        names = getattr(estimator, "feature_names_in_", None)
        for now in range(delay, max(map(len, observed))):
            going = [number for number, run in enumerate(observed) if len(run) > now]
            X: Any = np.array([simulated[number][now - delay : now][::-1].ravel() for number in going])
            X = X if names is None else pd.DataFrame(X, columns=names)
            if thresholds is None:
                following = estimator.predict_proba(X)
            else:
                following = estimator.predict(X, time_step=[gaps[number][now - 1] for number in going])
            for number, state in zip(going, following, strict=True):
                simulated[number][now] = np.where(given[number], simulated[number][now], state)
        return cls(program.variables, observed, simulated, thresholds).plot(ax)

    @classmethod
    def from_program(
        cls, program: LogicProgram, series: Any, *, perturbed: Any = None, ax: Any = None
    ) -> Self:
        """Simulate each run from its first states, and plot both.

        Inputs and perturbed variables follow their observed values. A missing value that the
        simulation needs is the variable's nearest earlier one, or else its next.

        Parameters
        ----------
        program : LogicProgram
        series : array-like of shape (n_times, n_variables), or a list of them
            0/1 states.
        perturbed : list or dict, optional
            As in :func:`~sklearn_nmfdnn.dynamics.make_transitions`.
        ax : matplotlib.axes.Axes, or two of them, optional

        Returns
        -------
        SeriesDisplay
        """
        observed, filled, given = _prepare(program, series, perturbed)
        delay, simulated = program.delay, []
        for run, places in zip(filled, given, strict=True):
            held = {program.variables[place]: run[delay:, place] for place in np.flatnonzero(places)}
            n_steps = len(run) - delay
            simulated.append(program.simulate(run[:delay], n_steps, held=held) if n_steps > 0 else run)
        return cls(program.variables, observed, simulated).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw both panels.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, or two of them, optional
            A single one is split in two. By default, a new figure whose size follows the data.

        Returns
        -------
        self
        """
        pyplot = require("matplotlib.pyplot", "plot")
        observed, simulated = (np.vstack(runs).T.astype(float) for runs in (self.observed, self.simulated))
        if self.thresholds is not None:
            observed, simulated = _shades(observed, simulated, self.thresholds)
        n, n_times = observed.shape
        if ax is None:
            size = np.clip(2 + 0.14 * n_times, 6, 11), np.clip(2 + 0.32 * n, 4, 40)
            ax = pyplot.subplots(2, figsize=size, layout="constrained")[1]
        elif not np.iterable(ax):
            ax.set_axis_off()
            ax = [ax.inset_axes([0, bottom, 1, 0.42]) for bottom in (0.58, 0)]
        self.axes_ = np.array(list(ax), object)
        self.figure_ = self.axes_[0].figure
        wrong = ~np.isnan(observed) & ((observed > 0.5) != (simulated > 0.5))
        self._draw_panel(self.axes_[0], observed, "Observed")
        title = f"Simulated: {wrong.sum():,} of {np.sum(~np.isnan(observed)):,} values differ"
        self._draw_panel(self.axes_[1], simulated, title)
        (dots,) = self.axes_[1].plot(
            *np.nonzero(wrong)[::-1], "o", color=_WRONG, markersize=3, label="differs"
        )
        words = ("on", "off") if self.thresholds is None else ("high", "low")
        kinds = dict(zip(words, (_ON, _OFF), strict=True)) | (
            {"missing": _MISSING} if np.isnan(observed).any() else {}
        )
        keys = [pyplot.Rectangle((0, 0), 1, 1, color=colour, label=word) for word, colour in kinds.items()]
        self.axes_[0].legend(handles=[*keys, dots], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        self.axes_[1].set_xlabel("time point" if len(self.observed) == 1 else "run")
        return self

    def _draw_panel(self, ax: Any, states: np.ndarray, title: str) -> None:
        colours = require("matplotlib.colors", "plot").LinearSegmentedColormap.from_list("", [_OFF, _ON])
        colours = colours.with_extremes(bad=_MISSING)
        ax.imshow(states, cmap=colours, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        ax.set_yticks(
            range(len(states)), self.variables, parse_math=False, fontsize=8 if len(states) > 12 else None
        )
        ax.hlines(np.arange(1, len(states)) - 0.5, -0.5, states.shape[1] - 0.5, color="white", linewidth=1)
        ax.set_title(title, loc="left")
        lengths = np.array([len(run) for run in self.observed])
        if len(lengths) > 1:
            ends = lengths.cumsum() - 0.5
            ax.vlines(ends[:-1], -0.5, len(states) - 0.5, color="black", linewidth=1.2)
            ax.set_xticks(ends - lengths / 2, range(1, len(lengths) + 1))
        else:
            ax.xaxis.get_major_locator().set_params(integer=True)


def _prepare(
    program: LogicProgram, series: Any, perturbed: Any
) -> tuple[list[np.ndarray], list[np.ndarray], list[np.ndarray]]:
    """Return the runs, copies with no gaps and with held values, and each run's variables that are given."""
    (runs, names), variables = as_arrays(series), program.variables
    observed = [select_columns(pd.DataFrame(run, columns=names), variables, "series") for run in runs]
    if observed[0].shape[1] != len(variables):
        raise ValueError(f"The series has {observed[0].shape[1]} columns, for {len(variables)} variables.")
    entries = perturbations(perturbed, len(runs), variables)
    filled = [
        pd.DataFrame(run, dtype=float).ffill().bfill().fillna(0).to_numpy(copy=True)
        for run in hold(observed, entries)
    ]
    given = [
        np.array([place in entry or name not in program.rules for place, name in enumerate(variables)])
        for entry in entries
    ]
    return observed, filled, given


def _shades(observed: np.ndarray, simulated: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Map each variable's levels to shades from 0 to 1, with its threshold at one half."""
    shades = np.array([observed, simulated]) - thresholds[:, None]
    ends = pd.DataFrame(shades[0].T).quantile([TAIL, 1 - TAIL]).abs().fillna(1).to_numpy()[..., None]
    return (
        0.5 + 0.5 * shades / np.where(shades > 0, ends[1], ends[0]).clip(min=np.finfo(np.float32).tiny)
    ).clip(0, 1)
