import pickle

import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import (
    Binarizer,
    LogicProgram,
    make_transitions,
    random_program,
    read_series,
    regulator_mask,
)

PLANTED = LogicProgram({"p53": "!Mdm2[-2] & ATM", "Mdm2": "p53 | (Mdm2 & ATM[-2])", "ATM": "PARP-1"})


def transitions(program, n_runs, n_steps=1, seed=0, **options):
    shape = (n_runs, program.delay, len(program.variables))
    runs = program.simulate(np.random.default_rng(seed).integers(2, size=shape), n_steps)
    return make_transitions(
        [pd.DataFrame(run, columns=program.variables) for run in runs], program.delay, **options
    )


def learn(X, y, **parameters):
    return WeightPredictedMLP(**parameters).fit(X, y).extract_program(X, y)


@pytest.fixture(scope="module")
def fitted():
    X, y = transitions(PLANTED, 100)
    return WeightPredictedMLP().fit(X, y), X, y


def test_rules_are_read_from_the_network_alone(fitted):
    assert str(fitted[0].extract_program()).splitlines() == [
        "p53 = ATM & !Mdm2[-2]",
        "Mdm2 = p53 | (Mdm2 & ATM[-2])",
        "ATM = PARP-1",
        "PARP-1 = PARP-1",
    ]


def test_the_data_decides_true_rules_and_not_persistence(fitted):
    model, X, y = fitted
    program = pickle.loads(pickle.dumps(model.extract_program(X, y)))
    pd.testing.assert_frame_equal(program.step(X), y)
    assert [rule.evidence.decided for rule in program.rules.values()] == [True, True, True, False]
    assert program.rules["p53"].remark == "decided, fits 100/100"
    assert "persists, no regulator found" in str(program.rules["PARP-1"])


def test_regulators_rank_the_true_edges_first(fitted):
    table = fitted[0].regulators()
    assert table["probability"].is_monotonic_decreasing
    assert set(table.iloc[:7, :4].itertuples(index=False, name=None)) == {
        ("Mdm2", "p53", 2, -1),
        ("ATM", "p53", 1, 1),
        ("p53", "Mdm2", 1, 1),
        ("Mdm2", "Mdm2", 1, 1),
        ("ATM", "Mdm2", 2, 1),
        ("PARP-1", "ATM", 1, 1),
        ("PARP-1", "PARP-1", 1, 1),
    }


def test_arrays_are_read_as_variables_by_delay(fitted):
    X, y = (table.to_numpy() for table in fitted[1:])
    program = learn(X, y)
    assert (program.variables, program.delay) == (["x0", "x1", "x2", "x3"], 2)
    np.testing.assert_array_equal(program.step(X), y)


def test_labels_get_a_rule_on_plain_inputs():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 3)), columns=list("abc"))
    assert str(learn(X, X["a"] & X["c"]).rules["y"]) == "y = a & c  # decided, fits 60/60"


def test_identical_regulators_tie_and_stay_undecided():
    X, y = transitions(LogicProgram({"a": "!b", "b": "a", "c": "c"}), 60)
    X["c[-1]"] = X["a[-1]"]
    rule = learn(X, y).rules["b"]
    assert not rule.evidence.decided
    assert {rule.regulators[0][0], *rule.evidence.alternatives} == {"a", "c"}


def test_support_leaves_out_what_is_missing():
    X, y = (table.astype(float) for table in transitions(PLANTED, 100))
    X.loc[:19, "PARP-1[-1]"], y.loc[10:29, "ATM"] = np.nan, np.nan
    assert str(learn(X, y).rules["ATM"]) == "ATM = PARP-1  # decided, fits 70/70"


def test_prior_knowledge_binds_rules_and_their_alternatives():
    X, y = transitions(PLANTED, 60, inputs=["PARP-1"])
    mask = regulator_mask(y.columns, 2, excluded={"p53": ["ATM"]}, allowed={"ATM": []})
    program = learn(X, y, allowed_inputs=mask)
    assert list(program.rules) == ["p53", "Mdm2", "ATM"]
    assert "ATM" not in str(program.rules["p53"])
    assert program.rules["ATM"].regulators == ()


def test_rules_outside_the_prior_come_out_whole():
    names = [f"x{i}" for i in range(8)]
    xor = "sumis(x1, x2, x3, 1) | (x1 & x2 & x3)"
    truth = LogicProgram({"x0": xor, "x1": "maj(x2, x3, x4, x5, x6)"}, names)
    X, y = transitions(truth, 600, inputs=names[2:])
    model = WeightPredictedMLP().fit(X, y)
    for program in (model.extract_program(), model.extract_program(X, y)):
        pd.testing.assert_frame_equal(program.step(X), truth.step(X))
        assert str(program.rules["x1"]).startswith("x1 = sumgt(x2, x3, x4, x5, x6, 2)")


@pytest.mark.parametrize(("n_runs", "n_steps", "least_decided"), [(50, 1, 0.5), (4, 5, 0.1)])
def test_decided_rules_have_true_regulators(n_runs, n_steps, least_decided):
    verdicts = []
    for seed in range(8):
        truth = random_program(12, kind="gene", random_state=seed)
        for name, rule in learn(*transitions(truth, n_runs, n_steps, seed)).rules.items():
            if rule.evidence.decided:
                verdicts.append(set(rule.regulators) <= set(truth.rules[name].regulators))
    assert len(verdicts) > least_decided * 8 * 12
    assert np.mean(verdicts) >= 0.9


def test_one_run_of_14_points_decides_the_genes_that_change_three_times():
    ring = LogicProgram({"a": "!e", "b": "a", "c": "b", "d": "c", "e": "d"})
    program = learn(*make_transitions(ring.simulate(pd.Series(0, list("abcde")), 13)))
    assert [rule.expression for rule in program.rules.values()] == [r.expression for r in ring.rules.values()]
    assert [rule.evidence.decided for rule in program.rules.values()] == [True, True, True, False, False]


def test_perfect_fits_of_chance_are_not_decided():
    rules = learn(*make_transitions(np.random.default_rng(0).integers(2, size=(14, 100)))).rules.values()
    assert sum(rule.evidence.decided for rule in rules) <= 2


def test_yeast_genes_that_binarise_alike_tie(shared_data):
    bits = Binarizer().fit_transform(read_series(shared_data / "series" / "yeast_boolnet.csv"))
    assert bits[0]["Fkh2"].equals(bits[0]["Clb1"])
    rule = learn(*make_transitions(bits)).rules["Swi5"]
    assert not rule.evidence.decided
    assert {"Fkh2", "Clb1"} <= {*dict(rule.regulators), *rule.evidence.alternatives}


@pytest.mark.parametrize("run", [[[0], [1]], [[1, 0]] * 5, [[0, np.nan], [1, np.nan], [0, 1]]])
def test_the_smallest_series_decide_nothing(run):
    assert not any(rule.evidence.decided for rule in learn(*make_transitions(run)).rules.values())


def test_levels_and_half_the_data_are_refused(fitted):
    model, X, y = fitted
    with pytest.raises(ValueError, match=r"X holds 0\.5"):
        model.extract_program(X / 2, y)
    with pytest.raises(ValueError, match="X and y"):
        model.extract_program(X)
