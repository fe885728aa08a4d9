"""What the engine asks of an observation model, which says how a rule shows in the measurements."""

from typing import Protocol

import numpy as np

from .formulas import Formula, Values
from .transitions import Transitions

# A gene that stays on one side for so many steps may have been held there.
_MIN_STILL_STEPS = 3
# It is on one side if it is on average this near to it, in units of the way from low to high.
_STILL = 0.25
# The most runs in which one gene is suspected; each is one more input to search.
_MAX_STILL_RUNS = 24


class Likelihood(Protocol):
    """How well formulas on some inputs explain one target."""

    values: Values
    # For each row of the values: what it shows the rule to be, or NaN; and whether the target changes.
    shown: np.ndarray
    changes: np.ndarray

    def of_edits(self, low: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Be the search's scorer."""

    def of_formulas(self, formulas: list[Formula]) -> np.ndarray:
        """Return the log likelihoods, (formulas, kinds of noise)."""

    def without_rule(self) -> np.ndarray:
        """Return the log evidence of a constant, of a gene that follows only itself, and of any others."""


class Observation(Protocol):
    """An observation model on a system's transitions."""

    @property
    def name(self) -> str:
        """What users know it as."""

    @property
    def data(self) -> Transitions:
        """The transitions, with 0 for low and 1 for high."""

    @property
    def shares(self) -> np.ndarray:
        """The prior of each kind of noise, and then of each explanation without a rule."""

    def likelihood(self, target: int, columns: np.ndarray, held: np.ndarray) -> Likelihood:
        """Take these columns as inputs, and after them the marks ``held``, (marks, rows)."""


def still_runs(data: Transitions, target: int) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Return the first row and the side of each run in which a target stays put, and a mark of its rows."""
    if not data.follows.any():
        return [], np.zeros((0, len(data.X)), np.float32)
    run, seen = (~data.follows).cumsum() - 1, ~np.isnan(data.y[:, target] + data.now[:, target])
    level = (data.y[seen, target].clip(0, 1) + data.now[seen, target].clip(0, 1)) / 2
    steps, total = (np.bincount(run[seen], weights, run[-1] + 1) for weights in (None, level))
    is_still = (steps >= _MIN_STILL_STEPS) & (np.minimum(total, steps - total) < _STILL * steps)
    still = np.flatnonzero(is_still)[np.argsort(-steps[is_still], kind="stable")][:_MAX_STILL_RUNS]
    sides = [(int(data.runs[number][0]), int(2 * total[number] > steps[number])) for number in still]
    return sides, (still[:, None] == run).astype(np.float32)
