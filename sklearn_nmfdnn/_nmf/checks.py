"""Checks of the NMF estimators' parameters and inputs."""

import math
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from .._common.optional import pd
from .columns.source import Source
from .columns.table import MAX_DENSE_COLUMNS, Table, chunks
from .solvers import SOLVERS

# 2³¹ weights take 8 GB before training has made its copies of them.
MAX_WEIGHTS = 2**31


def check_choice(name: str, value: Any, choices: tuple[Any, ...], advice: str = "") -> None:
    """Refuse a value that is none of the choices."""
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.{advice}")


def _check_real(name: str, value: Any, high: float = math.inf, boundaries: str = "left") -> None:
    check_scalar(value, name, Real, min_val=0, max_val=high, include_boundaries=boundaries)
    if math.isnan(value):
        raise ValueError(f"{name} must be a number; got nan.")


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) > 0


def check_hidden_sizes(sizes: Any) -> tuple[int, ...]:
    """Return `hidden_layer_sizes` as a tuple."""
    widths = tuple(sizes) if np.iterable(sizes) else (sizes,)
    if not all(_is_count(width) for width in widths):
        raise ValueError(f"hidden_layer_sizes must hold positive integers; got {sizes!r}.")
    return tuple(map(int, widths))


def check_parameters(estimator: Any) -> None:
    """Refuse a parameter that both estimators have and that is out of range."""
    check_hidden_sizes(estimator.hidden_layer_sizes)
    advice = " There is no gradient optimiser here: solver='damped' replaces 'adam', 'sgd' and 'lbfgs'."
    check_choice("solver", estimator.solver, tuple(SOLVERS), advice)
    check_choice("preprocessing", estimator.preprocessing, ("auto", None))
    check_choice("early_stopping", estimator.early_stopping, (True, False, "auto"))
    check_choice("warm_start", estimator.warm_start, (True, False))
    for name in ("alpha", "alpha_z", "tol"):
        _check_real(name, getattr(estimator, name))
    _check_real("validation_fraction", estimator.validation_fraction, 1, "neither")
    for name in ("max_iter", "batch_size"):
        value = getattr(estimator, name)
        if not (value == "auto" if isinstance(value, str) else _is_count(value)):
            raise ValueError(f"{name} must be 'auto' or a positive integer; got {value!r}.")
    for name, least in (("n_parallel_networks", 1), ("wide_iter", 0), ("verbose", 0)):
        check_scalar(getattr(estimator, name), name, Integral, min_val=least)
    if estimator.n_iter_no_change != math.inf:
        check_scalar(estimator.n_iter_no_change, "n_iter_no_change", Integral, min_val=1)
    if not (estimator.n_jobs is None or (isinstance(estimator.n_jobs, Integral) and estimator.n_jobs != 0)):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {estimator.n_jobs!r}.")
    if not (estimator.scoring in (None, "loss") or callable(estimator.scoring)):
        get_scorer(estimator.scoring)  # raises scikit-learn's error, which names it
    rank = estimator.rank
    if not (rank in ("auto", None) or _is_count(rank) or (isinstance(rank, Real) and 0 < float(rank) <= 1)):
        raise ValueError(
            f"rank must be 'auto', None, a positive count or a share of the variance in (0, 1]; got {rank!r}."
        )


def check_size(sizes: tuple[int, ...], n_networks: int) -> None:
    """Refuse networks that would exhaust the memory."""
    count = n_networks * sum(inputs * units for inputs, units in pairwise(sizes))
    if count > MAX_WEIGHTS:
        raise ValueError(
            f"{n_networks} network(s) with layers {sizes} have {count:,} weights, and the limit is "
            f"{MAX_WEIGHTS:,}. Lower hidden_layer_sizes or n_parallel_networks."
        )


def check_columns(estimator: Any, source: Source, *, reset: bool) -> None:
    """Record or check the number and the names of the columns, with scikit-learn's errors."""
    known = getattr(estimator, "feature_names_in_", None)
    same = source.names == (known if known is None else known.tolist())
    if same and source.shape[1] == getattr(estimator, "n_features_in_", None) and not reset:
        return
    header = np.empty((1, source.shape[1]))
    if source.names is not None:
        header = pd.DataFrame(header, columns=source.names)
    validate_data(estimator, header, reset=reset, skip_check_array=True)


def check_categorical(wanted: Any, source: Source) -> set[int] | None:
    """Return the positions that `categorical_features` marks, or None to go by the columns' types."""
    if isinstance(wanted, str) and wanted == "from_dtype":
        return None
    marks, width = np.asarray([] if wanted is None else wanted), source.shape[1]
    if marks.ndim != 1 or (marks.size and marks.dtype.kind not in "biuUO"):
        raise ValueError(
            f"categorical_features must be 'from_dtype', None, or a list of names, positions or one boolean "
            f"a column; got {wanted!r}."
        )
    if marks.dtype.kind == "b":
        if len(marks) != width:
            raise ValueError(f"categorical_features has {len(marks)} booleans, but X has {width} columns.")
        marks = np.flatnonzero(marks)
    by_name = marks.dtype.kind in "UO"
    known = {name: at for at, name in enumerate((source.names or ()) if by_name else range(width))}
    for mark in marks.tolist():
        if mark not in known:
            has = f"no column of that name among its {width}" if by_name else f"the columns 0 to {width - 1}"
            raise ValueError(f"categorical_features holds {mark!r}, but X has {has}.")
    if marks.size and sparse.issparse(source.matrix) and width > MAX_DENSE_COLUMNS:
        raise ValueError(
            f"categorical_features={wanted!r} would make this sparse X of {width} columns dense. "
            "One-hot encode those columns instead."
        )
    return {known[mark] for mark in marks.tolist()}


def refuse_gaps(table: Table, preprocessing: str | None) -> Table:
    """Return the table, unless it has gaps that nothing would fill."""
    for rows in chunks(table.n_rows, table.cells_per_row) if preprocessing is None else ():
        block = table.read(rows)
        if np.isnan(block.data if sparse.issparse(block) else block).any():
            raise ValueError("Input X contains NaN, which needs preprocessing='auto'.")
    return table
