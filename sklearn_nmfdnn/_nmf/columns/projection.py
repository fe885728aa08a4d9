"""The affine stage: centring, the low-rank approximation of X (line 2 of Algorithm 1), and one scale.

A *projection* is a dict of arrays: ``mean``, ``gain``, perhaps a ``basis`` that replaces the first columns,
and perhaps ``directions`` in those columns that are appended. Being affine, it folds into the first
layer exactly, so users never see it.
"""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ..mlp import Array, Layer, namespace
from .encoding import WIDE

Projection = dict[str, Array]
Rank = str | int | float | None

# rank="auto" keeps this share of the variance, if that takes no more than this share of the columns.
KEPT_VARIANCE, WORTHWHILE_CUT = 0.95, 0.4
# It never goes below this rank: in spectra and the like, the signal is in the faint directions.
MIN_RANK = 64
# Directions fainter than this share of the mean variance are raised towards it, as far as a
# linear fit finds them useful.
FAINT = 0.05
# A smaller rise is not worth a matrix product at each prediction.
MIN_GAIN = 1.5
# How many times a column's spread the least-squares directions get, where they explain all of y.
DIRECTION_SIZE = 2.0
# At most this many of them.
MAX_DIRECTIONS = 32
# Ridge penalties that cross-validation picks from, relative to the mean variance.
PENALTIES = np.logspace(-8, 1, 19)
# Generalised cross-validation undersmooths on few rows; counting parameters extra mends that.
PARAMETER_COST = 1.4
# Up to this size, a sample can afford the precision that its faintest directions need.
MAX_PRECISE_CELLS = 4_000_000


def project(projection: Projection, features: Any) -> Any:
    """Return what the solvers train on: centred columns with a mean square of 1."""
    if sparse.issparse(features):
        return features * projection["gain"]
    centred = (features - projection["mean"]) * projection["gain"]
    parts = [centred]
    if "basis" in projection:
        width = projection["basis"].shape[0]
        parts = [centred[:, :width] @ projection["basis"], centred[:, width:]]
    if "directions" in projection:
        parts.append(centred[:, : projection["directions"].shape[0]] @ projection["directions"])
    parts = [part for part in parts if part.shape[1]]
    return namespace(centred).concatenate(parts, 1) if len(parts) > 1 else parts[0]


def projected_width(projection: Projection) -> int:
    """Return the number of columns that `project` gives."""
    old, new = projection["basis"].shape if "basis" in projection else (0, 0)
    added = projection["directions"].shape[1] if "directions" in projection else 0
    return len(projection["mean"]) - old + new + added


def fold(projection: Projection, layer: Layer) -> Layer:
    """Return the float64 first layer that does to the features what `layer` does to their projection."""
    weights, bias = (array.astype(np.float64) for array in layer)
    directions = projection.get("directions", np.empty((0, 0)))
    weights, appended = np.split(weights, [weights.shape[1] - directions.shape[1]], axis=1)
    if "basis" in projection:
        rank = projection["basis"].shape[1]
        weights = np.concatenate([projection["basis"] @ weights[:, :rank], weights[:, rank:]], 1)
    weights[:, : len(directions)] += directions @ appended
    weights *= projection["gain"]
    return weights, bias - projection["mean"][None] @ weights


def fit_scale(features: Any) -> Projection:
    """Fit the mean and the one gain. Sparse features are not centred."""
    if sparse.issparse(features):
        size = float(abs(features.data).max(initial=0)) or 1.0
        energy = np.square(features.data / size).sum() / features.shape[0]
        return {"mean": np.zeros(features.shape[1]), "gain": np.array(1 / (size * (energy or 1) ** 0.5))}
    # The mean is a value of the features' own precision, so subtracting it adds no rounding.
    mean = features.mean(0, dtype=np.float64).astype(features.dtype)
    centred = features - mean
    size = float(max(centred.max(), -centred.min())) or 1.0
    centred /= size
    energy = float(np.einsum("ij,ij->i", centred, centred).mean(dtype=np.float64)) / features.shape[1]
    return {"mean": mean.astype(np.float64), "gain": np.array(1 / (size * (energy or 1) ** 0.5))}


