import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sklearn_nmfdnn.dynamics import Evidence, LogicProgram, Rule, random_program
from sklearn_nmfdnn.dynamics._attractors import search

UPDATES = ["asynchronous", "synchronous"]
BOOLNET = Path(__file__).parents[2] / "benchmarks" / "boolnet_attractors.R"


def as_rows(table):
    return sorted(np.nan_to_num(np.atleast_2d(table), nan=2).tolist())


def by_brute_force(program, update, held=None):
    """Find the closed strong components of the whole graph of histories."""
    n, width = len(program.variables), len(program.variables) * program.delay
    states = np.array(list(itertools.product([0, 1], repeat=width)))
    goals, powers = program.step(states).astype(int), 2 ** np.arange(width)[::-1]
    for name, value in (held or {}).items():
        goals[:, program.variables.index(name)] = value
    if update == "synchronous":
        following = [np.c_[goals, states][:, :width]]
    else:
        following = [np.where(np.arange(n) == gene, goals, states) for gene in range(n)]
    sources, targets = np.tile(states @ powers, len(following)), np.vstack(following) @ powers
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(len(states),) * 2)
    labels = connected_components(graph, connection="strong")[1]
    closed = set(labels) - set(labels[sources][labels[sources] != labels[targets]])
    means = np.array([states[labels == label, :n].mean(axis=0) for label in closed])
    return as_rows(np.where(means % 1, np.nan, means))


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("kind", ["gene", "conjunctions"])
@pytest.mark.parametrize("seed", range(4))
def test_attractors_and_screens_are_those_of_the_whole_state_graph(update, kind, seed):
    program = random_program(8, kind=kind, random_state=seed)
    assert as_rows(program.attractors(update)) == by_brute_force(program, update)
    groups = program.screen(update).groupby(["perturbed", "held_at"])
    assert len(groups) == 16
    for (name, value), table in groups:
        assert as_rows(table[program.variables]) == by_brute_force(program, update, {name: value})


@pytest.mark.parametrize("seed", range(4))
def test_delays_are_searched_under_synchronous_updates(seed):
    program = random_program(4, 3, random_state=seed)
    assert as_rows(program.attractors("synchronous")) == by_brute_force(program, "synchronous")


@pytest.mark.parametrize("update", UPDATES)
def test_inputs_constants_counts_and_odd_names_are_searched(update):
    program = LogicProgram({"NF-κB": 'maj(u, "a b", !NF-κB)', "a b": "v1 & !NF-κB", "v1": "1", "v0": "0"})
    assert as_rows(program.attractors(update)) == by_brute_force(program, update)
    assert as_rows(program.attractors(update, {"u": 1})) == by_brute_force(program, update, {"u": 1})
    assert "u" not in set(program.screen(update, {"u": 1})["perturbed"])


@pytest.mark.parametrize("update", UPDATES)
def test_published_networks_have_boolnets_attractors(shared_data, rscript, tmp_path, update):
    """On those that BoolNet searches quickly. benchmarks/attractors.py has the others."""
    programs = {}
    for name in ("003", "005", "010", "023", "031", "057"):
        (file,) = (shared_data / "networks").glob(f"bbm{name}*")
        programs[tmp_path / name] = LogicProgram.from_bnet(file)
        (tmp_path / name).write_text(programs[tmp_path / name].to_bnet())
    rscript(BOOLNET, update, *programs)
    for file, program in programs.items():
        assert as_rows(program.attractors(update)) == as_rows(np.loadtxt(f"{file}.{update}", skiprows=1))


def test_a_result_says_which_undecided_rules_it_rests_on():
    guess = Rule("a", ("not", ("var", "u", 1)), Evidence(3, 3, 0.4, False))
    program = LogicProgram.from_bnet(LogicProgram({"a": guess, "b": "a", "c": "u"}).to_bnet())
    with pytest.warns(UserWarning, match="undecided rule of a, and so do the values of b."):
        assert program.attractors().attrs["undecided"] == ["a"]
    assert program.attractors(held={"a": 1}).attrs["undecided"] == []


@pytest.mark.parametrize("update", UPDATES)
def test_a_search_stops_at_its_limits(update, monkeypatch):
    with pytest.raises(ValueError, match="limit of 10,000 attractors"):
        LogicProgram({"a": " | ".join(f"u{i}" for i in range(40))}).attractors(update)
    monkeypatch.setattr(search, "MAX_ATTRACTORS", 10)
    switches = {f"{a}{i}": f"!{b}{i}" for i in range(5) for a, b in ("ab", "ba")}
    with pytest.raises(ValueError, match="limit of 10 attractors"):
        LogicProgram(switches).attractors(update)
    monkeypatch.setattr(search, "MAX_SEARCH_SECONDS", 0.001)
    with pytest.raises(ValueError, match=r"limit of 0\.001 seconds"):
        random_program(200, random_state=0).attractors(update)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "looks 2 steps back.*update='synchronous'"),
        ({"update": "async"}, "not 'async'"),
        ({"held": {"A": 0}}, "Did you mean 'a'"),
        ({"held": {"a": 2}}, "Use 0 or 1"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        LogicProgram({"a": "!a[-2]"}).attractors(**options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "biodivine_aeon", None)
    with pytest.raises(ImportError, match="pip install biodivine-aeon"):
        LogicProgram({"a": "!a"}).attractors()
