"""Observed runs beside the runs that a program makes from the same start."""

from typing import Any, Self

import numpy as np
import pandas as pd

from .._common.optional import require
from ..dynamics import LogicProgram
from ..dynamics._arguments import as_arrays, perturbations, select_columns

_OFF, _ON, _MISSING, _WRONG = "#E8EEF4", "#0072B2", "#9A9A9A", "#E69F00"


class SeriesDisplay:
    """Observed states above simulated ones, with a row for each variable and the runs side by side.

    Use :meth:`from_estimator` or :meth:`from_program` to make one.

    Parameters
    ----------
    variables : list of str
    observed, simulated : list of ndarray of shape (n_times, n_variables)
        0/1 states, one array a run. Observed ones may be NaN.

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

    def __init__(self, variables: list[str], observed: list[np.ndarray], simulated: list[np.ndarray]) -> None:
        self.variables = variables
        self.observed = observed
        self.simulated = simulated

    @classmethod
    def from_estimator(cls, estimator: Any, series: Any, *, perturbed: Any = None, ax: Any = None) -> Self:
        """Plot runs beside those of the rules of a fitted :class:`~sklearn_nmfdnn.WeightPredictedMLP`.

        Parameters
        ----------
        estimator : WeightPredictedMLP
        series, perturbed, ax
            As in :meth:`from_program`.

        Returns
        -------
        SeriesDisplay
        """
        return cls.from_program(estimator.extract_program(), series, perturbed=perturbed, ax=ax)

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
        runs, names = as_arrays(series)
        variables, delay = program.variables, program.delay
        observed = [select_columns(pd.DataFrame(run, columns=names), variables, "series") for run in runs]
        simulated = []
        for run, entry in zip(observed, perturbations(perturbed, len(runs), variables), strict=True):
            filled = pd.DataFrame(run, dtype=float).ffill().bfill().fillna(0).to_numpy(copy=True)
            for place, value in entry.items():
                if value is not None:
                    filled[:, place] = value
            held = {
                name: filled[delay:, place]
                for place, name in enumerate(variables[: filled.shape[1]])
                if place in entry or name not in program.rules
            }
            n_steps = len(run) - delay
            simulated.append(program.simulate(filled[:delay], n_steps, held=held) if n_steps > 0 else filled)
        return cls(variables, observed, simulated).plot(ax)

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
        n, n_times = observed.shape
        if ax is None:
            size = np.clip(2 + 0.14 * n_times, 6, 18), np.clip(2 + 0.32 * n, 3.5, 40)
            ax = pyplot.subplots(2, figsize=size, layout="constrained")[1]
        elif not np.iterable(ax):
            ax.set_axis_off()
            ax = [ax.inset_axes([0, bottom, 1, 0.42]) for bottom in (0.58, 0)]
        self.axes_ = np.array(list(ax), object)
        self.figure_ = self.axes_[0].figure
        wrong = np.abs(observed - simulated) == 1
        self._draw_panel(self.axes_[0], observed, "Observed")
        title = f"Simulated: {wrong.sum():,} of {np.sum(~np.isnan(observed)):,} values differ"
        self._draw_panel(self.axes_[1], simulated, title)
        (dots,) = self.axes_[1].plot(
            *np.nonzero(wrong)[::-1], "o", color=_WRONG, markersize=4, label="differs"
        )
        kinds = {"on": _ON, "off": _OFF} | ({"missing": _MISSING} if np.isnan(observed).any() else {})
        keys = [pyplot.Rectangle((0, 0), 1, 1, color=colour, label=word) for word, colour in kinds.items()]
        self.axes_[0].legend(handles=[*keys, dots], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        self.axes_[1].set_xlabel("time point" if len(self.observed) == 1 else "run")
        return self

    def _draw_panel(self, ax: Any, states: np.ndarray, title: str) -> None:
        colours = require("matplotlib.colors", "plot").ListedColormap([_OFF, _ON]).with_extremes(bad=_MISSING)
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
