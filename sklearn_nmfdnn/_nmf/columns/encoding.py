"""The nonlinear stage: robust scaling, a soft clip, missing-value flags and piecewise-linear bins.

An *encoding* is a dict of arrays. An empty one leaves X as it is.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..mlp import Array, namespace

Encoding = dict[str, Array]

# Scaled values pass unchanged up to this many standard deviations, so trends carry on past the data.
FENCE = 2.7
# Beyond the fence they approach this much more, so that no outlier dominates a step.
TAIL = 2.0
# The share of each end of a column that is pulled in before its spread is measured.
WINSORISED = 0.02
# Bins are small beside their column, so that weight decay prefers the straight line.
BIN_HEIGHT = 0.35
# From this many columns X is wide: it may be an image, and its rank may be worth cutting.
WIDE = 200
# What a 0/1 column's step becomes, beside the unit spread of a numeric one.
BINARY_STEP = 1.35


def _standardise(values: Array, centre: Array, slope: Array) -> Array:
    """Scale, set missing values to the centre, and clip softly."""
    xp = namespace(values)
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = ((values - centre) * slope).clip(-1e6, 1e6)
    scaled = xp.where(xp.isnan(scaled), 0.0, scaled)
    inside = scaled.clip(-FENCE, FENCE)
    excess = scaled - inside
    return inside + excess / (1 + abs(excess) / TAIL)


def encode(encoding: Encoding, X: Any) -> Any:
    """Return the scaled columns, then the missing-value flags, then the bins.

    The encoding's floats must have X's precision and live where X does.
    """
    if not encoding:
        return X
    if sparse.issparse(X):
        values = _standardise(X.data, 0.0, encoding["slope"][X.indices])
        return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
    xp = namespace(X)
    parts = [_standardise(X, encoding["centre"], encoding["slope"])]
    if "flagged" in encoding:
        parts.append(xp.isnan(X[:, encoding["flagged"]]) * xp.ones_like(parts[0][:, :1]))
    if "binned" in encoding:
        ramps = xp.take(parts[0], encoding["binned"], 1) if xp is np else parts[0][:, encoding["binned"]]
        ramps -= encoding["bin_start"]
        ramps *= encoding["bin_slope"]
        parts.append(ramps.clip(0.0, BIN_HEIGHT))
    return xp.concatenate(parts, 1) if len(parts) > 1 else parts[0]


def reciprocal(spread: np.ndarray) -> np.ndarray:
    """Return 1 / spread, and 0 where a column is constant: the model then ignores it."""
    return np.divide(1.0, spread, out=np.zeros(spread.shape), where=spread > np.finfo(spread.dtype).tiny)


def fit_encoding(sample: Any, *, complete: bool) -> Encoding:
    """Fit the encoding to a sample of the rows, or to all of them if it is `complete`."""
    if sparse.issparse(sample):
        return fit_sparse_encoding(sample)
    centre, spread = _low_and_extent(sample)
    own = ~_shares_a_unit(centre, spread)
    if not own.all():
        spread[~own] = np.median(spread[~own]) / FENCE
    ordered = np.sort(sample[:, own].T, axis=1).astype(np.float64)
    centre[own], spread[own] = _centre_and_spread(ordered)
    if not complete:
        # A column that is constant here may be a rare flag, so it is scaled as one and not ignored.
        spread = np.where(spread > 0, spread, np.maximum(1, abs(centre)) / BINARY_STEP)
    encoding = {"centre": centre, "slope": reciprocal(spread)}
    missing = np.isnan(sample).sum(0)
    if len(flagged := np.flatnonzero((missing > 0) & (missing < len(sample)))):
        encoding["flagged"] = flagged
    return encoding


def fit_sparse_encoding(sample: Any) -> Encoding:
    """Keep the zeros and the columns' common unit, and scale down only columns that exceed it."""
    largest = np.zeros(sample.shape[1])
    np.fmax.at(largest, sample.indices, abs(sample.data))
    typical = np.quantile(largest[largest > 0], 0.9) if largest.any() else 1.0
    return {"centre": np.zeros(len(largest)), "slope": 1 / np.maximum(typical, largest / FENCE)}


def pixel_columns(sample: np.ndarray) -> np.ndarray:
    """Mark the columns that `fit_encoding` gives one scale."""
    return _shares_a_unit(*_low_and_extent(sample))


def _low_and_extent(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = (np.nan_to_num(end.reduce(sample)).astype(np.float64) for end in (np.fmin, np.fmax))
    return low, high - low


def _shares_a_unit(low: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Mark pixel-like columns: most of a wide X, with one minimum and much the same range.

    Scaled one by one, the rarely lit ones would count as much as the informative ones.
    """
    typical = np.median(extent)
    alike = (low == np.median(low)) & (extent >= typical / 2) & (extent <= typical * 1.25) & (extent > 0)
    return alike & (len(low) >= WIDE and alike.mean() > 0.5)


def quantiles(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return observed values at these shares of each sorted row, whose NaNs stand last."""
    last = np.maximum((~np.isnan(ordered)).sum(1, keepdims=True) - 1, 0)
    return np.nan_to_num(np.take_along_axis(ordered, np.rint(last * shares).astype(int), 1))


def _centre_and_spread(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median and a standard deviation that outliers don't move."""
    # At least the one most extreme value on each side is pulled in.
    tail = min(0.25, max(WINSORISED, 1 / ordered.shape[1]))
    low, lower, median, upper, high = quantiles(ordered, np.array([0, tail, 0.5, 1 - tail, 1])).T[..., None]
    # The unit keeps squares of values near 1e300 finite.
    unit = np.where(upper > lower, upper - lower, 1.0)
    pulled_in = np.nan_to_num((ordered.clip(lower, upper) - median) / unit)
    spread = (pulled_in.std(1, keepdims=True) * unit)[:, 0]
    binary = ~((ordered > low) & (ordered < high)).any(1)
    for column in np.flatnonzero((spread == 0) & ~binary):
        distances = abs(ordered[column] - median[column])
        spread[column] = np.median(distances[distances > 0])
    return median[:, 0], np.where(binary, (high - low)[:, 0] / BINARY_STEP, spread)
