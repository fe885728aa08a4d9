import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_nmfdnn.dynamics import Binarizer

RUN = pd.DataFrame({"a": [1.0, 2, 9, 8], "b": [5.0, np.nan, 1, 1.5]}, index=[0, 10, 20, 30])


@pytest.mark.filterwarnings("ignore:These genes are flat")
@parametrize_with_checks([Binarizer()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_kmeans_finds_the_split_of_least_variance():
    levels = np.random.default_rng(0).lognormal(size=(15, 40))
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
