"""What extraction needs to know of a fitted network: each target's function, and what the columns mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._common.blocks import Blocks, run

_DELAYED_NAME = re.compile(r"(.*)\[-([1-9]\d*)\]", re.DOTALL)
# Uniform histories on which an input's influence is measured: about 0.03 is its standard error at worst.
_N_INFLUENCE_PROBES = 256
# Values in one call of a network, few enough that its hidden layer stays in the processor's cache.
_MAX_VALUES = 2**16


@lru_cache(maxsize=16)
def _random_bits(n_rows: int, n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2, size=(n_columns, n_rows), dtype=np.uint8).T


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
        flips, before = np.eye(n, dtype=np.uint8), self(probes)
        change = np.empty((n, len(probes)))
        at_once = max(1, _MAX_VALUES // max(1, probes.size))
        for start in range(0, n, at_once):
            flipped = probes ^ flips[start : start + at_once, None]
            change[start : start + at_once] = self(flipped.reshape(-1, n)).reshape(len(flipped), -1) - before
        return np.abs(change).mean(axis=1), (change * (1.0 - 2 * probes.T)).mean(axis=1)


class Layout(NamedTuple):
    """The users' names for the network's outputs and inputs."""

    targets: list[str]
    atoms: list[tuple[str, int]]  # each column's variable and delay


@dataclass(frozen=True)
class FittedNetwork:
    """A network with what ``fit`` saw of its columns and targets."""

    blocks: Blocks
    n_targets: int
    column_names: Sequence[str] | np.ndarray | None = None
    target_names: Sequence[str] | np.ndarray | None = None
    allowed: np.ndarray | None = None  # (targets, columns)
    observed: np.ndarray | None = None  # (targets,); False for an external input
    labels: bool = False  # y was ordinary labels, so X is not laid out as variables x delay

    @cached_property
    def layout(self) -> Layout:
        """Read the columns as ``gene[-k]`` if so named, else as variables x delay, else as plain inputs."""
        n, n_columns = self.n_targets, len(self.blocks.centre)
        targets = None if self.target_names is None else [str(name) for name in self.target_names]
        if self.column_names is not None:
            matches = [(_DELAYED_NAME.fullmatch(name), name) for name in self.column_names]
            atoms = [(match[1], int(match[2])) if match else (str(name), 1) for match, name in matches]
            variables = list(dict.fromkeys(name for name, _ in atoms))
            if targets is None and len(variables) == n and not self.labels:
                targets = variables
        elif n_columns % n == 0 and not self.labels:
            targets = targets or [f"x{i}" for i in range(n)]
            atoms = [(targets[column % n], column // n + 1) for column in range(n_columns)]
        else:
            atoms = [(f"x{column}", 1) for column in range(n_columns)]
        return Layout(targets or (["y"] if n == 1 else [f"y{i}" for i in range(n)]), atoms)

    def functions(self) -> dict[int, TargetFunction]:
        """Return the function of every target but the external inputs."""
        targets = range(self.n_targets) if self.observed is None else np.flatnonzero(self.observed).tolist()
        return {target: TargetFunction(self.blocks, target) for target in targets}
