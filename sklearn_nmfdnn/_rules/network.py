"""Each target's function in a fitted network."""

from functools import lru_cache

import numpy as np
from scipy.special import expit

from .._common.blocks import Blocks, run

# Uniform histories on which an input's influence is measured: about 0.03 is its standard error at worst.
_N_INFLUENCE_PROBES = 256
# Values in one call of a network, few enough that its hidden layer stays in the processor's cache.
_MAX_VALUES = 2**16


@lru_cache(maxsize=16)
def _random_bits(n_rows: int, n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2, size=(n_columns, n_rows), dtype=np.int8).T


def uniform_probes(n_rows: int, n_columns: int) -> np.ndarray:
    """Return uniform 0/1 rows, the same at every call."""
    return _random_bits(n_rows, 1 << n_columns.bit_length())[:, :n_columns]


class TargetFunction:
    """One target's probability as a function of the columns that the network reads for it."""

    def __init__(self, blocks: Blocks, target: int) -> None:
        self._blocks, self.columns = blocks.of_target(target)

    def __call__(self, bits: np.ndarray) -> np.ndarray:
        """Evaluate rows of 0 (low), 1 (high) and 0.5 (either), a value for each of ``columns``."""
        z = 2 * bits.astype(np.float32) - 1
        return expit(run(self._blocks, z[None])[0][0, :, 0])

    def influence(self, n_probes: int = _N_INFLUENCE_PROBES) -> tuple[np.ndarray, np.ndarray]:
        """The mean size, and the mean, of the change in probability when each input goes from 0 to 1."""
        n = len(self.columns)
        probes = uniform_probes(n_probes, n)
        flips, before = np.eye(n, dtype=np.int8), self(probes)
        change = np.empty((n, len(probes)))
        at_once = max(1, _MAX_VALUES // max(1, probes.size))
        for start in range(0, n, at_once):
            flipped = probes ^ flips[start : start + at_once, None]
            change[start : start + at_once] = self(flipped.reshape(-1, n)).reshape(len(flipped), -1) - before
        return np.abs(change).mean(axis=1), (change * (1.0 - 2 * probes.T)).mean(axis=1)
