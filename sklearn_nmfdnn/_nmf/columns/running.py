"""Column statistics of a stream, which forget an odd beginning and shrug off an outlier."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Arrays
from .encoding import BINARY_STEP, reciprocal

# A chunk's weight fades as this power of the share of the stream that had been seen by then.
FORGETTING = 4
# Values are pulled in to this many standard deviations, once a column has shown this many values.
MAX_DEVIATIONS, TRUSTED_COUNT = 8.0, 20


@dataclass(frozen=True)
class Moments:
    """Each column's count, mean and standard deviation, and whether it has held just 0 and 1."""

    count: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    binary: np.ndarray

    def padded(self, width: int) -> Moments:
        """Return the moments with further columns, which have shown nothing yet."""
        if not (more := width - len(self.count)):
            return self
        count, mean, spread = (np.pad(array, (0, more)) for array in (self.count, self.mean, self.spread))
        return Moments(count, mean, spread, np.pad(self.binary, (0, more), constant_values=True))


def update_moments(moments: Moments | None, chunk: np.ndarray) -> Moments:
    """Return the moments after a chunk."""
    moments = (moments or Moments(np.empty(0), np.empty(0), np.empty(0), np.empty(0, bool))).padded(
        chunk.shape[1]
    )
    seen = ~np.isnan(chunk)
    binary = (
        moments.binary & ((chunk == 0) | (chunk == 1) | ~seen).all(0)
        if moments.binary.any()
        else moments.binary
    )
    added = seen.sum(0)
    count = moments.count + added
    values = np.where(seen, without_outliers(chunk, moments), 0.0)
    mean = values.sum(0) / np.maximum(added, 1)
    deviations = (values - mean) * seen
    old = (moments.count / np.maximum(count, 1)) ** FORGETTING
    shift = mean - moments.mean
    variance = np.einsum("ij,ij->j", deviations, deviations) / np.maximum(added, 1)
    variance = old * moments.spread**2 + (1 - old) * (variance + old * shift**2)
    return Moments(count, moments.mean + (1 - old) * shift, np.sqrt(variance), binary)


def without_outliers(chunk: np.ndarray, moments: Moments) -> np.ndarray:
    """Clip to what the stream so far, or else the bulk of the chunk itself, makes plausible."""
    trusted = (moments.count >= TRUSTED_COUNT) & (moments.spread > 0) & ~moments.binary
    reach = np.where(trusted, MAX_DEVIATIONS * moments.spread, np.inf)
    if trusted.all() and not (abs(chunk - moments.mean) > reach).any():
        return chunk
    low, high = moments.mean - reach, moments.mean + reach
    if len(chunk) >= TRUSTED_COUNT:
        ordered = np.sort(chunk, axis=0).astype(np.float64)
        last = np.maximum((~np.isnan(ordered)).sum(0) - 1, 0)
        lower, upper = np.take_along_axis(ordered, np.rint([0.05 * last, 0.95 * last]).astype(int), 0)
        lower, upper = lower - 2 * (upper - lower), upper + 2 * (upper - lower)
        low = np.where(trusted, np.fmin(low, lower), np.where(upper > lower, lower, low))
        high = np.where(trusted, np.fmax(high, upper), np.where(upper > lower, upper, high))
    return chunk.clip(low, high)


def running_encoding(moments: Moments) -> Arrays:
    """Return the encoding that standardises the columns as they have been so far."""
    # A spread at the level of the mean's rounding is that of a constant column.
    spread = np.where(moments.spread > 1e-14 * abs(moments.mean), moments.spread, 0.0)
    return {"centre": moments.mean, "slope": np.where(moments.binary, BINARY_STEP, reciprocal(spread))}
