"""Checks of the NMF estimators' parameters and inputs."""

import math
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array, check_scalar
from sklearn.utils.validation import validate_data

from .columns.frames import CodedFrame, Coding, as_matrix, is_frame
from .columns.rows import Matrix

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
    from .solvers import SOLVERS  # here, as predicting must not import torch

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


def check_columns(estimator: Any, X: Any, y: Any, *, reset: bool) -> None:
    """Record or check a frame's columns. It comes before they are coded, which goes by position."""
    if is_frame(X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        if y is not None and len(y) != len(X):
            raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(y)}.")


def check_matrix(estimator: Any, X: Any, coding: Coding, *, reset: bool, allow_nan: bool) -> Matrix:
    """Return X as a matrix of finite numbers, with no copy of a large one."""
    name, finite = type(estimator).__name__, "allow-nan" if allow_nan else True
    if not is_frame(X):
        if coding:
            raise ValueError(
                f"{name} was fitted on a DataFrame with categorical columns, so X must be one too; "
                f"got {type(X).__name__}."
            )
        if isinstance(X, list | tuple) or getattr(X, "dtype", None) == np.dtype(object):
            X = check_array(X, dtype=np.float64, ensure_all_finite=False, estimator=estimator, input_name="X")
        return validate_data(estimator, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}, and {name} needs at least one row and one column.")
    matrix = as_matrix(X, coding)
    for values in matrix.numbers if isinstance(matrix, CodedFrame) else [matrix]:
        assert_all_finite(values, allow_nan=allow_nan, estimator_name=name, input_name="X")
    return matrix
