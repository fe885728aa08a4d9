"""Which rows count, and which are held out."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_nmfdnn._nmf.columns.source import read
from sklearn_nmfdnn._nmf.rows import choose_rows, hold_out


def chosen(X, y):
    return choose_rows(read(X, None, declared_types=True), y, None, 0, merge=True)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_distinct_rows_are_numpys_in_any_order(container):
    random = np.random.default_rng(0)
    X = np.zeros((150, 3000))
    X[:, [0, 7, 2999]] = random.normal(size=(150, 3))
    X, y, order = X[random.integers(150, size=500)], random.integers(2, size=500), random.permutation(500)
    rows, again = (chosen(container(X[at]), y[at]) for at in (np.arange(500), order))
    expected = np.unique(np.c_[X[:, [0, 7, 2999]], y], axis=0, return_counts=True)[1]
    assert sorted(rows.weights) == pytest.approx(sorted(expected / expected.mean()))
    assert_array_equal(X[rows.index], X[order][again.index])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_that_differ_only_in_signs_or_order_stay_distinct(dtype):
    signs = 1 - 2.0 * ((np.arange(2**16)[:, None] >> np.arange(16)) & 1)
    assert len(np.unique(chosen(signs.astype(dtype), np.zeros(2**16)).index)) == 2**16


def test_rows_that_repeat_by_chance_each_count():
    X = np.random.default_rng(0).integers(3, size=(1000, 3))
    rows = chosen(X, X[:, 0])
    assert rows.weights is None
    assert sorted(X[rows.index].tolist()) == sorted(X.tolist())


def test_folds_are_disjoint_and_stratified_and_leave_each_class_a_row():
    y = np.repeat([0, 1, 2], [1, 100, 899])
    folds = hold_out(y, 0.2, 3, seed=0)
    assert len(np.unique(np.concatenate(folds))) == pytest.approx(600, abs=1)
    for fold in folds:
        assert np.bincount(y[fold]) == pytest.approx([0, 20, 180], abs=1.5)
        assert 0 not in fold
