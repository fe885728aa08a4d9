"""WeightPredictedMLP on bits that follow their rules only now and then."""

import numpy as np
import pytest

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import brier_scorer, make_transitions


@pytest.mark.parametrize(
    ("chance", "update"), [(0.15, "asynchronous"), (0.6, "asynchronous"), (1, "synchronous")]
)
def test_the_data_chooses_the_update_and_the_rules_are_those_that_genes_tend_to(lab, chance, update):
    X, y = make_transitions(lab.bits(n_runs=40, chance=chance))
    model = WeightPredictedMLP().fit(X, y)
    assert model.update_ == update
    assert lab.n_right(model.extract_program()) == lab.n_right(model.extract_program(X, y)) == 6
    likely = model.regulators().query("probability > 0.9")
    assert set(zip(likely["regulator"], likely["target"], strict=True)) == lab.edges


def test_probabilities_are_those_of_the_next_observed_state(lab):
    model = WeightPredictedMLP().fit(*make_transitions(lab.bits()))
    X, y = make_transitions(lab.bits(1))
    best = np.mean((0.7 * X.to_numpy() + 0.3 * lab.program.step(X.to_numpy()) - y) ** 2)
    assert -brier_scorer(model, X, y) < 1.12 * best


def test_the_update_can_be_set(lab):
    X, y = make_transitions(lab.bits())
    model = WeightPredictedMLP(update="synchronous").fit(X, y)
    assert model.update_ == "synchronous"
    assert lab.n_right(model.extract_program(X, y)) < 3


def test_an_undeclared_knock_out_is_noticed(lab):
    runs = lab.bits(chance=0.6)
    runs[2] = lab.program.simulate(runs[2].iloc[0], 25, held={"a": 0})
    X, y, groups = make_transitions(runs, return_groups=True)
    program = WeightPredictedMLP().fit(X, y).extract_program(X, y)
    ((row, value),) = program.rules["a"].evidence.held
    assert (groups[row], value, lab.n_right(program)) == (2, 0, 6)
    assert "seems held in 1 run" in str(program.rules["a"])


def test_bits_that_flip_by_chance_decide_nothing():
    X, y = make_transitions((np.random.default_rng(0).random((10, 15, 12)) < 0.15).cumsum(axis=1) % 2)
    rules = WeightPredictedMLP().fit(X, y).extract_program(X, y).rules.values()
    assert not any(rule.evidence.fits or rule.evidence.decided for rule in rules)


@pytest.mark.parametrize(("update", "message"), [("often", "not 'often'"), ("asynchronous", "needs a 2-D y")])
def test_an_update_that_cannot_apply_is_refused(update, message):
    with pytest.raises(ValueError, match=message):
        WeightPredictedMLP(update=update).fit([[0], [1]], ["a", "b"])
