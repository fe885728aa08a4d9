import importlib.util
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_nmfdnn.dynamics import Evidence, LogicProgram, Rule, random_program

REFUSED = {
    "arrow_separator.bnet": "line 1: the '<-' separator",
    "made_time_ranges.bnet": "line 2: time ranges",
    "probabilistic.bnet": "line 2: .*Probabilistic",
}
AWKWARD_NAMES = [
    "PARP-1",
    "PARP_1",
    "PARP.1",
    "14-3-3",
    "All",
    "true",
    "NF-κB",
    'a, "b"\n# c',
    "timeis",
    "targets",
    "and",
    "Or",
    "not",
    "None",
]
# Reads each network and its histories (a row is the states, newest first), and writes the next states.
BOOLNET_STEP = """
suppressMessages(library(BoolNet))
for (file in commandArgs(TRUE)) {
  net <- suppressWarnings(loadNetwork(file, symbolic = TRUE))
  names <- readLines(paste0(file, ".names"))
  stopifnot(setequal(names, net$genes))
  following <- apply(as.matrix(read.table(paste0(file, ".in"))), 1, function(row) {
    states <- matrix(row, ncol = length(names), byrow = TRUE, dimnames = list(NULL, names))
    stateTransition(net, states[rev(seq_len(max(net$timeDelays))), net$genes, drop = FALSE])[names]
  })
  write.table(t(following), paste0(file, ".out"), row.names = FALSE, col.names = FALSE)
}
"""


def histories(program, n=24):
    return np.random.default_rng(0).integers(2, size=(n, len(program.variables) * program.delay))


def as_written(text):
    """Load a file under the names that other readers see."""
    return LogicProgram.from_bnet("\n".join(line for line in text.splitlines() if "# name:" not in line))


def assert_boolnet_agrees(texts, folder, rscript):
    programs = {folder / f"{i}.bnet": as_written(text) for i, text in enumerate(texts)}
    for (file, program), text in zip(programs.items(), texts, strict=True):
        file.write_text(text)
        file.with_suffix(".bnet.names").write_text("\n".join(program.variables) + "\n")
        np.savetxt(f"{file}.in", histories(program), fmt="%d")
    (folder / "step.R").write_text(BOOLNET_STEP)
    rscript(folder / "step.R", *programs)
    for file, program in programs.items():
        np.testing.assert_array_equal(program.step(histories(program)), np.loadtxt(f"{file}.out"))


def assert_aeon_agrees(text):
    aeon = pytest.importorskip("biodivine_aeon")
    network, program = aeon.BooleanNetwork.from_bnet(text), as_written(text)
    assert sorted(network.variable_names()) == sorted(program.variables)
    X = histories(program)
    for name, column in zip(program.variables, program.step(X).T, strict=True):
        function = network.get_update_function(name)
        expression = aeon.BooleanExpression(name if function is None else str(function))
        expected = [expression(dict(zip(program.variables, map(bool, row), strict=True))) for row in X]
        np.testing.assert_array_equal(column, expected)


def exported():
    """Programs with awkward names, constants, an input and every function."""
    rules = {name: ("not", ("var", AWKWARD_NAMES[i - 1], 1)) for i, name in enumerate(AWKWARD_NAMES)}
    counts = {"a": "maj(b, c, !d)", "b": "sumis(a, c, d, 2)", "c": "!sumlt(a, b | d, 1)", "e": "1", "f": "0"}
    return [LogicProgram(rules), LogicProgram(counts), random_program(12, kind="gene", random_state=0)]


def test_published_networks_mean_what_aeon_reads(shared_data):
    files = sorted((shared_data / "networks").iterdir())
    assert files
    for file in files:
        assert_aeon_agrees(file.read_text())


def test_dialects_mean_what_boolnet_reads(shared_data, tmp_path, rscript):
    files = [f for f in sorted((shared_data / "network_dialects").iterdir()) if f.name not in REFUSED]
    texts = [file.read_text() for file in files]
    assert [LogicProgram.from_bnet(file) for file in files] == [LogicProgram.from_bnet(t) for t in texts]
    assert_boolnet_agrees(
        [t if "targets" in t else f"targets, factors\n{t}\n" for t in texts], tmp_path, rscript
    )


@pytest.mark.parametrize("name", REFUSED)
def test_unsupported_dialects_are_refused_by_file_and_line(shared_data, name):
    with pytest.raises(ValueError, match=f"{name}, {REFUSED[name]}"):
        LogicProgram.from_bnet(shared_data / "network_dialects" / name)


def test_exports_have_the_same_dynamics_in_boolnet(tmp_path, rscript):
    programs = [*exported(), random_program(5, 3, random_state=0)]
    assert_boolnet_agrees([program.to_bnet() for program in programs], tmp_path, rscript)


def test_exports_have_the_same_dynamics_in_aeon():
    for program in exported():
        assert_aeon_agrees(program.to_bnet())


def test_a_round_trip_keeps_names_order_delay_and_dynamics():
    for program in [*exported(), LogicProgram({"b": "a[-2]"}, ["a", "b", "unused"], delay=4)]:
        text = program.to_bnet()
        again = LogicProgram.from_bnet(text)
        assert text.isascii()
        assert (again.variables, again.delay) == (program.variables, program.delay)
        np.testing.assert_array_equal(again.step(histories(program)), program.step(histories(program)))


