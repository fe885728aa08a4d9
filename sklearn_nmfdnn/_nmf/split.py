"""Which rows train and which validate."""

from dataclasses import dataclass

import numpy as np

from .columns.rows import Matrix, distinct_rows

# Repeats count as further rows up to this many times the distinct ones, or up to this many rows.
MAX_REPEATS, MAX_REPEATED_ROWS = 2, 2048


@dataclass(frozen=True)
class Rows:
    """The distinct rows `index` of X and y, with their weights."""

    X: Matrix
    y: np.ndarray
    index: np.ndarray
    weights: np.ndarray | None
    count: int  # how many rows they stand for

    @classmethod
    def distinct(cls, X: Matrix, y: np.ndarray, weights: np.ndarray | None) -> "Rows":
        """Merge repeated rows, and drop those of no weight."""
        if len(y) != X.shape[0]:
            raise ValueError(f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(y)}.")
        index, weights = distinct_rows(X, y, weights)
        total = len(index) if weights is None else weights.sum()
        count = round(min(max(total, len(index)), max(MAX_REPEATS * len(index), MAX_REPEATED_ROWS)))
        return cls(X, y, index, weights, count)

    def subset(self, chosen: np.ndarray | slice) -> "Rows":
        """Return some of the rows."""
        index = self.index[chosen]
        weights = None if self.weights is None else self.weights[chosen]
        return Rows(self.X, self.y, index, weights, round(self.count * len(index) / len(self.index)))

    def weights_or_ones(self) -> np.ndarray:
        """Return a weight for each row."""
        return np.ones(len(self.index)) if self.weights is None else self.weights


def hold_out(rows: Rows, fraction: float, seed: int) -> tuple[Rows, Rows | None]:
    """Split off a validation set, by class if y holds class codes. Each class keeps a row to train on."""
    y = rows.y[rows.index]
    strata = y if y.dtype.kind == "i" else np.zeros(len(y), np.int8)
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[np.argsort(strata[order], kind="stable")]
    # Along the classes, a row is held out each time the running share passes a whole number.
    spare = order[1:][strata[order[1:]] == strata[order[:-1]]]
    count = min(len(spare), max(2, round(fraction * len(y))))
    if not count:
        return rows, None
    held = np.zeros(len(y), bool)
    held[spare[((np.arange(count) + 0.5) * len(spare) / count).astype(int)]] = True
    return rows.subset(~held), rows.subset(held)
