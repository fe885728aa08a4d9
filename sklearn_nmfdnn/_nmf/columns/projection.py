"""The affine stage: centring, the low-rank approximation of X (line 2 of Algorithm 1), and one scale.

A *projection* is a dict of arrays: ``mean``, ``gain``, and perhaps a ``basis`` that replaces the first
columns. Being affine, it folds into the first layer exactly, so users never see it.
"""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Arrays, namespace
from ..mlp import Layer

type Rank = str | int | float | None

# rank="auto" keeps this share of the variance, if that takes no more than this share of the columns.
KEPT_VARIANCE, WORTHWHILE_CUT = 0.95, 0.4
# It never goes below this rank: in spectra and the like, the signal is in the faint directions.
MIN_RANK = 64
# Under its input noise, a network misses directions with less than this share of the mean variance.
FAINT = 0.05
# They are raised if that leaves a ridge regression no more than this share of its squared error.
WORTHWHILE_RISE = 0.7


def project(projection: Arrays, features: Any) -> Any:
    """Return what the solvers train on: centred columns with a mean square of 1."""
    if sparse.issparse(features):
        return features * projection["gain"]
    centred = features - projection["mean"]
    centred *= projection["gain"]
    if "basis" not in projection:
        return centred
    width = projection["basis"].shape[0]
    if width == centred.shape[1]:
        return centred @ projection["basis"]
    return namespace(centred).concat([centred[:, :width] @ projection["basis"], centred[:, width:]], axis=1)


def fold(projection: Arrays, layer: Layer) -> Layer:
    """Return the float64 first layer that does to the features what `layer` does to their projection."""
    weights, bias = (array.astype(np.float64) for array in layer)
    if "basis" in projection:
        rank = projection["basis"].shape[1]
        weights = np.concatenate([projection["basis"] @ weights[:, :rank], weights[:, rank:]], 1)
    weights *= projection["gain"]
    return weights, bias - projection["mean"][None] @ weights


def fit_projection(features: Any, basis: np.ndarray | None = None) -> tuple[Arrays, np.ndarray]:
    """Return the projection, and the spread of each of its columns. Sparse features are not centred."""
    if sparse.issparse(features):
        size = float(abs(features.data).max(initial=0)) or 1.0
        squares = np.bincount(features.indices, np.square(features.data / size), features.shape[1])
        energy = float(squares.sum() / features.shape[0]) or 1.0
        gain = np.array(1 / (size * energy**0.5))
        return {"mean": np.zeros(len(squares)), "gain": gain}, np.sqrt(squares / features.shape[0] / energy)
    # The mean is a value of the features' own precision, so subtracting it adds no rounding.
    mean = features.mean(0, dtype=np.float64).astype(features.dtype)
    size = float(max((features.max(0) - mean).max(), (mean - features.min(0)).max())) or 1.0
    projection = {"mean": mean, "gain": np.array(1 / size)} | ({} if basis is None else {"basis": basis})
    centred = project({name: array.astype(features.dtype) for name, array in projection.items()}, features)
    squares = np.einsum("ij,ij->j", centred, centred).astype(np.float64) / len(centred)
    energy = float(squares.mean()) or 1.0
    projection |= {"mean": mean.astype(np.float64), "gain": np.array(1 / (size * energy**0.5))}
    spread = np.sqrt(squares / energy)
    if basis is not None:
        # The directions share the noise that the columns would have had.
        spread[: basis.shape[1]] = np.sqrt(np.square(spread[: basis.shape[1]]).mean())
    return projection, spread


def fit_basis(columns: np.ndarray, targets: np.ndarray | None, rank: Rank) -> tuple[np.ndarray | None, bool]:
    """Return the basis to use for these columns, if any, and whether it raises their faint directions."""
    may_cut = rank is not None and (rank != "auto" or WORTHWHILE_CUT * min(columns.shape) >= MIN_RANK)
    if not may_cut and (targets is None or columns.shape[1] < 2):
        return None, False
    centred = columns - columns.mean(0, dtype=np.float64).astype(columns.dtype)
    centred /= float(max(centred.max(), -centred.min())) or 1.0
    variances, axes = _principal_axes(centred)
    if not len(variances):
        return None, False
    kept, gains = _kept_rank(variances, columns.shape, rank), None
    if targets is not None:
        targets = targets - targets.mean(0)
        covariances = axes.T @ (centred.T @ targets.astype(centred.dtype))
        level = FAINT * variances.sum() / (kept or columns.shape[1])
        gains = _gains(variances[:kept], covariances[:kept], np.square(targets).sum(), len(targets), level)
    if kept:
        return axes[:, :kept] * (1.0 if gains is None else gains), gains is not None
    if gains is None or columns.shape[1] > len(columns):
        return None, False
    # Turned back onto the columns, so that the solver can still drop a useless column as a whole.
    return np.eye(len(axes)) + (axes * (gains - 1)) @ axes.T, True


def _principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared singular values above rounding, largest first, and their right vectors."""
    tall = len(X) >= X.shape[1]
    values, vectors = np.linalg.eigh((X.T @ X if tall else X @ X.T).astype(np.float64))
    real = np.flatnonzero(values > max(values[-1], 0) * max(np.finfo(X.dtype).eps, 1e-12))[::-1]
    values, vectors = values[real], vectors[:, real]
    return values, vectors if tall else X.T @ (vectors / np.sqrt(values)).astype(X.dtype)


def _kept_rank(variances: np.ndarray, shape: tuple[int, ...], rank: Rank) -> int | None:
    """Return the rank to cut to, or None for no cut."""
    if rank is None:
        return None
    if isinstance(rank, Integral):
        return min(int(rank), len(variances))
    share = KEPT_VARIANCE if rank == "auto" else float(rank)
    needed = min(len(variances), int(np.searchsorted(variances.cumsum(), share * variances.sum())) + 1)
    if rank != "auto":
        return needed
    # A sample of few rows always looks low in rank, so the cut is judged against the rank it could have.
    needed = max(needed, MIN_RANK)
    return min(len(variances), needed) if needed <= WORTHWHILE_CUT * min(shape) else None


def _gains(
    variances: np.ndarray, covariances: np.ndarray, total: float, n_rows: int, level: float
) -> np.ndarray | None:
    """Return how far to raise each direction, by the generalised cross-validation of ridge regressions."""
    penalties = level * np.logspace(-8, 3, 23)
    shrinkage = variances / (variances + penalties[:, None])
    left = total - (shrinkage * (2 - shrinkage)) @ (np.square(covariances).sum(1) / variances)
    free = 1 - (shrinkage.sum(1) + 1) / n_rows
    # The floor keeps a fit that is nearly perfect either way from counting as a gain.
    errors = np.where(free > 0.1, (left.clip(0) + 0.01 * total) / free.clip(0.1) ** 2, np.inf)
    if not errors.min() < WORTHWHILE_RISE * errors[penalties >= 0.99 * level].min():
        return None
    penalty = penalties[errors.argmin()]
    return np.sqrt(np.maximum(1, (level + penalty) / (variances + penalty)))
