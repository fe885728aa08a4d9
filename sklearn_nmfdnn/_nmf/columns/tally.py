"""Cross-fitted target encoding: what y has been, for each level of a category or word of a text."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

# Rows fall into folds by their contents. A training row is encoded from the other folds alone, so it
# never sees its own y, however often it comes again.
FOLDS = 10
# A level or word in fewer rows teaches little, and may be personal, so the model doesn't keep it.
MIN_ROWS = 3
# More targets or classes are mixed down to this many columns.
MAX_TARGETS = 8


@dataclass(frozen=True)
class Labels:
    """What a coder may know of the rows that it learns from."""

    targets: np.ndarray  # (rows, outputs), without gaps
    weights: np.ndarray
    folds: np.ndarray
    held_out: np.ndarray  # marks rows that check the fit, whose y no training row may see

    @classmethod
    def of(
        cls, y: np.ndarray, baseline: np.ndarray, weights: np.ndarray, folds: np.ndarray, unseen: Any
    ) -> Labels:
        """Take the codes of classes, or floats whose gaps the `baseline` fills. The rows `unseen` check."""
        width = len(baseline) if y.ndim == 1 else y.shape[1]
        mixing = np.eye(width, dtype=np.float32) if width <= MAX_TARGETS else _mixing(width)
        if y.ndim == 2:
            targets = np.where(np.isnan(y), baseline[:width], y) @ mixing
        else:
            targets = mixing[y] if width > 1 else y[:, None].astype(np.float32)
        held_out = np.zeros(len(y), bool)
        held_out[unseen] = True
        return cls(targets, weights, folds, held_out)


def _mixing(width: int) -> np.ndarray:
    return np.linalg.qr(np.random.default_rng(0).normal(size=(width, MAX_TARGETS)))[0]


@dataclass(frozen=True)
class Tally:
    """The weighted sums of y and, last, of 1, for each level and fold."""

    sums: np.ndarray  # (levels, folds, targets + 1)
    mean: np.ndarray  # of y over all levels
    prior_rows: float  # a level's mean is drawn towards that, as if by this many rows

    @classmethod
    def empty(cls, examples: Labels) -> Tally:
        """Return a tally of no rows."""
        width = examples.targets.shape[1]
        return cls(np.zeros((0, FOLDS, width + 1), np.float32), np.zeros(width, np.float32), 1.0)

    def add(self, members: Any, examples: Labels, rows: np.ndarray) -> Tally:
        """Return the tally with the marked rows. `members` is sparse: (rows, levels, new ones included)."""
        members = sparse.coo_array(members)
        row, cells = members.row, members.col.astype(np.int64) * FOLDS + examples.folds[members.row]
        weights, size = (examples.weights * rows)[row], members.shape[1] * FOLDS
        terms = [*(weights * target[row] for target in examples.targets.T), weights]
        sums = np.stack([np.bincount(cells, term, size) for term in terms], 1).astype(np.float32)
        sums = sums.reshape(-1, FOLDS, len(terms))
        sums[: len(self.sums)] += self.sums
        totals = sums.sum(1, dtype=np.float64)
        totals = totals[totals[:, -1] > 0]
        if not len(totals):
            return replace(self, sums=sums)
        counts, mean = totals[:, -1:], totals[:, :-1].sum(0) / totals[:, -1].sum()
        # Empirical Bayes: the variance within the levels, over that between them.
        variance = float(np.square(examples.targets - mean).mean(0).sum()) + 1e-12
        explained = float((np.square(totals[:, :-1] - counts * mean) / counts).sum())
        between = (explained - len(counts) * variance) / max(counts.sum() - len(counts), 1)
        share = min(max(between / variance, 0.01), 0.99)
        return Tally(sums, mean.astype(np.float32), (1 - share) / share)

    def effects(self, levels: np.ndarray | slice, *, by_fold: bool) -> np.ndarray:
        """Return each level's shift of y and, last, its log count: (levels, folds or 1, targets + 1)."""
        sums = self.sums[levels]
        total = np.einsum("lft->lt", sums)[:, None]
        sums = total - sums if by_fold else total
        counts = sums[..., -1:].clip(0)
        shifts = (sums[..., :-1] - counts * self.mean) / (counts + np.float32(self.prior_rows))
        return np.concatenate([shifts, np.log1p(counts)], 2)
