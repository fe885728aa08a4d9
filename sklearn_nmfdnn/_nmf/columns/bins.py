"""Which columns get piecewise-linear bins, and where they are cut.

Bins let a network bend sharply along one column. Where the target doesn't bend, they only fit noise and
cost time, so a column must earn them.
"""

import numpy as np

from .encoding import BIN_HEIGHT, Encoding, pixel_columns, quantiles

# Bins for each column, and for all columns together: more would cost speed.
MIN_BINS, MAX_BINS, BIN_BUDGET = 4, 12, 192
# A bin needs this many rows to be more than noise.
ROWS_PER_BIN = 24
# A column's bins must explain this many times as much of a linear fit's residual as chance would.
MIN_BEND = 2.0
# Wider tables get no bins, as that linear fit would be slow.
MAX_COLUMNS = 600
# Cuts closer than this, in standard deviations, are one.
MIN_WIDTH = 1e-4


def fit_bins(sample: np.ndarray, scaled: np.ndarray, targets: np.ndarray, fineness: float) -> Encoding:
    """Cut the columns along which the targets bend at their quantiles, as finely as the budget allows."""
    n_bins = min(MAX_BINS, len(scaled) // ROWS_PER_BIN)
    if n_bins < MIN_BINS or scaled.shape[1] > min(MAX_COLUMNS, len(scaled) / 2):
        return {}
    ordered = np.sort(scaled.T, axis=1)
    # Pixels bend too, but their bins cost time and gain nothing.
    columns = np.flatnonzero(((np.diff(ordered, axis=1) > 0).sum(1) > 2) & ~pixel_columns(sample))
    cuts = quantiles(ordered[columns], np.linspace(0, 1, n_bins + 1))
    bend = _bend(scaled[:, columns], cuts, _linear_residual(scaled, targets))
    strongest = np.argsort(-bend, kind="stable")[: BIN_BUDGET // MIN_BINS]
    columns = np.sort(columns[strongest[bend[strongest] >= MIN_BEND]])
    n_bins = min(round(n_bins * fineness), round(BIN_BUDGET * fineness) // max(1, len(columns)))
    edges = quantiles(ordered[columns], np.linspace(0, 1, n_bins + 1)).astype(np.float64)
    widths = np.diff(edges, axis=1)
    column, bin_ = np.nonzero(widths > MIN_WIDTH)
    if not len(column):
        return {}
    return {
        "binned": columns[column],
        "bin_start": edges[column, bin_],
        "bin_slope": BIN_HEIGHT / widths[column, bin_],
    }


def _linear_residual(scaled: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return what a barely penalised least-squares fit leaves of the targets."""
    centred, targets = scaled - scaled.mean(0, dtype=np.float64), targets - targets.mean(0)
    gram = centred.T @ centred + 0.01 * np.eye(scaled.shape[1])
    return targets - centred @ np.linalg.solve(gram, centred.T @ targets)


def _bend(values: np.ndarray, cuts: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Return each column's F statistic for the residual's means in its bins, which is about 1 by chance."""
    terms = np.column_stack([np.ones(len(residual)), residual]).astype(np.float32)
    below = [(values <= cut).T.astype(np.float32) @ terms for cut in cuts.T[1:]]
    sums = np.diff(below, axis=0, prepend=0)
    counts, energy = sums[..., 0], np.square(sums[..., 1:]).sum(2)
    # The linear fit has used up two degrees of freedom: the mean and the slope.
    freedom = np.maximum(1, np.count_nonzero(counts, axis=0) - 2)
    variance = np.square(residual).sum() / len(residual) + 1e-30
    return (energy / np.maximum(counts, 1)).sum(0) / freedom / variance
