import itertools
from math import exp

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_nmfdnn._rules.formulas import AND, OR, Values, from_expression, gate, leaves, to_expression
from sklearn_nmfdnn._rules.minimise import all_states, shortest_formula
from sklearn_nmfdnn._rules.prior import Prior
from sklearn_nmfdnn._rules.search import linear_scorer, search
from sklearn_nmfdnn.dynamics import LogicProgram, random_program


def with_one_leaf_dropped(formula):
    if isinstance(formula, int):
        return
    kind, operands = formula
    for operand in operands:
        rest = operands - {operand}
        yield gate(kind, rest)
        yield from (gate(kind, [*rest, smaller]) for smaller in with_one_leaf_dropped(operand))


def test_every_function_of_three_inputs_gets_an_exact_irredundant_formula():
    values = Values(all_states(3).T)
    for table in all_states(8) == 1:
        formula = shortest_formula(table, ~table)
        assert_array_equal(values[formula], table)
        assert all((values[smaller] != table).any() for smaller in with_one_leaf_dropped(formula))


def test_a_majority_is_written_as_a_count():
    on = all_states(7).sum(axis=1) >= 4
    assert shortest_formula(on, ~on) == (4, frozenset(range(2, 16, 2)))


def test_formulas_mean_what_the_programs_expressions_do():
    program, states = random_program(8, kind="gene", random_state=3), all_states(8)
    atoms = [(name, 1) for name in program.variables]
    formulas = {name: from_expression(rule.expression, atoms) for name, rule in program.rules.items()}
    assert_array_equal(Values(states.T).of(formulas.values()).T, program.step(states))
    back = LogicProgram(
        {name: to_expression(formula, atoms) for name, formula in formulas.items()}, program.variables
    )
    assert_array_equal(back.step(states), program.step(states))


@pytest.mark.parametrize("formula", [gate(OR, [2, gate(AND, [5, 6])]), (2, frozenset([2, 4, 7]))])
def test_on_uncertain_inputs_a_value_is_the_chance_that_the_formula_holds(formula):
    chances, states = np.array([0.2, 0.7, 0.9]), all_states(3)
    of_states = np.where(states, chances, 1 - chances).prod(axis=1)
    assert_allclose(Values(chances[:, None])[formula], Values(states.T)[formula] @ of_states)


def test_the_prior_of_all_formulas_of_a_size_does_not_grow_with_the_candidates():
    def mass_of_pairs(n):
        pairs = [pair for pair in itertools.combinations(range(2, 2 * n + 2), 2) if pair[0] ^ 1 != pair[1]]
        prior = Prior(np.zeros(n, bool), n)
        return sum(exp(prior(gate(kind, pair))) for kind in (AND, OR) for pair in pairs) / (1 - 1 / n)

    assert mass_of_pairs(5) == pytest.approx(mass_of_pairs(40), rel=1e-4)


def test_the_search_finds_a_planted_formula_and_scores_all_that_it_finds_exactly():
    x = np.random.default_rng(0).integers(2, size=(12, 200))
    labels = (x[0] | (1 - x[2])) & x[4] & (1 - x[6])
    prior, values = Prior(np.zeros(12, bool), 12), Values(x.astype(np.float32))
    found = search(
        values, linear_scorer(values, -3.0 * labels[None], -3.0 * (1 - labels[None])), prior
    ).formulas
    assert sorted(leaves(next(iter(found)))) == [2, 7, 10, 15]
    for formula, score in found.items():
        assert score == pytest.approx(prior(formula) - 3 * np.sum(values[formula] != labels))
