import itertools
from math import exp

import numpy as np
import pytest

from sklearn_nmfdnn._rules import noise
from sklearn_nmfdnn._rules.formulas import AND, OR, evaluate, gate, leaves, literal_rows, to_integers
from sklearn_nmfdnn._rules.minimise import all_states, shortest_formula
from sklearn_nmfdnn._rules.prior import Prior
from sklearn_nmfdnn._rules.search import Rows, search


def with_one_leaf_dropped(formula):
    if isinstance(formula, int):
        return
    kind, operands = formula
    for operand in operands:
        rest = operands - {operand}
        yield gate(kind, rest)
        yield from (gate(kind, [*rest, smaller]) for smaller in with_one_leaf_dropped(operand))


def test_every_function_of_three_inputs_gets_an_exact_irredundant_formula():
    values = to_integers(literal_rows(all_states(3)))
    for table in range(256):
        formula = shortest_formula(table, 255 ^ table, 3)
        assert evaluate(formula, values) == table
        assert all(evaluate(smaller, values) != table for smaller in with_one_leaf_dropped(formula))


def test_a_majority_is_written_as_a_count():
    on, off = to_integers(np.array([all_states(7).sum(axis=1) >= 4, all_states(7).sum(axis=1) < 4]))
    assert shortest_formula(on, off, 7) == (4, frozenset(range(2, 16, 2)))


def test_the_prior_of_all_formulas_of_a_size_does_not_grow_with_the_candidates():
    def mass_of_pairs(n):
        pairs = [pair for pair in itertools.combinations(range(2, 2 * n + 2), 2) if pair[0] ^ 1 != pair[1]]
        prior = Prior(n, n, None)
        return sum(exp(prior(gate(kind, pair))) for kind in (AND, OR) for pair in pairs) / (1 - 1 / n)

    assert mass_of_pairs(5) == pytest.approx(mass_of_pairs(40), rel=1e-4)


def test_the_search_finds_a_planted_formula_and_scores_all_that_it_finds_exactly():
    literals = literal_rows(np.random.default_rng(0).integers(2, size=(200, 12)))
    labels = (literals[2] | literals[7]) & literals[10] & literals[15]
    prior, values, (truth,) = Prior(12, 12, None), to_integers(literals), to_integers(labels[None])
    found = search(Rows(literals, labels, np.ones(200), lambda errors: -3 * errors), prior, [])
    assert sorted(leaves(next(iter(found)))) == [2, 7, 10, 15]
    for formula, score in found.items():
        assert score == pytest.approx(prior(formula) - 3 * (evaluate(formula, values) ^ truth).bit_count())


def test_misreading_a_single_input_has_the_exact_likelihood_and_doubt():
    outcomes = noise.Outcomes(2, [0b10], [0], [0b11], np.array([0]), np.array([0]))
    misreading, rate = noise.Misreading(outcomes), noise.MISREAD_RATES
    differs = 2 * rate * (1 - rate)
    np.testing.assert_allclose(misreading.log_likelihoods()[0], np.log(differs * (1 - differs)), rtol=1e-4)
    odds = np.log((1 - rate) / rate)
    np.testing.assert_allclose(misreading.doubt(np.ones(1), 1)[:, 0], np.c_[-odds, odds], rtol=1e-3)
