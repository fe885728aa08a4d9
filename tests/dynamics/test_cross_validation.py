import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_nmfdnn.dynamics import Binarizer, brier_scorer, cross_validate_series


class Coin(BaseEstimator):
    def fit(self, X, y):
        self.n_ = y.shape[1]
        return self

    def predict_proba(self, X):
        return np.full((len(X), self.n_), 0.5)


def levels_seen_by_each_fold(series, delay=1):
    folds = []

    class Spy(Binarizer):
        def fit(self, X, y=None):
            folds.append(set(np.vstack(X)[:, 0]))
            return super().fit(X)

    return cross_validate_series(Coin(), series, delay, binarizer=Spy()), folds


def test_whole_runs_are_held_out_of_the_thresholds():
    runs = np.arange(24).reshape(3, 4, 2)
    scores, folds = levels_seen_by_each_fold(runs)
    assert folds == [set(runs[..., 0].flat) - set(run[:, 0]) for run in runs]
    assert scores.loc["model", ["brier", "n_bits"]].tolist() == [0.25, 18]


def test_a_single_run_is_held_out_in_blocks():
    scores, folds = levels_seen_by_each_fold(np.c_[np.arange(12), np.arange(12)], delay=2)
    assert folds == [set(range(12)) - {start, start + 1} for start in range(2, 12, 2)]
    assert scores.loc["model", "n_bits"] == 20


def test_the_guesses_are_scored_as_by_hand():
    run = [[0, 1], [0, 1], [0, 1], [1, 1]]
    scores = cross_validate_series(DecisionTreeClassifier(), [run, run])
    rates, flips = np.array([1.5, 3.5]) / 4, np.array([1.5, 0.5]) / 4
    assert scores.loc["base rate", "brier"] == pytest.approx(np.mean((rates - run[1:]) ** 2))
    assert scores.loc["nothing changes", "brier"] == pytest.approx(
        np.mean((abs(run[:3] - flips) - run[1:]) ** 2)
    )
    assert scores.loc["nothing changes", ["error", "error_on_changes", "n_changes"]].tolist() == [1 / 6, 1, 2]


def test_perturbed_genes_and_inputs_are_not_scored():
    runs = np.random.default_rng(0).integers(2, size=(2, 5, 3))
    assert cross_validate_series(Coin(), runs, perturbed={1: [0]}, inputs=[2])["n_bits"].iloc[0] == 12


def test_a_series_too_short_to_split_is_refused():
    with pytest.raises(ValueError, match="too short"):
        cross_validate_series(Coin(), [[0, 1], [1, 0]])


def test_a_regressor_gets_levels_time_gaps_and_steady_states():
    class Decay(RegressorMixin, BaseEstimator):
        def fit(self, X, y, time_step):
            assert (np.isinf(time_step).sum(), len(X)) == (1, 7)
            return self

        def predict(self, X, time_step):
            return X * 0.5 ** time_step[:, None]

    times = pd.Index([0, 1, 3, 4], name="time")
    runs = [pd.DataFrame({"a": start * 0.5 ** times.to_numpy()}, times) for start in (16, 32, 64)]
    scores = cross_validate_series(Decay(), runs, steady_states=pd.DataFrame({"a": [0.0]}))
    levels = np.array(runs)[..., 0]
    spread = np.abs(levels[:, 1:] - levels[:, 1:].mean()).mean()
    assert scores.loc["model"].tolist() == [0, 9]
    assert scores.loc["nothing changes", "error"] == pytest.approx(np.abs(np.diff(levels)).mean() / spread)


def test_the_own_past_explains_a_plain_decay():
    runs = np.outer([16, 32, 64], 0.5 ** np.arange(4))[..., None]
    scores = cross_validate_series(DecisionTreeRegressor(), runs)
    assert scores.loc["own past", "error"] == pytest.approx(0) != scores.loc["model", "error"]


@pytest.mark.parametrize("library", [pd, pl])
def test_the_brier_score_matches_columns_by_name(library):
    class Sure:
        target_names_in_ = ("a", "b")

        def predict_proba(self, X):
            return np.array([[1.0, 0.0]])

    assert brier_scorer(Sure(), [[0, 0]], library.DataFrame({"b": [0], "a": [1]})) == 0


def test_one_mistyped_level_hardly_moves_the_errors_of_the_guesses():
    runs = 5 + np.random.default_rng(0).normal(0, 0.2, (6, 20, 3)).cumsum(axis=1)
    typed = runs.copy()
    typed[2, 7, 1] *= 100
    clean, spoilt = (
        cross_validate_series(KNeighborsRegressor(1), list(each))["error"].drop("model")
        for each in (runs, typed)
    )
    np.testing.assert_allclose(spoilt, clean, rtol=0.05)
