import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn import WeightPredictedMLP, WeightPredictedMLPRegressor
from sklearn_nmfdnn.dynamics import LogicProgram, make_transitions, random_program


@pytest.mark.parametrize("estimator", [WeightPredictedMLP, WeightPredictedMLPRegressor])
def test_the_first_suggestion_parts_two_regulators_that_always_agreed(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(40, 3))[:, [0, 0, 1, 2]], columns=list("abcd"))
    y = X[["a"]].set_axis(["d"], axis=1)
    plans = estimator().fit(X, y).suggest_experiments(X, y, n=2)
    assert plans.columns.tolist() == ["a", "b", "c", "d", "perturbed", "held_at", "gain"]
    assert plans.loc[0, "a"] != plans.loc[0, "b"]
    assert plans.loc[0, "gain"] > max(0.5, plans.loc[1, "gain"])


def test_a_gene_is_held_only_where_that_tells_more():
    X, y = make_transitions(LogicProgram({"a": "!a"}).simulate(pd.Series({"a": 0}), 30))
    plans = WeightPredictedMLP().fit(X, y).suggest_experiments(X, y)
    assert plans[["perturbed", "held_at"]].isna().all(axis=None)


def test_suggested_runs_leave_fewer_wrong_bits_than_random_ones():
    def fit(runs, held):
        X, y = make_transitions(runs, perturbed=held)
        return WeightPredictedMLP().fit(X, y), X, y

    wrong, states = np.zeros(2), np.random.default_rng(0).integers(2, size=(200, 16))
    for seed in range(4):
        truth = random_program(16, kind="gene", random_state=seed)
        random = [truth.simulate(pd.Series(start, truth.variables), 4) for start in states[6 * seed :][:6]]
        (model, X, y), runs, held = fit(random[:3], None), random[:3], [{}] * 3
        for _, plan in model.suggest_experiments(X, y).iterrows():
            held.append({plan["perturbed"]: int(plan["held_at"])} if plan["perturbed"] else {})
            runs.append(truth.simulate(plan[truth.variables].astype(int), 4, held=held[-1]))
        for k, (model, X, y) in enumerate([fit(random, None), fit(runs, held)]):
            wrong[k] += np.mean(model.extract_program(X, y).step(states) != truth.step(states))
    assert wrong[1] < 0.8 * wrong[0]


def test_no_suggestions_cannot_be_asked_for():
    X = np.eye(2)
    with pytest.raises(ValueError, match="n == 0"):
        WeightPredictedMLP().fit(X, X).suggest_experiments(X, X, n=0)


def test_a_start_has_few_genes_high_and_leaves_constant_ones_as_they_were():
    X = np.random.default_rng(0).integers(2, size=(12, 60))
    X[:, :2] = [0, 1]
    y = random_program(60, kind="gene", random_state=0).step(X)[:, :7]
    plans = WeightPredictedMLP().fit(X, y).suggest_experiments(X, y)
    assert plans.iloc[:, :60].sum(axis=1).between(2, 18).all()
    assert ((plans["x0"] == 0) | (plans["perturbed"] == "x0")).all()
    assert ((plans["x1"] == 1) | (plans["perturbed"] == "x1")).all()