def fit_projection(
    features: Any, targets: np.ndarray, weights: np.ndarray, *, width: int, rank: Rank, guided: bool
) -> tuple[Projection, int]:
    """Fit the projection of the first `width` features, and return it with the rank that it keeps.

    If `guided`, a ridge regression of the targets decides how far faint directions are raised, and its
    own directions join the basis. A network under input noise would find neither.
    """
    projection = fit_scale(features)
    if sparse.issparse(features):
        if rank not in ("auto", None):
            raise ValueError(
                f"rank={rank!r} would make this sparse X of {width} columns dense. "
                "Use rank='auto', or put a TruncatedSVD before the estimator."
            )
        return projection, width
    if not guided and (rank is None or (rank == "auto" and width < WIDE)):
        return projection, width
    dtype = np.float64 if features.size <= MAX_PRECISE_CELLS else np.float32
    centred = project({name: array.astype(features.dtype) for name, array in projection.items()}, features)
    linear = centred[:, :width].astype(dtype, copy=False)
    root_weights = np.sqrt(weights / weights.sum())[:, None]
    weighted = linear * root_weights.astype(dtype)
    variances, axes = _principal_axes(weighted)
    if not len(variances):
        return projection, width
    kept = _kept_rank(variances, linear.shape, rank)
    gains, directions = np.ones(len(variances)), np.empty((len(variances), 0))
    if guided:
        targets = (targets - np.average(targets, axis=0, weights=weights)) * root_weights
        covariances = axes.T @ (weighted.T @ targets.astype(dtype))
        n_rows = weights.sum() ** 2 / np.square(weights).sum()
        level = variances.sum() / (kept or width)
        penalty, explained = _ridge(variances, covariances, np.square(targets).sum(), n_rows)
        gains = np.sqrt(np.maximum(1, FAINT * (level + penalty) / (variances + penalty)))
        directions = _directions(variances, covariances, penalty) * np.sqrt(explained * level)
        directions = directions[:, directions.any(0)]
    energies = [np.square(centred).mean(0), np.square(directions).T @ variances]
    if directions.size:
        projection["directions"] = axes @ directions
    if kept:
        projection["basis"] = axes[:, :kept] * gains[:kept]
    elif gains.max() > MIN_GAIN and width <= len(features):
        # Turned back onto the columns, so that the solver can still drop a useless column as a whole.
        projection["basis"] = np.eye(width) + (axes * (gains - 1)) @ axes.T
    if "basis" in projection:
        energies[:1] = [np.square(projection["basis"].T @ axes) @ variances, energies[0][width:]]
    projection["gain"] = np.array(projection["gain"] / np.sqrt(np.concatenate(energies).mean()))
    return projection, kept or width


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
    worthwhile = shape[1] >= WIDE and needed <= WORTHWHILE_CUT * min(shape)
    return min(len(variances), max(needed, MIN_RANK)) if worthwhile else None


def _ridge(
    variances: np.ndarray, covariances: np.ndarray, total: float, n_rows: float
) -> tuple[float, float]:
    """Return the penalty that generalised cross-validation picks, and the share of y that it explains."""
    penalties = PENALTIES * variances.mean()
    shrinkage = variances / (variances + penalties[:, None])
    left = total - (shrinkage * (2 - shrinkage)) @ (np.square(covariances).sum(1) / variances)
    used = PARAMETER_COST * (shrinkage.sum(1) + 1) / n_rows
    errors = np.where(used < 1, left.clip(1e-7 * total) / (1 - used.clip(max=0.999)) ** 2, np.inf)
    if not errors.min() < total:
        return penalties[-1], 0.0
    return penalties[errors.argmin()], 1 - errors.min() / total


def _directions(variances: np.ndarray, covariances: np.ndarray, penalty: float) -> np.ndarray:
    """Return the main uncorrelated combinations of the ridge fit's outputs, in the principal axes."""
    spread = np.sqrt(variances)[:, None]
    fitted = covariances / (variances + penalty)[:, None] * spread
    vectors, sizes, _ = np.linalg.svd(fitted, full_matrices=False)
    main = np.flatnonzero(sizes > 0.03 * sizes[0])[:MAX_DIRECTIONS]
    return DIRECTION_SIZE * vectors[:, main] * (sizes[main] / sizes[0]) / spread
