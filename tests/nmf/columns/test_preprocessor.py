"""What the automatic preprocessing decides."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA

from sklearn_nmfdnn._nmf.columns.preprocessor import fit_preprocessor
from sklearn_nmfdnn._nmf.columns.rows import distinct_rows
from sklearn_nmfdnn._nmf.columns.running import update_moments


def fit(X, rank="auto", automatic=True):
    return fit_preprocessor(X, X[:, :1], np.ones(len(X)), automatic=automatic, rank=rank)


def correlated(width, rank):
    random = np.random.default_rng(0)
    return random.normal(size=(1000, rank)) @ random.normal(size=(rank, width)) + 0.1 * random.normal(
        size=(1000, width)
    )


@pytest.mark.parametrize(("width", "rank", "kept"), [(300, 10, 64), (18, 2, 18), (300, 3000, 300)])
def test_only_wide_correlated_X_is_cut(width, rank, kept):
    assert fit(correlated(width, rank)).rank == kept


@pytest.mark.parametrize("rank", [4, 0.8])
def test_the_cut_is_that_of_pca(rank):
    X = correlated(30, 10)
    ours, pca = fit(X, rank, automatic=False)(X), PCA(rank).fit_transform(X)
    assert_allclose(abs(ours), abs(pca) / np.sqrt(np.mean(pca**2)), atol=1e-6)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_distinct_rows_are_numpys_in_any_order(container):
    random = np.random.default_rng(0)
    X, y = np.zeros((500, 3000)), random.integers(2, size=500)
    X[:, [0, 7, 2999]] = random.integers(-1, 2, size=(500, 3))
    order = random.permutation(500)
    (rows, counts), (again, _) = (
        distinct_rows(container(X[at]), y[at], None) for at in (np.arange(500), order)
    )
    expected = np.unique(np.c_[X[:, [0, 7, 2999]], y], axis=0, return_counts=True)[1]
    assert sorted(counts) == sorted(expected)
    assert_array_equal(X[rows], X[order][again])


def test_rows_that_differ_only_in_signs_or_order_stay_distinct():
    signs = 1 - 2.0 * ((np.arange(2**16)[:, None] >> np.arange(16)) & 1)
    for dtype in (np.float32, np.float64):
        assert len(distinct_rows(signs.astype(dtype), np.zeros(2**16), None)[0]) == 2**16


@pytest.mark.parametrize("width", [6, 150])
def test_bins_go_to_the_columns_along_which_the_target_bends(width):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, width))
    y = 5 * X[:, 0] + abs(X[:, 1]) + np.sin(3 * X[:, 2]) + random.normal(size=2000)
    binned = set(fit_preprocessor(X, y[:, None], np.ones(2000), automatic=True, rank=None).encoding["binned"])
    assert {1, 2} <= binned
    assert 0 not in binned
    assert len(binned) <= 2 + width / 10


def test_pixels_get_no_bins():
    X = np.random.default_rng(0).integers(256, size=(1000, 256)).astype(float)
    y = abs(X[:, :1] - 128)
    assert "binned" not in fit_preprocessor(X, y, np.ones(1000), automatic=True, rank=None).encoding


def test_a_flag_that_the_sample_missed_still_reaches_the_network():
    sample, row = np.c_[np.arange(50.0), np.zeros(50)], np.array([[3.0, 0], [3.0, 1]])
    for complete in (True, False):
        stages = fit_preprocessor(
            sample, sample[:, :1], np.ones(50), automatic=True, rank=None, complete=complete
        )
        assert np.array_equal(*stages(row)) == complete


def test_running_moments_settle_on_the_streams_own():
    stream, moments = np.random.default_rng(0).normal(50, 3, size=(300, 20, 2)), None
    stream[0] *= 1000
    stream[200, 0], stream[::2, :, 1] = 1e15, np.nan
    for chunk in stream:
        moments = update_moments(moments, chunk)
    assert_allclose([moments["mean"][0], moments["spread"][0]], [50, 3], atol=1)
    assert np.isfinite(moments["spread"][1])
