"""The observation models and the regressions, against sums and solves done the long way."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_nmfdnn._rules import regression
from sklearn_nmfdnn._rules.bits import Bits
from sklearn_nmfdnn._rules.curves import usual_curves
from sklearn_nmfdnn._rules.formulas import AND, OR, TRUE, gate
from sklearn_nmfdnn._rules.levels import Relaxation, Settings, rescale
from sklearn_nmfdnn._rules.scale import SCALES
from sklearn_nmfdnn._rules.transitions import Transitions, read_layout
from sklearn_nmfdnn.dynamics import make_transitions


def transitions(runs, gap=1.0):
    (X, y), n = make_transitions(runs), len(runs[0][0])
    layout, ones = read_layout(n, n, None, None, True), np.ones(len(X))
    return Transitions(1.0 * X, 1.0 * y, layout, gap * ones, ones, np.ones((n, n), bool))


def test_runs_are_told_from_the_rows():
    rng = np.random.default_rng(0)
    data = transitions([rng.random((n, 3)) for n in (4, 2, 40)])
    assert [len(run) for run in data.runs] == [3, 1, 39]
    assert sorted(data.blocks[data.blocks >= 0]) == list(range(43))


def test_a_bit_follows_its_rule_with_a_chance_that_grows_with_the_gap():
    data = transitions(np.random.default_rng(0).integers(2, size=(4, 6, 3)), gap=2.0)
    model = Bits(data, "asynchronous")
    found = model.likelihood(0, np.arange(3), np.zeros((0, 20))).of_formulas([gate(AND, [4, 7])])[0]
    rule, now, then = data.X[:, 1] * (1 - data.X[:, 2]), data.X[:, 0], data.y[:, 0]
    for log_likelihood, (chance, slip, misread, _) in zip(found, model.kinds, strict=True):
        if not misread:
            stays = (1 - chance) ** 2
            is_right = stays * (then == now) + (1 - stays) * (then == rule)
            assert log_likelihood == pytest.approx(np.log(slip + (1 - 2 * slip) * is_right).sum(), rel=1e-4)


def test_edits_of_a_rule_on_levels_are_scored_as_the_edited_rules_are():
    data = transitions(np.random.default_rng(0).random((3, 9, 4)).cumsum(axis=1) % 1)
    model = Relaxation(rescale(data, "linear"), Settings(drift=1.0), usual_curves(np.full(4, np.nan)))
    likelihood = model.likelihood(0, np.arange(1, 4), np.zeros((0, 24)))
    first = likelihood.values[2][None]
    literals = [0, TRUE, 4, 5, 6, 7]
    as_edits = likelihood.of_edits(first, 1 - first)[0, literals]
    whole = likelihood.of_formulas([gate(OR, [2, literal]) for literal in literals])[:, 0]
    assert_allclose(as_edits - as_edits[0], whole - whole[0], atol=1e-3)


@pytest.mark.parametrize("name", SCALES)
def test_a_scale_has_its_inverse_and_its_slope(name):
    scale = rescale(transitions(np.random.default_rng(0).lognormal(0, 0.3, (3, 9, 2))), name).scale
    levels = np.array([[0.9, 1.1], [1.2, 0.8]])
    assert_allclose(scale.invert(scale.apply(levels)), levels)
    slope = (scale.apply(levels + 1e-6) - scale.apply(levels)) / 1e-6
    assert_allclose(np.exp(scale.log_slope(levels)), slope, rtol=1e-4)


def test_a_blunder_is_set_aside_and_a_pulse_is_not():
    runs = np.random.default_rng(0).normal(1, 0.05, (6, 20, 2))
    runs[2, 7], runs[2, 8, 1] = 9, 9
    levels = rescale(transitions(runs), "linear").data.y
    assert np.isnan(levels).sum(axis=0).tolist() == [1, 0]


def test_the_regressions_weigh_every_set_of_up_to_three_regulators():
    rng, n_rows, n = np.random.default_rng(0), 30, 5
    table = rng.standard_normal((n_rows, 4 + n))
    table[:, 3] += 0.6 * table[:, 5]
    included = regression._weigh(table[None, None], np.array([n_rows]), np.array([n]), np.ones((1, n), bool))[
        2
    ]
    sets = [list(some) for size in range(4) for some in combinations(range(n), size)]
    precision = np.r_[regression._VAGUE, regression._VAGUE, 2 * regression._PRECISION]
    odds = []
    for some in sets:
        design = np.c_[table[:, :3], table[:, 4:][:, some]]
        covariance = (
            np.eye(n_rows) + design / np.r_[precision, [regression._PRECISION] * len(some)] @ design.T
        )
        misfit = table[:, 3] @ np.linalg.solve(covariance, table[:, 3])
        odds.append(np.linalg.det(covariance) ** -0.5 * misfit ** (-n_rows / 2) / comb(n, len(some)))
    expected = [sum(o for o, some in zip(odds, sets, strict=True) if j in some) / sum(odds) for j in range(n)]
    assert_allclose(included[0], expected, rtol=1e-4)
