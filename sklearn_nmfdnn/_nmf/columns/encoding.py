"""The nonlinear stage: one scale for all columns, normal scores for skewed ones, gap flags and bins.

An *encoding* is a dict of arrays. An empty one leaves the table as it is. Inside, a column is a row of
the array, so that each pass runs along many values.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from ..arrays import Array, Arrays, between, cast, namespace

# Scaled values pass unchanged up to FENCE standard deviations, so trends carry on past the data. Beyond,
# they approach TAIL more, so that no outlier dominates a step. Stored models depend on both.
FENCE, TAIL = 2.7, 2.0
# What a 0/1 column's step becomes, beside the unit spread of a numeric one.
BINARY_STEP = 1.35
# A column's scale comes from its values within this many standard deviations of a normal distribution.
REACH = 2.2
# A column that correlates this well with its normal scores stays linear.
STRAIGHT = 0.97
# The most linear pieces for one column and for all together, which bounds their cost: of the normal
# scores, and as bins. Bins let a network bend sharply along one column.
PIECES, ALL_PIECES = 14, 1400
BINS, ALL_BINS = 12, 256
# A bin needs this many rows to be more than noise.
ROWS_PER_BIN = 48
# Bins are small beside their column, so that weight decay prefers the straight line.
BIN_HEIGHT = 0.35
# A column's outer bins go on past its range by this many times their width, and so does a trend.
OVERHANG = 2


def _squeeze(scaled: Array) -> Array:
    inside = namespace(scaled).clip(scaled, -FENCE, FENCE)
    excess = scaled - inside
    return inside + TAIL * excess / (TAIL + abs(excess))


def _scale(values: Array, centre: Array, slope: Array) -> Array:
    """Scale, and set gaps to the centre."""
    xp = namespace(values)
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = xp.clip((values - centre) * slope, -1e6, 1e6)
    return xp.where(xp.isnan(scaled), 0.0, scaled)


def encode(encoding: Arrays, X: Any) -> Any:
    """Return the scaled columns, then the gap flags, then the bins. The encoding has X's precision."""
    if not encoding:
        return X
    if sparse.issparse(X):
        values = _squeeze(_scale(X.data, 0.0, encoding["slope"][X.indices]))
        return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
    xp, columns = namespace(X), X.T
    if "low" in encoding:
        columns = between(columns, encoding["low"][:, None], encoding["high"][:, None])
    scaled = _scale(columns, encoding["centre"][:, None], encoding["slope"][:, None])
    main = _squeeze(scaled)
    if "warped" in encoding:
        knots, skewed = encoding["knots"][..., None], xp.take(scaled, encoding["warped"], axis=0)
        pieces = between(skewed[:, None, :], knots[:, :-1, :], knots[:, 1:, :])
        scores = (encoding["rises"][:, None, :] @ pieces)[:, 0, :] + encoding["bases"][:, None]
        main = xp.take(xp.concat([main, scores]), encoding["order"], axis=0)
    parts = [main]
    if "flagged" in encoding:
        parts.append(xp.astype(xp.isnan(xp.take(X, encoding["flagged"], axis=1).T), X.dtype))
    if "binned" in encoding:
        ramps = xp.take(main, encoding["binned"], axis=0)
        ramps -= encoding["bin_start"][:, None]
        ramps *= encoding["bin_slope"][:, None]
        parts.append(between(ramps, encoding["bin_low"][:, None], encoding["bin_high"][:, None]))
    return (xp.concat(parts) if len(parts) > 1 else main).T


def sources(encoding: Arrays, width: int) -> np.ndarray:
    """Return the table's column that each encoded one comes from."""
    return np.concatenate(
        [np.arange(width), *(encoding[name] for name in ("flagged", "binned") if name in encoding)]
    )


def reciprocal(spread: np.ndarray) -> np.ndarray:
    """Return 1 / spread, and 0 where a column is constant: the model then ignores it."""
    return np.divide(1.0, spread, out=np.zeros(spread.shape), where=spread > np.finfo(spread.dtype).tiny)


def fit_sparse_encoding(sample: Any) -> Arrays:
    """Keep the zeros and the columns' common unit, and scale down only columns that exceed it."""
    largest = np.zeros(sample.shape[1])
    np.fmax.at(largest, sample.indices, abs(sample.data))
    typical = np.quantile(largest[largest > 0], 0.9) if largest.any() else 1.0
    return {"centre": np.zeros(len(largest)), "slope": 1 / np.maximum(typical, largest / FENCE)}


