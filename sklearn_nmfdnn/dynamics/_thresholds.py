"""The level that parts a gene's low from its high. Each function takes its levels in the order of time."""

from collections.abc import Callable

import numpy as np

from ._arguments import are_bits

# Noise within this share of a gene's level is less than any assay resolves.
_FLAT_RANGE = 0.01
# The lag-one autocorrelation, in its standard errors, that noise passes about once in twenty.
_SMOOTH = 1.7
# At most this share of the levels is stray, or two of them; and this many must remain to judge them by.
_STRAY_SHARE, _MIN_KEPT = 0.05, 4


def find_threshold(levels: np.ndarray, method: str = "kmeans") -> float:
    """Return the threshold. That of a flat gene lies above all its levels."""
    if are_bits(levels):
        return 0.5
    if is_flat(levels):
        return float(levels.max() + _FLAT_RANGE * abs(levels.max()))
    return float(METHODS[method](np.sort(levels if method == "median" else without_strays(levels))))


def is_flat(levels: np.ndarray) -> bool:
    """Tell whether a gene shows nothing but a little noise."""
    if not len(levels):
        return True
    return bool(np.ptp(levels) <= _FLAT_RANGE * np.abs(levels).max()) and not _shows_signal(levels)


def _shows_signal(levels: np.ndarray) -> bool:
    """Tell whether the levels form two groups, or a smooth course, as normal noise seldom does."""
    n = len(levels)
    if n < _MIN_KEPT or not np.ptp(levels):
        return False
    centred = levels - levels.mean()
    if centred[1:] @ centred[:-1] > _SMOOTH / np.sqrt(n) * (centred @ centred):
        return True
    is_high = centred > _two_means(np.sort(centred))
    low, high = centred[~is_high], centred[is_high]
    if min(len(low), len(high)) < 2:
        return False
    within = np.sqrt((len(low) * low.var() + len(high) * high.var()) / (n - 2))
    # The halves of a normal sample lie 2.65 of their deviations apart, and further if it is small.
    return bool(high.mean() - low.mean() > (3 + 5 / np.sqrt(n)) * within)


def strays(levels: np.ndarray) -> np.ndarray:
    """Return the values that lie far from a gene's others, such as 231 for 2.31. Some may be missing."""
    levels = levels[~np.isnan(levels)]
    return levels[:0] if is_flat(levels) or are_bits(levels) else np.setdiff1d(levels, without_strays(levels))


def without_strays(levels: np.ndarray) -> np.ndarray:
    """Drop the few levels that lie further from the rest than the rest spreads.

    Where the rest is only noise, those few are the gene's signal, and stay, but for one that strays even
    from them.
    """
    n_spare = min(max(2, int(_STRAY_SHARE * len(levels))), len(levels) - _MIN_KEPT)
    if n_spare < 1 or len(rest := _inside_gaps(levels, n_spare)) == len(levels):
        return levels
    for kept in (rest, _inside_gaps(levels, 1)):
        # A short series may hide its signal, so each doubling across the rest also outweighs one stray.
        is_wide = kept.min() >= 0 and (kept[kept > 0] < kept.max() * 0.5 ** (len(levels) - len(kept))).any()
        if is_wide or _shows_signal(kept) or kept.max() > rest.max():
            return kept
    return levels


def _inside_gaps(levels: np.ndarray, n_spare: int) -> np.ndarray:
    """Drop up to ``n_spare`` levels beyond a wide gap, at each end, or a single one in all."""
    ordered = np.sort(levels)
    if (highest := _last_before_gap(ordered, n_spare)) < ordered[-1] and n_spare == 1:
        return levels[levels <= highest]
    lowest = -_last_before_gap(-ordered[ordered <= highest][::-1], n_spare)
    return levels[(levels >= lowest) & (levels <= highest)]


def _last_before_gap(ordered: np.ndarray, n_spare: int) -> float:
    """Return the level under the lowest wide gap among the top ``n_spare``, or else the top one."""
    top = ordered[-n_spare - 1 :]
    wide = np.flatnonzero(np.diff(top) > top[:-1] - ordered[0])
    return top[wide[0] if len(wide) else -1]


def _two_means(ordered: np.ndarray) -> float:
    """Try every cut of the sorted levels, and return the midpoint of the best two groups' means."""
    n_low = np.arange(1, len(ordered))
    below = np.cumsum(ordered - ordered.mean())[:-1]
    cut = 1 + np.argmax(np.abs(below) / np.sqrt(n_low * n_low[::-1]))
    return (ordered[:cut].mean() + ordered[cut:].mean()) / 2


def _median(ordered: np.ndarray) -> float:
    """Return the median or, if nothing lies above it, a value just under the highest level."""
    median = float(np.median(ordered))
    return median if median < ordered[-1] else (ordered[ordered < median][-1] + median) / 2


METHODS: dict[str, Callable[[np.ndarray], float]] = {"kmeans": _two_means, "median": _median, "mean": np.mean}
