"""What WeightPredictedMLP learns, and what it promises about order, weights and odd data."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import LogicProgram, brier_scorer, make_transitions, random_program


def sample(n, variables=8, delay=2, seed=0, kind="conjunctions"):
    program = random_program(variables, delay, kind=kind, random_state=seed)
    X = np.random.default_rng(seed).integers(2, size=(n + 300, variables * delay))
    y = program.step(X)
    return X[:n], y[:n], X[n:], y[n:]


def probabilities(X, y, X_test, sample_weight=None, **parameters):
    return WeightPredictedMLP(**parameters).fit(X, y, sample_weight).predict_proba(X_test)


def test_recovers_a_planted_program():
    program = LogicProgram({"a": "b & !c[-2] | d", "b": "!a", "c": "a & b & d[-2]", "d": "a[-2] | c"})
    X = np.random.default_rng(0).integers(2, size=(80, 8))
    everything = np.array(list(itertools.product([0, 1], repeat=8)))
    model = WeightPredictedMLP().fit(X, program.step(X))
    assert_array_equal(model.predict(everything), program.step(everything))
    assert_array_equal(model.extract_program(X, program.step(X)).step(everything), program.step(everything))
    assert model.regulators().query("target == 'x1'").iloc[0]["regulator"] == "x0"


def test_has_under_half_the_error_of_decision_trees():
    X, y, X_test, y_test = sample(50, variables=40, delay=3)
    trees = [DecisionTreeClassifier(random_state=0).fit(X, target).predict(X_test) for target in y.T]
    assert np.mean((probabilities(X, y, X_test) - y_test) ** 2) < 0.5 * np.mean(np.transpose(trees) != y_test)


@pytest.mark.parametrize("n", [20, 100])
def test_is_calibrated(n):
    tasks = [sample(n, variables=30, delay=3, seed=seed) for seed in range(5)]
    p = np.concatenate([probabilities(*task[:3]).ravel() for task in tasks])
    truth = np.concatenate([task[3].ravel() for task in tasks])
    assert np.abs(np.bincount((10 * p).astype(int), p - truth)).sum() / len(p) < 0.025


def test_pure_noise_gets_about_its_base_rate():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(400, 30)), rng.random((100, 10)) < 0.3
    assert np.abs(probabilities(X[:100], y, X[100:]) - y.mean(axis=0)).mean() < 0.05


def test_fine_tuning_learns_rules_outside_the_prior():
    X = np.random.default_rng(0).integers(2, size=(2500, 20))
    y = np.column_stack([X[:, :3].sum(1) % 2, X[:, 5:12].sum(1) // 4])
    assert np.mean((probabilities(X[:2000], y[:2000], X[2000:]) - y[2000:]) ** 2, axis=0).max() < 0.01


def test_fine_tuning_memorises_a_table_that_it_has_seen_whole():
    table = np.array(list(itertools.product([0, 1], repeat=6)))
    y = np.random.default_rng(0).integers(2, size=(64, 1))
    assert WeightPredictedMLP().fit(table, y, np.full(64, 30)).score(table, y) == 1


@pytest.mark.parametrize(("n", "weight"), [(10, 1), (60, 1), (150, 1), (100, 4)])
def test_fine_tuning_does_no_harm_on_noisy_labels(n, weight):
    X, y, X_test, y_test = sample(n, variables=30)
    y = y ^ (np.random.default_rng(1).random(y.shape) < 0.1)
    tuned, predicted = (probabilities(X, y, X_test, np.full(n, weight), max_iter=m) for m in (100, 0))
    assert np.mean((tuned - y_test) ** 2) <= 1.02 * np.mean((predicted - y_test) ** 2)


@pytest.mark.parametrize("n", [12, 200])
def test_the_order_of_rows_and_of_distinct_columns_changes_nothing(n):
    X, y, X_test, _ = sample(n, variables=35, delay=1)
    rng = np.random.default_rng(0)
    y[:, 0] = X[:, :7].sum(1) // 4  # so that fine-tuning takes part
    keep, outputs = (np.unique(part, axis=1, return_index=True)[1] for part in (X, y))
    X, y, X_test = X[:, keep], y[:, outputs], X_test[:, keep]
    rows, columns, targets = rng.permutation(n), rng.permutation(len(keep)), rng.permutation(len(outputs))
    shuffled = probabilities(X[rows][:, columns], y[rows][:, targets], X_test[:, columns])
    assert_array_equal(shuffled, probabilities(X, y, X_test)[:, targets])


def test_the_order_of_rows_changes_nothing_in_a_symmetric_table():
    X = np.array(list(itertools.product([0, 1], repeat=5)))
    y, rows = X[:, :1] & X[:, 1:2], np.random.default_rng(0).permutation(32)
    assert_array_equal(probabilities(X[rows], y[rows], X), probabilities(X, y, X))


def test_weights_are_repeated_rows_unless_they_are_shares():
    X, y, X_test, _ = sample(40)
    weight = np.random.default_rng(0).integers(4, size=40)
    repeated = probabilities(X.repeat(weight, 0), y.repeat(weight, 0), X_test)
    assert_array_equal(probabilities(X, y, X_test, weight), repeated)
    assert_allclose(probabilities(X, y, X_test, np.full(40, 1 / 64)), probabilities(X, y, X_test), atol=1e-4)


@pytest.mark.parametrize("recode", [lambda X: X == 1, lambda X: 2.0 * X - 1, lambda X: 1e9 + X])
def test_any_two_values_serve_as_bits(recode):
    X, y, X_test, y_test = sample(80)
    assert WeightPredictedMLP().fit(recode(X), y).score(recode(X_test), y_test) > 0.98


def test_learns_labels_from_continuous_columns():
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(WeightPredictedMLP(), X, np.array(["a", "b", "c"])[y], cv=3).mean() > 0.9


@pytest.mark.parametrize("wild", [1e6, -1e3, [50, 1e300, -1e9]])
def test_wild_values_in_a_continuous_column_blind_nothing(wild):
    X = np.random.default_rng(0).standard_normal((500, 5))
    y, blundered = X[:, 0] > 0, X[:200].copy()
    blundered[: np.size(wild), 0] = wild
    assert WeightPredictedMLP().fit(blundered, y[:200]).score(X[200:], y[200:]) > 0.95


def test_the_edges_probabilities_are_calibrated():
    chances, truth = [], []
    for seed in range(4):
        program = random_program(20, kind="gene", random_state=seed)
        X = np.random.default_rng(seed).integers(2, size=(15, 20))
        for edge in WeightPredictedMLP().fit(X, program.step(X)).regulators().itertuples():
            chances.append(edge.probability)
            truth.append((edge.regulator, 1) in program.rules[edge.target].regulators)
    chances, truth = np.array(chances), np.array(truth)
    assert truth[chances > 0.9].mean() > 0.85
    assert chances.sum() == pytest.approx(truth.sum(), rel=0.35)


def test_learns_through_missing_values():
    X, y, X_test, y_test = sample(120)
    rng = np.random.default_rng(0)
    X, y, gappy = (np.where(rng.random(part.shape) < 0.1, np.nan, part) for part in (X, y, X_test))
    y[:, 0] = X[:, 0] = np.nan
    model = WeightPredictedMLP().fit(X, y)
    assert np.mean(model.predict(X_test)[:, 1:] == y_test[:, 1:]) > 0.93
    assert np.isfinite(model.predict_proba(gappy)).all()


def test_score_is_the_share_of_observed_bits():
    X, y, X_test, _ = sample(30, variables=2)
    model = WeightPredictedMLP().fit(X, y)
    truth = model.predict(X_test[:2]).astype(float)
    truth[0] = [np.nan, 1 - truth[0, 1]]
    assert model.score(X_test[:2], truth) == pytest.approx(2 / 3)
    assert model.score(X_test[:2], truth, sample_weight=[2, 1]) == pytest.approx(1 / 2)


@pytest.mark.parametrize("meta_model", ["default", None])
def test_forbidden_inputs_have_no_weight(meta_model):
    X, y, X_test, _ = sample(200, variables=4, delay=3)
    y[:, 1] = X[:, :7].sum(1) // 4
    allowed = np.random.default_rng(0).random((4, 12)) < 0.7
    allowed[0] = False
    model = WeightPredictedMLP(meta_model, max_iter=20, allowed_inputs=allowed, random_state=0).fit(X, y)
    first, second = model.coefs_
    assert not (np.abs(first) @ np.abs(second)).T[~allowed].any()
    assert np.ptp(model.predict_proba(X_test)[:, 1]) > 0.05


def test_named_masks_and_targets_are_matched_by_name():
    X, y, _, _ = sample(40, variables=3, delay=1)
    X, y = pd.DataFrame(X, columns=list("abc")), pd.DataFrame(y, columns=list("uvw"))
    allowed = pd.DataFrame(np.tri(3, dtype=bool), list("uvw"), list("abc"))
    model = WeightPredictedMLP(allowed_inputs=allowed.iloc[::-1, [1, 2, 0]]).fit(X, y)
    assert_array_equal(model.predict_proba(X), probabilities(X, y, X, allowed_inputs=allowed.to_numpy()))
    assert model.score(X, y.iloc[:, ::-1]) == model.score(X, y)
    assert model.target_names_in_.tolist() == list("uvw")


@pytest.mark.parametrize("meta_model", ["default", None])
def test_the_coefficients_are_the_whole_model(meta_model):
    X, y, X_test, _ = sample(30)
    model = WeightPredictedMLP(meta_model, max_iter=5, random_state=0).fit(3.0 * X + 1, y)
    (first, second), (first_bias, second_bias) = model.coefs_, model.intercepts_
    by_hand = expit(np.maximum((3.0 * X_test + 1) @ first + first_bias, 0) @ second + second_bias)
    assert_allclose(model.predict_proba(3.0 * X_test + 1), by_hand, atol=1e-5)
    assert "coefs_" not in dir(model)


def test_a_variable_that_never_changes_is_predicted_to_stay():
    X, y, X_test, _ = sample(30)
    y[:, 0], y[:, 1] = 0, 1
    p = probabilities(X, y, X_test)
    # A rule that has not fired yet stays possible, so single rows may be less sure than the mean.
    change = abs(p[:, :2] - [0, 1])
    assert change.mean(0).max() < 0.06
    assert change.max() < 0.5


def test_a_slow_variable_keeps_even_a_value_that_it_never_had():
    rng = np.random.default_rng(0)
    series = (rng.integers(2, size=(5, 1, 12)) + (rng.random((5, 21, 12)) < 0.08).cumsum(1)) % 2
    series[:4, :, 3], series[4, :, 3] = 0, 1
    X, _ = make_transitions(series[4])
    assert probabilities(*make_transitions(series[:4]), X)[:, 3].mean() > 0.5


def test_a_single_transition_leans_its_way_without_being_sure():
    p = probabilities([[0, 1, 1]], [[1, 0, 1]], [[0, 1, 1]])[0]
    assert_array_equal(p > 0.5, [True, False, True])
    assert np.abs(p - 0.5).max() < 0.49


def test_duplicate_columns_share_the_credit():
    X = np.random.default_rng(0).integers(2, size=(40, 6))
    X[:, 1] = X[:, 0]
    p = probabilities(X, X[:, 0], [[0, 0, 1, 0, 1, 0], [0, 1, 1, 0, 1, 0], [1, 0, 1, 0, 1, 0], [1] * 6])[:, 1]
    assert_allclose(p, [0, 0.5, 0.5, 1], atol=0.25)


def test_one_class_is_predicted_with_certainty():
    model = WeightPredictedMLP().fit([[0], [1]], ["a", "a"])
    assert model.predict([[1]]).tolist() == ["a"]
    assert model.predict_proba([[1]]).tolist() == [[1.0]]


def test_the_baseline_is_the_papers_mlp_and_follows_its_seed():
    X, y, X_test, y_test = sample(1000, variables=8, delay=1)
    model = WeightPredictedMLP(None, random_state=0).fit(X[:40], y[:40])
    assert [part.shape for part in model.coefs_] == [(8, 8), (8, 8)]
    for seed, same in [(0, True), (1, False)]:
        again = probabilities(X[:40], y[:40], X_test, meta_model=None, random_state=seed)
        assert np.array_equal(again, model.predict_proba(X_test)) == same
    longer = WeightPredictedMLP(None, max_iter=300, random_state=0).fit(X, y)
    assert -brier_scorer(longer, X_test, y_test) < 0.6 * y_test.var(axis=0).mean()


@pytest.mark.parametrize(
    ("parameters", "change", "message"),
    [
        ({}, {"y": [[0, 2], [1, 0]]}, "y holds 2 in row 0, column 1"),
        ({}, {"y": [0, np.nan]}, "NaN in row 1"),
        ({}, {"y": np.full((2, 2), np.nan)}, "no observed value"),
        ({}, {"X": [[np.inf], [0]]}, "infinity"),
        ({}, {"sample_weight": [1, -1]}, "negative"),
        ({"allowed_inputs": [[True]]}, {}, r"shape \(1, 1\), but needs \(2, 1\)"),
        ({"allowed_inputs": [[2], [0]]}, {}, "holds 2"),
        ({}, {"X": np.zeros((2, 20_000)), "y": np.zeros((2, 20_000))}, "past the limit"),
        ({"meta_model": 3}, {}, "not 3"),
        ({"max_iter": -1}, {}, "max_iter == -1"),
        ({"device": "abacus"}, {}, "abacus"),
    ],
)
def test_bad_input_is_named_and_leaves_the_estimator_as_it_was(parameters, change, message):
    X, y, _, _ = sample(10, variables=3)
    model = WeightPredictedMLP().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(**{"X": [[0], [1]], "y": [[0, 1], [1, 0]], **change})
    assert_array_equal(model.predict_proba(X), before)
