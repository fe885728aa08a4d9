"""Transitions in the one form that meta-models and fine-tuning read.

Equal rows are merged, and rows and columns are ordered by their contents. So the order in which they
came changes nothing, and a weight of two is bit for bit a repeated row.
"""

from typing import NamedTuple

import numpy as np

from .._common.blocks import standardise
from .._rules.ranges import tame_range
from ._partners import find_partners

type Scaling = tuple[np.ndarray, np.ndarray, np.ndarray]

# Rounds of hashing rows by their columns and columns by their rows; all but contrived data need two.
_MAX_REFINEMENTS = 8


class Examples(NamedTuple):
    """Rows, columns and targets all stand in their canonical order."""

    z: np.ndarray  # (rows, columns) standardised inputs
    y: np.ndarray  # (targets, rows), 0 where not observed
    weight: np.ndarray  # (targets, rows), 0 where not observed
    allowed: np.ndarray  # (targets, columns); a constant column only as a partner
    partners: np.ndarray  # (targets, columns) True at what may be the target's own last value
    continuous: np.ndarray  # (columns,) True for more than two values
    columns: np.ndarray  # the column of X that each column is
    targets: np.ndarray  # the column of y that each target is
    scaling: Scaling  # centre, spread and fill, in the order of X


def prepare(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None = None,
    allowed: np.ndarray | None = None,
    *,
    as_given: bool = False,
) -> Examples:
    """Build examples from X and a 2-D y of 0, 1 and NaN.

    With ``as_given``, columns keep their order and their values, as in the paper.
    """
    weight = np.ones(len(X)) if weight is None else weight
    table = np.concatenate([X, y], axis=1, dtype=np.float64)[weight > 0]
    codes = _mix(np.where(np.isnan(table), np.nan, table + 0.0).view(np.uint64))
    row_keys = codes @ _mix(np.arange(table.shape[1], dtype=np.uint64))
    # A weight counts as that many rows, but weights that sum to 1 do not mean a single example.
    weight = weight[weight > 0]
    rows, weight = _merge(row_keys, weight / min(1.0, np.sort(weight).mean()))

    is_target = np.arange(table.shape[1]) >= X.shape[1]
    row_colours, colours = _refine(codes[rows], weight, is_target)
    order = np.lexsort([row_keys[rows], row_colours])
    rows, weight = rows[order], weight[order]
    columns, targets = (
        np.arange(len(part)) if as_given else np.argsort(part, kind="stable")
        for part in (colours[~is_target], colours[is_target])
    )
    X, y = table[np.ix_(rows, columns)], table[np.ix_(rows, X.shape[1] + targets)].T.copy()

    if not as_given and (has_levels := ((X != 0) & (X != 1) & ~np.isnan(X)).any(axis=0)).any():
        X[:, has_levels] = X[:, has_levels].clip(*tame_range(X[:, has_levels], weight))
    scaling, varies, binary, continuous = _fit_scaling(X, weight)
    if as_given:
        scaling, varies = (np.zeros(len(columns)), np.ones(len(columns)), scaling[2]), np.ones_like(varies)
    z = standardise(X, *scaling).astype(np.float32)
    y, weight = (y == 1).astype(np.float32), (~np.isnan(y) * weight).astype(np.float32)
    allowed = np.ones((len(y), len(columns)), bool) if allowed is None else allowed[np.ix_(targets, columns)]
    column_keys = np.einsum("r,rc->c", _mix(np.arange(len(rows), dtype=np.uint64)), codes[rows])[columns]
    partners = find_partners(z, y, weight, allowed & (varies | binary), column_keys)
    centre, spread, fill = (part[np.argsort(columns)] for part in scaling)
    allowed = allowed & varies | partners
    return Examples(z, y, weight, allowed, partners, continuous, columns, targets, (centre, spread, fill))


def _mix(words: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words: an offset, then two rounds of shifting and multiplying."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        words ^= words >> np.uint64(31)
        words *= np.uint64(factor)
    return words ^ (words >> np.uint64(31))


def _merge(keys: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one row for each key, and the key's total weight, summed in an order of its own."""
    order = np.lexsort([weight, keys])
    _, starts = np.unique(keys[order], return_index=True)
    return order[starts], np.add.reduceat(weight[order], starts)


def _refine(codes: np.ndarray, weight: np.ndarray, is_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hash every row and column in a way that no reordering of either can change (colour refinement)."""
    rows = _mix(weight.astype(np.float32).view(np.uint32).astype(np.uint64))
    columns, distinct = _mix(is_target.astype(np.uint64)), 0
    for _ in range(_MAX_REFINEMENTS):
        rows = _mix(rows + codes @ columns)
        columns = _mix(columns + np.einsum("r,rc->c", rows, codes))
        before, distinct = distinct, len(np.unique(rows))
        if distinct in (before, len(rows)):
            break
    return rows, columns


def _fit_scaling(X: np.ndarray, weight: np.ndarray) -> tuple[Scaling, np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's scaling, and whether it varies, holds only 0 and 1, and has over two values."""
    seen = ~np.isnan(X)
    total = np.maximum(weight @ seen, np.finfo(float).tiny)
    mean = weight @ np.where(seen, X, 0) / total
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    varies, continuous = low < high, ((low < X) & (high > X)).any(axis=0)
    binary = np.isin(low, (0, 1)) & np.isin(high, (0, 1)) & ~continuous
    centre, spread = np.where(varies, (low + high) / 2, mean), np.where(varies, (high - low) / 2, 1.0)
    centre[binary] = spread[binary] = 0.5
    # As in a binary column, the average value on either side of the centre is about -1 or 1.
    centre[continuous] = mean[continuous]
    spread[continuous] = weight @ np.nan_to_num(abs(X[:, continuous] - mean[continuous])) / total[continuous]
    return (centre, spread, mean), varies, binary, continuous
