"""The map between raw levels and a scale on which each variable runs from 0 (low) to 1 (high)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from .._common.blocks import Array
from .ranges import inner_range, tame_range

# A gene that is nearly always off shows its high in few samples, so only this share is set aside as noise.
_TRIMMED = 0.005
# Levels that were logged are taken back to a range of e to this power.
_EXPONENT = 3.0
# A new level is wild if it lies this many times the range that was seen beyond that range.
_REACH = 5.0


class _Curve(NamedTuple):
    """Functions of an array's namespace and the array."""

    forward: Callable[[Any, Array], Array]
    inverse: Callable[[Any, Array], Array]
    log_slope: Callable[[Any, Array], Array]


# Counts may relax on a logarithmic scale, and levels that were logged on an exponential one.
SCALES = {
    "linear": _Curve(lambda xp, x: x, lambda xp, y: y, lambda xp, x: 0 * x),
    "logarithmic": _Curve(lambda xp, x: xp.log(x), lambda xp, y: xp.exp(y), lambda xp, x: -xp.log(x)),
    "exponential": _Curve(
        lambda xp, x: xp.exp(_EXPONENT * x),
        lambda xp, y: xp.log(y) / _EXPONENT,
        lambda xp, x: np.log(_EXPONENT) + _EXPONENT * x,
    ),
}


class Scale(NamedTuple):
    """A curve between two affine maps, for each variable. It runs on numpy and torch alike."""

    least: Array  # levels beyond these two are cut off
    most: Array
    zero: Array  # the curve takes (level - zero) / (most - zero)
    low: Array  # and 0 and 1 on the scale are these values of it
    high: Array
    name: str

    @classmethod
    def fit(cls, values: np.ndarray, sure: np.ndarray, name: str) -> Scale:
        """Fit the scale of this name to each column. ``sure`` is a range of each that holds no blunder."""
        least, most = np.nan_to_num(tame_range(values, sure=sure))
        most = np.where(most > least, most, least + np.maximum(np.abs(least), 1) * np.finfo(np.float32).eps)
        # Logarithms need positive levels, so a gene that reaches zero starts one small step above it.
        step = np.fmin(np.fmin.reduce(np.where(values > least, values, np.nan)), most) - least
        zero = least - np.maximum(step, (most - least) / len(values))
        if name == "logarithmic":
            zero = np.where(least > 0, 0, zero)
        bare = cls(least, most, zero, np.zeros_like(zero), np.ones_like(zero), name)
        low, high = inner_range(bare.read(values), _TRIMMED)
        return bare._replace(low=np.nan_to_num(low), high=np.where(high > low, high, np.nan_to_num(low) + 1))

    def of(self, variables: np.ndarray) -> Scale:
        """Return the scale of some of the variables."""
        return Scale._make([*(part[variables] for part in self[:-1]), self.name])

    def apply(self, levels: Array) -> Array:
        """Put raw levels on the scale."""
        bent = SCALES[self.name].forward(array_namespace(levels), self._unit(levels))
        return (bent - self.low) / (self.high - self.low)

    def read(self, levels: np.ndarray) -> np.ndarray:
        """Put the levels of ``fit`` on the scale. A wild one counts as missing."""
        return np.where((levels < self.least) | (levels > self.most), np.nan, self.apply(levels))

    def split(self, levels: Array) -> tuple[Array, Array]:
        """Put new levels on the scale, and say how far beyond it they lie. A wild one counts as missing."""
        xp = array_namespace(levels)
        excess = levels - levels.clip(self.least, self.most)
        is_tame = xp.abs(excess) <= _REACH * (self.most - self.least)
        return xp.where(is_tame, self.apply(levels), xp.nan), xp.where(is_tame, excess, 0.0)

    def invert(self, scaled: Array) -> Array:
        """Return the raw levels."""
        bent = self.low + (self.high - self.low) * scaled.clip(self.apply(self.least), self.apply(self.most))
        return self.zero + (self.most - self.zero) * SCALES[self.name].inverse(array_namespace(bent), bent)

    def log_slope(self, levels: np.ndarray) -> np.ndarray:
        """Return the logarithm of the map's slope, which makes likelihoods on different scales comparable."""
        slope = SCALES[self.name].log_slope(np, self._unit(levels))
        return slope - np.log((self.most - self.zero) * (self.high - self.low))

    def _unit(self, levels: Array) -> Array:
        return (levels.clip(self.least, self.most) - self.zero) / (self.most - self.zero)