def test_a_name_that_boolnet_takes_is_never_changed():
    assert "\nPARP_1, !PARP_1_2\n" in exported()[0].to_bnet()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTargets , Functions\r\na, !b && c # why\r\n\r\nb,a,\r\n",
        "targets, factors, probabilities\na, !b & c, 1\nb, a[-1], 1.0",
        "a, ALL(!b, c)\rb, !!a",
    ],
)
def test_spellings_of_one_network_load_alike(text):
    assert LogicProgram.from_bnet(text) == LogicProgram({"a": "!b & c", "b": "a"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a, c", "duplicate target 'a', which has a rule on line 1"),
        ("b,", "the rule is empty"),
        ("b, (a & c", "unbalanced brackets"),
        ("b, a[-2", "unbalanced brackets"),
        ("b, a) & (c", r"unexpected '\)'"),
        ("b, a c", "unexpected 'c'"),
        ("b, a &", "the rule ends in an operator"),
        ("b, a + c", r"unexpected '\+'"),
        ("b, a[0]", "'a.0.' needs a delay"),
        ("b, a[-99999]", "'a.-99999.' needs a delay"),
        ("b, 2", "'2' is not a name"),
        ("b, timeis(3)", "absolute time"),
        ("b, xor(a, c)", "'xor' is no function"),
        ("b, sumgt(a, c)", r"sumgt\(...\) takes"),
        ("!b, a", "the target '!b' is not a name"),
        ("b = a", "'b = a' has no comma"),
        pytest.param(f"b, maj({', '.join(f'c{i}' for i in range(201))})", "maj.* counts 201", id="wide"),
        pytest.param("b, " + "!(a & " * 5000 + "a" + ")" * 5000, "the rule nests", id="deep"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    with pytest.raises(ValueError, match=f"line 2: {cause}"):
        LogicProgram.from_bnet(f"a, b\n{line}")


def test_a_long_chain_in_brackets_is_not_deep():
    program = LogicProgram.from_bnet("a, " + "(" * 3000 + "a" + "".join(f" | b{i})" for i in range(3000)))
    assert len(program.rules["a"].regulators) == 3001


def test_a_rule_with_exponentially_many_conjunctions_is_not_expanded():
    program = LogicProgram({"a": " & ".join(f"(p{i} | q{i})" for i in range(200))})
    assert program.step(np.ones((1, 401)))[0, 0] == 1
    assert len(program.to_bnet()) < 30_000


def test_exports_have_the_same_steady_states_in_mpbn(tmp_path):
    if not importlib.util.find_spec("mpbn"):
        pytest.skip("needs mpbn")
    program = LogicProgram({"and": "!or", "or": "!and", "not": "and & none", "none": "!or"})
    (tmp_path / "a.bnet").write_text(program.to_bnet())
    code = "import mpbn; print(sorted([s[k] for k in sorted(s)] for s in mpbn.load('a.bnet').attractors()))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == "[[0, 0, 0, 1], [1, 1, 1, 0]]"


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ('"p 53", !"a, b" # why\n"a, b", "p 53"', {"p 53": '!"a, b"', "a, b": '"p 53"'}),
        ('a, "b#1" & c', {"a": '"b#1" & c'}),
        ('a, "IL 2"', {"a": '"IL 2"'}),
        ('"targets","factors"\n"a","b & !c"\n"b","1"\n"c","a"', {"a": "b & !c", "b": "1", "c": "a"}),
    ],
)
def test_quotes_hold_a_name_or_a_whole_rule(text, rules):
    assert LogicProgram.from_bnet(text) == LogicProgram(rules)


def test_a_round_trip_keeps_the_evidence():
    evidence = Evidence(3, 4, 0.5, False, ('"NF-κB x" & b', "!b"))
    again = LogicProgram.from_bnet(LogicProgram({"a-1": Rule("a-1", ("var", "b", 1), evidence)}).to_bnet())
    assert replace(again.rules["a-1"].evidence, confidence=0.5) == evidence


@st.composite
def programs(draw):
    names = st.text(min_size=1, max_size=6) | st.sampled_from([*AWKWARD_NAMES, "a", "b", "0", "v_0"])
    variables = draw(st.lists(names, min_size=1, max_size=5, unique=True))

    def combine(parts):
        several = st.lists(parts, max_size=4, unique=True)
        counts = st.lists(parts, min_size=2, max_size=4, unique=True).map(lambda some: ("atleast", 2, *some))
        joined = st.builds(lambda operator, some: (operator, *some), st.sampled_from(["and", "or"]), several)
        return st.tuples(st.just("not"), parts) | joined | counts

    atoms = st.tuples(st.just("var"), st.sampled_from(variables), st.integers(1, 3))
    expressions = st.recursive(atoms, combine, max_leaves=8)
    return LogicProgram(draw(st.dictionaries(st.sampled_from(variables), expressions)), variables)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(programs())
def test_any_program_survives_a_round_trip(program):
    again = LogicProgram.from_bnet(program.to_bnet())
    assert (again.variables, again.delay) == (program.variables, program.delay)
    np.testing.assert_array_equal(again.step(histories(program)), program.step(histories(program)))


PIECES = [
    *'ab01,,\n\n!&|()[]-#"\\ 9',
    *["a, ", "[-2]", "maj(", "sumgt(", "targets, factors\n", '# name: a = "b"\n', "# delay: 9999\n", "²"],
    "# a: undecided, fits 1/2, tied with: ",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=25).map(lambda parts: "a, " + "".join(parts)))
def test_any_text_gives_a_program_or_names_its_fault(text):
    try:
        outcome = LogicProgram.from_bnet(text).to_bnet()
    except ValueError as error:
        outcome = str(error)
    assert re.search(r"^line \d+: |^targets, factors$|^The delay must|'# name:'", outcome, re.MULTILINE)
