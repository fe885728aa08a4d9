import io
import sys
from pathlib import Path

import pandas as pd
import pytest

from sklearn_nmfdnn._cli import main


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.bnet").write_text('p53, "=UV" & !Mdm2\n# Mdm2: undecided, fits 3/4\nMdm2, p53\n')


def test_attractors_are_listed_with_what_they_rest_on(capsys):
    assert main(["attractors", "m.bnet"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "2 attractors under asynchronous updates: 1 steady state and 1 oscillation.",
        "This rests on the undecided rule of Mdm2, and so do the values of p53.",
        "",
        "1. Steady state",
        '   off: p53, Mdm2, "=UV"',
        "",
        "2. Oscillation",
        '   on: "=UV"',
        "   oscillating: p53, Mdm2",
    ]


def test_a_screen_says_what_each_perturbation_changes(capsys):
    assert main(["screen", "m.bnet", "--hold", "=UV=1", "--only", "Mdm2", "--update", "synchronous"]) == 0
    assert capsys.readouterr().out.splitlines()[3:] == [
        "Mdm2 knock-out: 1 steady state",
        "   now always on: p53",
        "Mdm2 over-expression: 1 steady state",
        "   now always off: p53",
    ]


def test_a_table_keeps_names_from_running_as_formulas(capsys):
    assert main(["screen", "m.bnet", "--csv", "--only", "=UV"]) == 0
    printed, notes = capsys.readouterr()
    assert printed.splitlines() == ["perturbed,held_at,p53,Mdm2,'=UV", "'=UV,0,0,0,0", "'=UV,1,,,1"]
    assert "undecided rule of Mdm2" in notes
    assert main(["attractors", "m.bnet", "--csv"]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).isna().sum().tolist() == [1, 1, 0]


def test_a_letter_that_the_console_lacks_is_escaped(monkeypatch):
    Path("m.bnet").write_text("NF-κB, 1\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["attractors", "m.bnet"]) == 0
    assert rb"on: NF-\u03baB" in sys.stdout.buffer.getvalue()
    assert sys.stdout.errors == "strict"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("attractors absent.bnet", "absent.bnet: No such file"),
        ("attractors m.bnet --hold mdm2=0", "Did you mean 'Mdm2'"),
        ("screen m.bnet --only p35", "'p35', which is not one of the variables"),
        ("screen m.bnet", "pip install biodivine-aeon"),
    ],
)
def test_a_failure_is_one_line(capsys, monkeypatch, arguments, message):
    if "pip" in message:
        monkeypatch.setitem(sys.modules, "biodivine_aeon", None)
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
