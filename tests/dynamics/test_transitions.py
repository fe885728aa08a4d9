import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from sklearn_nmfdnn.dynamics import brier_scorer, make_transitions

RUN = pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 1]})


def test_no_transition_spans_two_runs():
    runs = [np.arange(4)[:, None], np.arange(10, 12)[:, None], np.arange(20, 23)[:, None]]
    X, y, groups = make_transitions(runs, delay=2, return_groups=True)
    assert X.tolist() == [[1, 0], [2, 1], [21, 20]]
    assert y.tolist() == [[2], [3], [22]]
    assert groups.tolist() == [0, 0, 2]


def test_runs_are_matched_by_name():
    X, y = make_transitions([RUN, RUN[["b", "a"]]])
    assert X.to_dict("list") == {"a[-1]": [0, 1, 0, 1], "b[-1]": [1, 0, 1, 0]}
    assert list(y.columns) == ["a", "b"]


@pytest.mark.parametrize("perturbed", [[None, "b"], [[], ["b"]], {1: ["b"]}, {1: "b"}, [{}, {"b": None}]])
def test_a_perturbed_gene_is_unobserved_in_its_run_only(perturbed):
    X, y = make_transitions([RUN, RUN], perturbed=perturbed)
    assert y.isna().to_numpy().tolist() == [[False, False]] * 2 + [[False, True]] * 2
    assert X["b[-1]"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("perturbed", ["b", ["b"], [["b"]], {0: ["b"]}, {"b": 0}, [{"b": 0}]])
def test_a_single_run_takes_its_entry_bare_or_listed(perturbed):
    assert make_transitions(RUN, perturbed=perturbed)[1].isna().all().tolist() == [False, True]


def test_a_knock_out_replaces_the_measured_values_in_a_copy():
    run = RUN.astype(float)
    X, _ = make_transitions(run, perturbed={"b": 0})
    assert X["b[-1]"].tolist() == [0, 0]
    assert run["b"].tolist() == [1, 0, 1]


def test_inputs_are_never_observed():
    assert make_transitions([RUN, RUN], inputs=["a"])[1].isna().all().tolist() == [True, False]


def test_nullable_columns_give_nan():
    X, _ = make_transitions(pd.DataFrame({"a": pd.array([None, 1, 0], "Int64"), "b": [True, False, True]}))
    np.testing.assert_array_equal(X, [[np.nan, 1], [1, 0]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"series": RUN, "delay": 3}, "longest has 3. Use a delay of at most 2"),
        ({"series": RUN, "delay": 0}, "not 0"),
        ({"series": []}, "no run"),
        ({"series": [RUN, RUN[["a"]]]}, "differ in their variables: 'b'"),
        ({"series": RUN.assign(c="x")}, "other than numbers"),
        ({"series": RUN, "perturbed": "A"}, "Did you mean 'a'"),
        ({"series": [RUN, RUN], "perturbed": ["a"]}, "each of the 2 runs"),
        ({"series": [RUN, RUN], "perturbed": {2: "a"}}, "from 0 to 1"),
    ],
)
def test_bad_series_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_transitions(**arguments)


def test_the_scorer_matches_scikit_learn_on_labels():
    X, y = np.arange(8.0)[:, None], np.array(list("aababbab"))
    model = LogisticRegression().fit(X, y)
    expected = brier_score_loss(y == "b", model.predict_proba(X)[:, 1])
    assert brier_scorer(model, X, y) == pytest.approx(-expected)


def test_the_scorer_skips_unobserved_bits_and_reads_constant_targets():
    X = np.array([[0], [1]])
    model = RandomForestClassifier(1, bootstrap=False).fit(X, [[0, 1, 0], [1, 1, 0]])
    assert brier_scorer(model, X, [[1, np.nan, 0], [1, 1, np.nan]]) == pytest.approx(-1 / 4)


def test_time_steps_come_from_the_index():
    timed = pd.DataFrame({"a": [0, 1, 0, 1]}, pd.Index([0, 10, 30, 70], name="time"))
    runs = [timed, timed[:1], timed.reset_index(drop=True)]
    assert make_transitions(runs, 2, return_time_steps=True)[2].tolist() == [20, 40, 20, 20]
    assert make_transitions(timed.to_numpy(), return_time_steps=True)[2].tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="the time 30 after 70"):
        make_transitions(timed[::-1], return_time_steps=True)


def test_steady_states_follow_as_transitions_of_infinite_length():
    run = pd.DataFrame({"a": [0, 1, 1], "b": [1, 1, 0]})
    steady = pd.DataFrame({"b": [0, 1, 1], "knockout": [None, "a", "a + b"], "a": [1, 1, 0]})
    X, y, groups, steps = make_transitions(
        run, 2, steady_states=steady, return_groups=True, return_time_steps=True
    )
    np.testing.assert_array_equal(X[1:], [[1, 0] * 2, [0, 1] * 2, [0, 0] * 2])
    np.testing.assert_array_equal(y[1:], [[1, 0], [np.nan, 1], [np.nan, np.nan]])
    assert (groups.tolist(), steps.tolist()) == ([0, 1, 2, 3], [1, np.inf, np.inf, np.inf])
    with pytest.raises(ValueError, match=r"names 'A'.*Did you mean 'a'"):
        make_transitions(run, steady_states=steady.assign(knockout="A"))


def test_among_levels_a_held_gene_takes_its_own_low_or_high():
    run = np.c_[[200.0, 200, 500, 900, 900]]
    X, _ = make_transitions([run, run], perturbed=[{0: 0}, {0: 1}])
    assert X.ravel().tolist() == [200] * 4 + [900] * 4
