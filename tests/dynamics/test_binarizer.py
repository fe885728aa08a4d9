import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_nmfdnn.dynamics import Binarizer, read_series

RUN = pd.DataFrame({"a": [1.0, 2, 9, 8], "b": [5.0, np.nan, 1, 1.5]}, index=[0, 10, 20, 30])


@pytest.mark.filterwarnings("ignore:These genes are flat")
@parametrize_with_checks([Binarizer()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_kmeans_finds_the_split_of_least_variance():
    levels = np.random.default_rng(0).beta(1, 2, size=(25, 40))
    for column, bits in zip(levels.T, Binarizer().fit_transform(levels).T, strict=True):
        splits = [column > cut for cut in np.sort(column)[:-1]]
        best = min(splits, key=lambda on: on.sum() * column[on].var() + (~on).sum() * column[~on].var())
        np.testing.assert_array_equal(bits, best)


def test_runs_share_thresholds_and_keep_their_form():
    first, second = Binarizer().fit_transform([RUN[:2], RUN[2:][["b", "a"]]])
    pd.testing.assert_frame_equal(first, pd.DataFrame({"a": [0.0, 0], "b": [1, np.nan]}, index=[0, 10]))
    assert second.to_dict("list") == {"a": [1, 1], "b": [0, 0]}


@pytest.mark.parametrize("method", ["kmeans", "median", "mean"])
def test_bits_pass_through(method):
    bits = np.array([[1, 0, 1], [1, 0, 1], [1, 0, 0]])
    binarizer = Binarizer(method).fit(bits)
    np.testing.assert_array_equal(binarizer.transform(bits), bits, strict=True)
    assert binarizer.flat_.tolist() == [True, True, False]


def test_a_flat_gene_is_flagged_and_not_split():
    run = RUN.assign(c=[7.0, 7.001, 6.999, 7.002])
    with pytest.warns(UserWarning, match=r"flat.*\['c'\]"):
        assert not Binarizer().fit_transform(run)["c"].any()
    assert Binarizer(thresholds={"c": 7}).fit_transform(run)["c"].tolist() == [0, 1, 0, 1]


def test_a_median_at_the_ceiling_still_splits():
    assert Binarizer("median").fit_transform([[2], [5], [5], [5]]).ravel().tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("thresholds", [{"b": 1.2}, [np.nan, 1.2], pd.Series({"b": 1.2, "a": 5})])
def test_thresholds_can_be_set(thresholds):
    binarizer = pickle.loads(pickle.dumps(Binarizer(thresholds=thresholds).fit(RUN)))
    assert binarizer.thresholds_.tolist() == [5, 1.2]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"method": "otsu"}, "'otsu'"), ({"thresholds": {"z": 1}}, "'z'"), ({"thresholds": [1]}, "2 genes")],
)
def test_a_failed_fit_names_the_value_and_changes_nothing(parameters, message):
    binarizer = Binarizer().fit(RUN[["a"]]).set_params(**parameters)
    with pytest.raises(ValueError, match=message):
        binarizer.fit(RUN)
    assert binarizer.n_features_in_ == 1


@pytest.mark.parametrize("method", ["kmeans", "mean"])
@pytest.mark.parametrize("factor", [100, -100])
@pytest.mark.parametrize("n_times", [8, 20, 200])
def test_a_lost_decimal_point_does_not_set_the_threshold(method, factor, n_times):
    rng = np.random.default_rng(0)
    bits = rng.permuted(np.tile(np.c_[np.arange(n_times) % 2], 20), axis=0)
    levels = 1 + 2 * bits + rng.normal(0, 0.15, bits.shape)
    levels[3] *= factor
    np.testing.assert_array_equal(np.delete(Binarizer(method).fit_transform(levels) - bits, 3, axis=0), 0)


def test_no_typing_error_silences_a_measured_gene(shared_data):
    for file in (shared_data / "series").glob("*.csv"):
        (run,) = read_series(file)
        for row in range(len(run)):
            levels = run.to_numpy(copy=True)
            levels[row] *= 100
            assert np.delete(Binarizer().fit_transform(levels), row, axis=0).any(axis=0).all()


def test_a_lone_pulse_above_noise_is_the_signal():
    levels = [1.0, 1.1, 0.9, 1.05, 3.0, 0.95, 1.1, 0.9, 1.0, 1.05]
    assert Binarizer().fit_transform(np.c_[levels]).ravel().tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0, 0]


def test_a_baseline_does_not_hide_a_clear_signal():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(20, 10))
    levels = 1000 + 3 * bits + rng.normal(0, 0.2, bits.shape)
    np.testing.assert_array_equal(Binarizer().fit_transform(levels), bits)


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_the_configured_output_applies_to_each_run(output, kind):
    expected = Binarizer().fit_transform(RUN).to_numpy()
    with sklearn.config_context(transform_output=output):
        runs = [*Binarizer().fit_transform([RUN, RUN]), Binarizer().fit_transform(RUN)]
    for run in [*runs, *Binarizer().set_output(transform=output).fit_transform([RUN])]:
        assert isinstance(run, kind)
        np.testing.assert_array_equal(run[["a", "b"]].to_numpy(), expected)