class Marginals:
    """The distribution of each column of a sample, from which the encoding's parts are read off."""

    def __init__(self, sample: np.ndarray) -> None:
        self.low, self.high = (np.nan_to_num(end.reduce(sample)).astype(float) for end in (np.fmin, np.fmax))
        self.n_rows, self.gaps = len(sample), np.isnan(sample).sum(0)
        low, high = self.low.astype(sample.dtype), self.high.astype(sample.dtype)
        #: The columns with more than two values. Only they are sorted.
        self.graded = np.flatnonzero(((sample > low) & (sample < high)).any(0))
        self.ordered = sample.T[self.graded]
        self.ordered.sort(axis=1)
        self.counts = self.n_rows - self.gaps[self.graded, None]

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Return values that the graded columns have, at these shares of their rows."""
        return np.take_along_axis(self.ordered, np.rint((self.counts - 1) * shares).astype(int), 1).astype(
            float
        )

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Return the normal scores of such values, by their mean rank."""
        ranks = [
            column.searchsorted(some) + column.searchsorted(some, "right")
            for column, some in zip(self.ordered, values.astype(self.ordered.dtype), strict=True)
        ]
        return ndtri(np.reshape(ranks, values.shape) / (2 * self.counts))

    def linear(self, *, complete: bool, bounded: bool) -> Arrays:
        """Return the scaling and the flags. `complete` tells whether the sample is all of the rows."""
        centre, spread = self.low.copy(), (self.high - self.low) / BINARY_STEP
        # At least the one most extreme value on each side is left out.
        tail = min(0.25, max(ndtr(-REACH), 1 / self.n_rows))
        low, lower, median, upper, high = self.quantiles(np.array([0, tail, 0.5, 1 - tail, 1])).T
        ends: Any = np.where((upper > lower)[:, None], np.c_[lower, upper], np.c_[low, high])
        centre[self.graded], spread[self.graded] = median, (np.diff(ends) / np.diff(self.scores(ends)))[:, 0]
        if not complete:
            # A column that is constant here may be a rare flag, so it is scaled as one and not ignored.
            spread = np.where(spread > 0, spread, np.maximum(1, abs(centre)) / BINARY_STEP)
        encoding = {"centre": centre, "slope": reciprocal(spread)}
        if len(flagged := np.flatnonzero((self.gaps > 0) & (self.gaps < self.n_rows))):
            encoding["flagged"] = flagged
        if bounded:
            varies = self.high > self.low
            encoding |= {
                "low": np.where(varies, self.low, -np.inf),
                "high": np.where(varies, self.high, np.inf),
            }
        return encoding

    def _encoded(self, encoding: Arrays, values: np.ndarray) -> np.ndarray:
        """Return what the encoding makes of some values of each graded column."""
        rows = np.zeros((values.shape[1], len(self.low)))
        rows[:, self.graded] = values.T
        return encode(cast(encoding, float), rows).T[self.graded]

    def warp(self, linear: Arrays) -> Arrays:
        """Return broken lines that take the skewed columns to their normal scores."""
        pieces = min(PIECES, ALL_PIECES // max(1, len(self.graded)))
        if pieces < 3:
            return {}
        probes = self.quantiles((np.arange(100) + 0.5) / 100)
        line, scores = self._encoded(linear, probes), self.scores(probes)
        line, scores = line - line.mean(1, keepdims=True), scores - scores.mean(1, keepdims=True)
        skewed = np.square((line * scores).sum(1)) < STRAIGHT**2 * (line**2).sum(1) * (scores**2).sum(1)
        if not skewed.any():
            return {}
        values = self.quantiles(np.r_[0, ndtr(np.linspace(-REACH, REACH, pieces - 1)), 1])
        warped, scores = self.graded[skewed], self.scores(values)[skewed]
        knots = _scale(values[skewed], linear["centre"][warped, None], linear["slope"][warped, None])
        # A narrower piece, far from the centre, would magnify float32's rounding.
        widths = np.diff(knots)
        rises = np.diff(scores) / np.maximum(widths, 1e-3 * abs(knots[:, 1:]) + 1e-9) * (widths > 0)
        # The centre stays at 0, as that is where gaps go.
        bases = -(rises * np.clip(0, knots[:, :-1], knots[:, 1:])).sum(1)
        order = np.arange(len(self.low))
        order[warped] = len(order) + np.arange(len(warped))
        return {"warped": warped, "knots": knots, "rises": rises, "bases": bases, "order": order}

    def bins(self, encoding: Arrays, fineness: float) -> Arrays:
        """Return ramps between the quantiles of each graded column."""
        count = int(
            min(fineness * min(BINS, ALL_BINS / max(1, len(self.graded))), self.n_rows / ROWS_PER_BIN)
        )
        if count < 2 or not len(self.graded):
            return {}
        edges = self._encoded(encoding, self.quantiles(np.linspace(0, 1, count + 1)))
        widths = np.diff(edges)
        real = widths > 1e-3
        column, bin_ = np.nonzero(real & (real.sum(1, keepdims=True) > 1))
        if not len(column):
            return {}
        return {
            "binned": self.graded[column],
            "bin_start": edges[column, bin_],
            "bin_slope": BIN_HEIGHT / widths[column, bin_],
            "bin_low": -BIN_HEIGHT * OVERHANG * (np.diff(column, prepend=-1) != 0),
            "bin_high": BIN_HEIGHT * (1 + OVERHANG * (np.diff(column, append=-1) != 0)),
        }
