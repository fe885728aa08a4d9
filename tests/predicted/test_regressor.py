"""WeightPredictedMLPRegressor on measured levels, and as an ordinary regressor."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_nmfdnn import WeightPredictedMLPRegressor
from sklearn_nmfdnn.dynamics import LogicProgram, cross_validate_series, make_transitions, regulator_mask
from sklearn_nmfdnn.meta import MetaModel


def learn(runs, **parameters):
    X, y, gaps = make_transitions(runs, return_time_steps=True)
    model = WeightPredictedMLPRegressor(**parameters).fit(X, y, time_step=gaps)
    return model, model.extract_program(X, y)


@pytest.fixture(scope="module")
def fitted(lab):
    return learn(lab.levels())


@parametrize_with_checks([WeightPredictedMLPRegressor(max_iter=2)])
def test_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


def test_recovers_and_decides_planted_rules(lab, fitted):
    model, program = fitted
    assert lab.n_right(program) == lab.n_right(model.extract_program()) == 6
    assert sum(rule.evidence.decided for rule in program.rules.values()) >= 4
    assert not any(rule.evidence.held for rule in program.rules.values())
    assert (model.update_, model.scale_) == ("relaxation", "linear")
    assert_allclose(model.thresholds_ / [1, 10, 100, 1, 10, 100], 0.6, atol=0.1)


def test_the_true_edges_are_the_likely_ones_and_have_their_signs(lab, fitted):
    likely = fitted[0].regulators().query("probability > 0.5 and regulator != target")
    signs = likely.set_index(["regulator", "target"])["sign"]
    assert set(signs.index) == lab.edges
    assert set(signs[signs < 0].index) == {("d", "a"), ("e", "c"), ("f", "e")}


def test_predicts_new_runs_better_than_a_linear_model(lab, fitted):
    (X, y), (X_test, y_test) = make_transitions(lab.levels()), make_transitions(lab.levels(1))
    assert 1 - fitted[0].score(X_test, y_test) < 0.8 * (
        1 - LinearRegression().fit(X, y).score(X_test, y_test)
    )


def test_uneven_gaps_are_modelled_in_any_unit(lab):
    times = (0, 1, 3, 4, 6, 7, 8, 11)
    model, program = learn([run.set_axis(run.index * 60) for run in lab.levels(n_runs=20, times=times)])
    assert (lab.n_right(program), model.time_step_) == (6, 60)
    X, y, gaps = make_transitions(lab.levels(1, times=times), return_time_steps=True)
    timed, untimed = (
        np.mean(((model.predict(X, time_step=t) - y) / y.std()) ** 2) for t in (60 * gaps, None)
    )
    assert timed < 0.8 * untimed
    assert_allclose(model.predict(X, time_step=60), model.predict(X))


def test_raw_counts_do_as_well_as_logged_ones(lab):
    rng = np.random.default_rng(0)
    counts = [(20 * 100 ** (run / [1, 10, 100, 1, 10, 100])).map(rng.poisson) for run in lab.levels()]
    (raw, from_raw), (_, from_logged) = learn(counts), learn([np.log(run) for run in counts])
    assert raw.scale_ == "logarithmic"
    assert lab.n_right(from_raw) == lab.n_right(from_logged) == 6


def test_noise_in_proportion_to_the_level_does_not_choose_the_logarithmic_scale(lab):
    rng = np.random.default_rng(2)
    near_zero = [(run / [1, 10, 100, 1, 10, 100] - 0.08).clip(lower=0.01) for run in lab.levels()]
    model, _ = learn([run * rng.lognormal(0, 0.3, run.shape) for run in near_zero])
    assert model.scale_ == "linear"


def test_a_lost_decimal_point_and_missing_values_change_no_rule(lab):
    rng = np.random.default_rng(0)
    runs = [run.mask(rng.random(run.shape) < 0.03) for run in lab.levels()]
    runs[3].loc[5, "a"] = 73.0
    model, program = learn(runs)
    assert lab.n_right(program) == 6
    assert np.isfinite(model.predict(make_transitions(runs)[0])).all()


def test_an_undeclared_knock_out_is_noticed_and_misleads_no_rule(lab):
    _, program = learn(lab.levels(knocked_out="e"))
    assert {name: rule.evidence.held for name, rule in program.rules.items() if rule.evidence.held} == {
        "e": ((0, 0),)
    }
    assert lab.n_right(program) == 6


@pytest.mark.parametrize("kind", ["noise", "random walks"])
def test_series_that_no_model_fits_decide_nothing(kind):
    noise = np.random.default_rng(0).standard_normal((6, 15, 12))
    model, program = learn(noise if kind == "noise" else noise.cumsum(axis=1))
    assert not any(rule.evidence.fits or rule.evidence.decided for rule in program.rules.values())
    assert model.regulators().query("regulator != target")["probability"].max() < 0.9


def test_steady_states_tell_apart_regulators_that_the_series_cannot():
    rng = np.random.default_rng(0)
    x = rng.random((6, 3))[:, [0, 0, 1, 2]]
    course, goal = [x], rng.integers(2, size=(6, 1))
    for _ in range(10):
        course.append(x := x + 0.4 * (np.c_[goal, goal, x[:, 0], 1 - x[:, 2]] - x))
    runs = [
        pd.DataFrame(run, columns=list("abcd"))
        for run in np.stack(course, 1) + rng.normal(0, 0.02, (6, 11, 4))
    ]
    states = pd.DataFrame([[1, 1, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0]], columns=list("abcd")) + rng.normal(
        0, 0.02, (3, 4)
    )
    X, y, gaps = make_transitions(
        runs, steady_states=states.assign(knockout=["", "a", "b"]), return_time_steps=True
    )
    # In the series, the two can be exchanged.
    X.loc[np.isfinite(gaps), "b[-1]"], y.loc[np.isfinite(gaps), "b"] = X["a[-1]"], y["a"]
    edges = WeightPredictedMLPRegressor().fit(X, y, time_step=gaps).regulators()
    chance = edges.query("target == 'c'").set_index("regulator")["probability"]
    assert chance["a"] > 0.8 > 0.4 > chance.get("b", 0)


def test_prior_knowledge_is_kept(lab):
    mask = regulator_mask(lab.program.variables, excluded={"b": ["a"]})
    model, program = learn(lab.levels(), allowed_inputs=mask, thresholds={"c": 50})
    assert ("a", 1) not in program.rules["b"].regulators
    assert model.regulators().query("regulator == 'a' and target == 'b'").empty
    assert not (np.abs(model.coefs_[0]) @ np.abs(model.coefs_[1]))[0, 1]
    assert model.thresholds_[2] == pytest.approx(50)


def test_the_search_alone_also_finds_the_rules(lab):
    assert lab.n_right(learn(lab.levels(), meta_model=None, max_iter=1, random_state=0)[1]) == 6


def test_an_ordinary_table_is_no_history_and_gains_from_fine_tuning():
    X, y = make_friedman1(900, 6, random_state=0)
    X, y = X * 10.0 ** np.arange(6), np.c_[y, -y] + 1e6
    tuned, built = (WeightPredictedMLPRegressor(max_iter=n).fit(X[:600], y[:600]) for n in (30, 0))
    line = LinearRegression().fit(X[:600], y[:600])
    errors = [1 - model.score(X[600:], y[600:]) for model in (tuned, built, line)]
    assert errors[0] < 0.04
    assert 5 * errors[0] < errors[1] < 1.05 * errors[2]


def test_a_pickle_and_the_torch_module_predict_the_same(lab, fitted):
    model, X = fitted[0], make_transitions(lab.levels(1))[0]
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(X), model.predict(X))
    assert str(copy.extract_program()) == str(model.extract_program())
    assert_allclose(model.to_torch()(torch.tensor(X.to_numpy())), model.predict(X), rtol=1e-6)


def test_a_meta_model_for_bits_is_not_silently_ignored():
    other = MetaModel.default()
    other.arrays["lstm.bias"][:] = 0
    with pytest.warns(UserWarning, match="is for bits"):
        WeightPredictedMLPRegressor(other).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("parameters", "change", "message"),
    [
        ({}, {"time_step": [1, 0]}, "holds 0 in row 1"),
        ({}, {"time_step": [1, np.nan]}, "holds nan in row 1"),
        ({}, {"time_step": [1, 2, 3]}, "each of the 2 rows"),
        ({}, {"y": np.full((2, 2), np.nan)}, "no observed value"),
        ({"thresholds": {"z": 1}}, {}, "names 'z'"),
        ({"thresholds": {"x0": "high"}}, {}, "not 'high'"),
        ({"thresholds": 0.5}, {}, "not 0.5"),
        ({"device": "abacus"}, {}, "abacus"),
    ],
)
def test_bad_input_is_named(parameters, change, message):
    with pytest.raises(ValueError, match=message):
        WeightPredictedMLPRegressor(**parameters).fit(**{"X": np.eye(2), "y": 1 - np.eye(2), **change})


@pytest.mark.parametrize("noise", [0.1, 0.2])
def test_levels_that_switch_fully_between_samples_keep_their_self_inhibition(noise):
    truth = LogicProgram({"p53": "ATM & !Mdm2", "Mdm2": "p53", "ATM": "!ATM | damage"})
    rng, states = np.random.default_rng(0), np.array(list(np.ndindex((2,) * 4)))
    bits = truth.simulate(states[:, None], n_steps=4)
    levels = 5 + 3 * (bits + rng.normal(0, noise, bits.shape))
    _, program = learn([pd.DataFrame(run, columns=truth.variables) for run in levels])
    assert_array_equal(program.step(states), truth.step(states))
    assert all(program.rules[name].evidence.decided for name in truth.rules)


def test_a_network_that_flips_at_every_sample_is_not_read_at_a_slow_pace():
    truth = LogicProgram({"a": "!c", "b": "a & !d", "c": "b | e", "d": "a & !d", "e": "!e", "f": "c & d"})
    rng, states = np.random.default_rng(0), np.array(list(np.ndindex((2,) * 6)))
    bits = truth.simulate(rng.integers(2, size=(10, 1, 6)), n_steps=8)
    levels = 5 + 3 * bits + rng.normal(0, 0.3, bits.shape)
    _, program = learn([pd.DataFrame(run, columns=truth.variables) for run in levels])
    assert_array_equal(program.step(states), truth.step(states))


def test_a_true_rule_fits_nearly_all_clear_changes(fitted):
    for rule in fitted[1].rules.values():
        assert rule.evidence.support >= 0.9 * rule.evidence.n_transitions >= 10


def test_constant_and_empty_genes_sway_nothing(lab, fitted):
    runs = [run.assign(zero=0.0, empty=np.nan, steady=7.0) for run in lab.levels()]
    (model, program), (X, y) = learn(runs), make_transitions(runs)
    assert model.scale_ == fitted[0].scale_
    tables = (each.regulators().set_index(["regulator", "target"]) for each in (model, fitted[0]))
    pd.testing.assert_series_equal(*(table["probability"].sort_index() for table in tables), atol=0.03)
    assert (program.rules["zero"].regulators, program.rules["zero"].evidence.decided) == ((), False)
    assert_allclose(model.predict(X)[:, [6, 8]], y[["zero", "steady"]], atol=1e-5)
    assert not model.suggest_experiments(X, y)[["zero", "empty", "steady"]].any(axis=None)


def test_an_input_that_is_set_exactly_does_not_choose_the_scale(lab):
    model, _ = learn([run.assign(drug=number % 2) for number, run in enumerate(lab.levels())])
    assert model.scale_ == "linear"


def test_a_level_beyond_the_range_is_carried_on_and_a_wild_one_counts_as_missing(lab, fitted):
    model, X = fitted[0], make_transitions(lab.levels(1))[0]
    beyond, wild, missing = (X.assign(**{"a[-1]": level}) for level in (3.0, 300.0, np.nan))
    assert (model.predict(beyond)[:, 0] > 1.5).all()
    assert_allclose(model.predict(wild), model.predict(missing))
    for rows in (beyond, wild):
        assert_allclose(model.to_torch()(torch.tensor(rows.to_numpy())), model.predict(rows), rtol=1e-6)


def test_genes_that_drift_on_their_own_are_predicted_as_well_as_by_their_own_past():
    rng = np.random.default_rng(0)
    goals, course = rng.normal(0, 1, (5, 20)) * (rng.random((5, 20)) < 0.3), [np.zeros((5, 20))]
    for step in range(20):
        course.append(course[-1] + 0.3 * (goals * (step < 10) - course[-1]) + rng.normal(0, 0.05, (5, 20)))
    runs = list(np.stack(course, 1) + rng.normal(0, 0.05, (5, 21, 20)))
    errors = cross_validate_series(WeightPredictedMLPRegressor(max_iter=0), runs, n_splits=3)["error"]
    assert errors["model"] < 1.05 * errors["own past"]


def test_a_best_guess_reads_no_edge_that_is_all_but_ruled_out():
    model, program = learn(
        np.random.default_rng(0).standard_normal((4, 20, 15)).cumsum(axis=1).cumsum(axis=1)
    )
    chances = model.regulators().set_index(["regulator", "target"])["probability"]
    rules = [rule for rule in program.rules.values() if not rule.persists]
    read = [chances[name, rule.target] for rule in rules for name, _ in rule.regulators]
    assert min(read) > 0.05
