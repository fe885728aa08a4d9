import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_nmfdnn.dynamics import LogicProgram, make_transitions, random_program


def all_states(n):
    return np.array(list(itertools.product([0, 1], repeat=n)))


def test_step_follows_each_operator():
    program = LogicProgram({"a": "b | !c & d", "b": "maj(a, b, c, d)", "c": "sumis(a, b, d, 1)"})
    a, b, c, d = all_states(4).T
    expected = np.c_[b | (1 - c) & d, a + b + c + d > 2, a + b + d == 1, d]
    np.testing.assert_array_equal(program.step(all_states(4)), expected)


@pytest.mark.parametrize("kind", ["conjunctions", "gene"])
def test_simulated_runs_are_made_of_steps(kind):
    program = random_program(7, 3, kind=kind, random_state=0)
    starts = np.random.default_rng(0).integers(2, size=(70, 3, 7))
    runs = program.simulate(starts, 9)
    X, y = make_transitions(runs, delay=3)
    np.testing.assert_array_equal(program.step(X), y)
    np.testing.assert_array_equal(runs[:, :3], starts)
    np.testing.assert_array_equal(program.simulate(starts[5], 9), runs[5])


@pytest.mark.parametrize("seed", range(12))
def test_long_runs_stay_right_on_their_attractors(seed):
    program = random_program(6, 1 + seed % 3, random_state=seed)
    run = program.simulate(np.random.default_rng(seed).integers(2, size=(3, 6)), 301)
    X, y = make_transitions(run[3 - program.delay :], program.delay)
    np.testing.assert_array_equal(program.step(X), y)


def test_a_late_stimulus_wakes_a_steady_state():
    stimulus = np.arange(50) == 40
    assert LogicProgram({"a": "u"}).simulate([0, 0], 50, held={"u": stimulus})[:, 0].argmax() == 42


def test_frames_are_matched_by_name():
    program = LogicProgram({"a": "!b", "b": "a[-2]"})
    run = program.simulate(pd.DataFrame({"b": [0, 0], "a": [1, 0]}), 2)
    assert run.to_dict("list") == {"a": [1, 0, 1, 0], "b": [0, 0, 1, 0]}
    X, y = make_transitions(run[["b", "a"]], delay=2)
    pd.testing.assert_frame_equal(program.step(X), y[["a", "b"]])


def test_polars_frames_are_matched_by_name():
    program = LogicProgram({"a": "!b", "b": "b"})
    assert program.step(pl.DataFrame({"b[-1]": [0], "a[-1]": [1]})).to_dicts() == [{"a": 1, "b": 0}]
    assert program.simulate(pl.DataFrame({"b": [1], "a": [0]}), 1).to_dicts() == [{"a": 0, "b": 1}] * 2
    with pytest.raises(ValueError, match="no column 'b'"):
        program.simulate(pl.DataFrame({"a": [1], "c": [0]}), 1)


def test_an_asynchronous_step_updates_one_variable_drawn_evenly():
    program = random_program(5, kind="gene", random_state=0)
    starts = np.random.default_rng(0).integers(2, size=(400, 1, 5))
    runs = program.simulate(starts, 6, update="asynchronous", random_state=0)
    X, y = make_transitions(runs)
    assert (y != X).sum(axis=1).max() == 1
    assert ((y == X) | (y == program.step(X))).all()
    np.testing.assert_allclose((y != X).sum(axis=0) / (program.step(X) != X).sum(axis=0), 0.2, atol=0.06)
    np.testing.assert_array_equal(program.simulate(starts, 6, update="asynchronous", random_state=0), runs)


def test_held_variables_ignore_their_rules():
    program = LogicProgram({"a": "1", "b": "a", "c": "u"})
    run = program.simulate([0, 0, 0, 0], 3, held={"a": 0, "u": [1, 0, 1]})
    assert run.tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]


def test_rules_print_as_they_are_typed():
    program = LogicProgram({"p 53": '(PARP-1 & !b[-2]) | !("p 53" | b)', "b": "0"})
    assert str(program) == '"p 53" = (PARP-1 & !b[-2]) | !("p 53" | b)\nb = 0\n# PARP-1 is an input'


def test_a_pickle_names_only_public_classes():
    program = random_program(4, random_state=0)
    program.step(all_states(4))
    stored = pickle.dumps(program)
    assert b"dynamics._" not in stored
    assert pickle.loads(stored) == program


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.step([[0.5, 1, 0, 0]]), "holds 0.5"),
        (lambda p: p.step([[np.nan, 1, 0, 0]]), "holds nan"),
        (lambda p: p.step([[0, 1]]), "need rows of 4"),
        (lambda p: p.simulate([0, 1], 1), "needs 2 or more rows"),
        (lambda p: p.simulate(np.ones((2, 2)), 1, held={"z": 0}), "'z'"),
        (lambda p: LogicProgram(p.rules, delay=1), "looks 2 steps back"),
        (lambda p: LogicProgram(p.rules, ["a"]), "list 'b' once"),
        (lambda p: random_program(10**6), "1,000,000 variables"),
        (lambda p: random_program(3, 1.5), "not 1.5"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(LogicProgram({"a": "b[-2]"}))


@pytest.mark.parametrize("kind", ["conjunctions", "gene"])
@pytest.mark.parametrize("n_variables", [1, 2, 60])
def test_random_targets_are_not_near_constant(kind, n_variables):
    program = random_program(n_variables, kind=kind, min_rate=0.2, random_state=1)
    rates = program.step(np.random.default_rng(0).integers(2, size=(4000, n_variables))).mean(axis=0)
    assert np.all(abs(rates - 0.5) < 0.36)
    assert program == random_program(n_variables, kind=kind, min_rate=0.2, random_state=1)


def test_gene_rules_follow_published_networks():
    rules = random_program(3000, kind="gene", min_rate=0, random_state=0).rules.values()
    sizes = np.array([len(rule.regulators) for rule in rules])
    np.testing.assert_allclose(np.bincount(sizes)[1:5] / 3000, [0.41, 0.26, 0.14, 0.09], atol=0.03)
    assert sum(str(rule).count("!") for rule in rules) / sizes.sum() == pytest.approx(0.24, abs=0.03)


def test_importing_loads_neither_torch_nor_scikit_learn():
    code = "import sys, sklearn_nmfdnn.dynamics; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
