"""What the automatic preprocessing decides."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, rankdata
from sklearn.decomposition import PCA

from sklearn_nmfdnn._nmf.columns.encoding import ALL_BINS, encode
from sklearn_nmfdnn._nmf.columns.preprocessor import fit_preprocessor
from sklearn_nmfdnn._nmf.columns.running import update_moments
from sklearn_nmfdnn._nmf.columns.table import Table


def fit(X, rank="auto", automatic=True):
    return fit_preprocessor(Table(X, len(X)), X[:, :1], automatic=automatic, rank=rank)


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


def test_skewed_columns_become_their_normal_scores_and_others_stay_linear():
    random = np.random.default_rng(0)
    X = np.c_[random.uniform(size=2000), random.lognormal(sigma=3, size=2000), random.standard_cauchy(2000)]
    encoded = encode(fit(X).encoding, X)
    assert np.corrcoef(encoded[:, 0], X[:, 0])[0, 1] == pytest.approx(1)
    assert abs(encoded[:, 1:3] - norm.ppf((rankdata(X[:, 1:], axis=0) - 0.5) / 2000)).mean(0).max() < 0.08


def test_bins_keep_to_their_budget_at_any_width():
    X = np.random.default_rng(0).normal(size=(600, 300))
    counts = [len(fit(X[:, :width]).encoding.get("binned", ())) for width in (5, 50, 120, 300)]
    assert 0 == counts[3] < counts[0] < counts[1] <= ALL_BINS
    assert counts[2] <= ALL_BINS


def test_a_flag_that_the_sample_missed_still_reaches_the_network():
    rows = np.array([[3.0, 0], [3.0, 1]])
    for n_rows, sampled in ((50, False), (50_000, True)):
        assert np.array_equal(*fit(np.c_[np.arange(n_rows), np.zeros(n_rows)])(rows)) != sampled


def test_running_moments_settle_on_the_streams_own():
    stream, moments = np.random.default_rng(0).normal(50, 3, size=(300, 20, 2)), None
    stream[0] *= 1000
    stream[200, 0], stream[::2, :, 1] = 1e15, np.nan
    for chunk in stream:
        moments = update_moments(moments, chunk)
    assert_allclose([moments.mean[0], moments.spread[0]], [50, 3], atol=1)
    assert np.isfinite(moments.spread[1])
