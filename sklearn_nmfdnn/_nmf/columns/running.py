"""Column statistics of a stream, which forget an odd beginning and shrug off an outlier."""

import numpy as np

from .encoding import BINARY_STEP, Encoding, reciprocal

Moments = dict[str, np.ndarray]

# A chunk's weight fades as this power of the share of the stream that had been seen by then.
FORGETTING = 4
# Values are pulled in to this many standard deviations, once a column has shown this many values.
MAX_DEVIATIONS, TRUSTED_COUNT = 8.0, 20


def update_moments(moments: Moments | None, chunk: np.ndarray) -> Moments:
    """Return each column's count, mean, standard deviation and whether it has held just 0 and 1."""
    if moments is None:
        zeros = np.zeros(chunk.shape[1])
        moments = {"count": zeros, "mean": zeros, "spread": zeros, "binary": zeros == 0}
    seen = ~np.isnan(chunk)
    binary = moments["binary"] & ((chunk == 0) | (chunk == 1) | ~seen).all(0)
    added = seen.sum(0)
    count = moments["count"] + added
    values = np.where(seen, _without_outliers(chunk, moments, binary), 0.0)
    mean = values.sum(0) / np.maximum(added, 1)
    deviations = np.where(seen, values - mean, 0.0)
    old = (moments["count"] / np.maximum(count, 1)) ** FORGETTING
    shift = mean - moments["mean"]
    variance = np.square(deviations).sum(0) / np.maximum(added, 1)
    variance = old * moments["spread"] ** 2 + (1 - old) * (variance + old * shift**2)
    return {
        "count": count,
        "mean": moments["mean"] + (1 - old) * shift,
        "spread": np.sqrt(variance),
        "binary": binary,
    }


def _without_outliers(chunk: np.ndarray, moments: Moments, binary: np.ndarray) -> np.ndarray:
    """Clip to what the stream so far, or else the bulk of the chunk itself, makes plausible."""
    trusted = (moments["count"] >= TRUSTED_COUNT) & (moments["spread"] > 0) & ~binary
    reach = np.where(trusted, MAX_DEVIATIONS * moments["spread"], np.inf)
    low, high = moments["mean"] - reach, moments["mean"] + reach
    if len(chunk) >= TRUSTED_COUNT:
        ordered = np.sort(chunk, axis=0).astype(np.float64)
        last = np.maximum((~np.isnan(ordered)).sum(0) - 1, 0)
        lower, upper = np.take_along_axis(ordered, np.rint([0.05 * last, 0.95 * last]).astype(int), 0)
        lower, upper = lower - 2 * (upper - lower), upper + 2 * (upper - lower)
        low = np.where(trusted, np.fmin(low, lower), np.where(upper > lower, lower, low))
        high = np.where(trusted, np.fmax(high, upper), np.where(upper > lower, upper, high))
    return chunk.clip(low, high)


def running_encoding(moments: Moments) -> Encoding:
    """Return the encoding that standardises the columns as they have been so far."""
    # A spread at the level of the mean's rounding is that of a constant column.
    spread = np.where(moments["spread"] > 1e-14 * abs(moments["mean"]), moments["spread"], 0.0)
    return {"centre": moments["mean"], "slope": np.where(moments["binary"], BINARY_STEP, reciprocal(spread))}
