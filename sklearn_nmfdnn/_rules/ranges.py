"""The range of a column, which a few wild values do not move."""

import numpy as np

# At either end, this share of the values, and at least one of five or more, may be wild.
_TRIMMED, _MIN_VALUES = 0.03, 5
# A value is wild if it lies this many times the range of the others beyond them.
_FENCE = 2.0


def inner_range(values: np.ndarray, trimmed: float, weight: np.ndarray | None = None) -> np.ndarray:
    """Return each column's range without this share at either end, unless that is all that varies."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    weights = ~np.isnan(ordered) * (1.0 if weight is None else weight[order])
    below = weights.cumsum(axis=0)
    total = below[-1]
    cut = np.maximum(trimmed * total, total >= _MIN_VALUES)
    ends = np.array([(below <= cut).sum(axis=0), (below < total - cut).sum(axis=0)])
    inner = np.take_along_axis(ordered, ends.clip(max=len(values) - 1), axis=0)
    return np.where(inner[0] < inner[1], inner, [np.fmin.reduce(values), np.fmax.reduce(values)])


def tame_range(
    values: np.ndarray, weight: np.ndarray | None = None, sure: np.ndarray | None = None
) -> np.ndarray:
    """Return each column's least and greatest value that is not wild. ``sure`` is a range that is real."""
    low, high = inner_range(values, _TRIMMED, weight)
    if sure is not None:
        low, high = np.fmin(low, sure[0]), np.fmax(high, sure[1])
    is_wild = (values < low - _FENCE * (high - low)) | (values > high + _FENCE * (high - low))
    tame = np.where(is_wild, np.nan, values)
    return np.array([np.fmin.reduce(tame), np.fmax.reduce(tame)])
