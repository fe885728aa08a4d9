import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn._cli import main
from sklearn_nmfdnn.dynamics import LogicProgram

TRUTH = LogicProgram({"p53": "PARP-1 & !Mdm2", "Mdm2": "p53", "PARP-1": "!PARP-1 | UV"})


def write_series(path, knocked_out=()):
    """Write 20 runs of noisy levels, named r0, r1 and so on. Mdm2 is knocked out in the listed ones."""
    rng, frames = np.random.default_rng(0), []
    for run in range(20):
        bits = TRUTH.simulate(rng.integers(2, size=4), 3, held={"Mdm2": 0} if run in knocked_out else None)
        levels = pd.DataFrame(5 + 3 * bits + rng.normal(0, 0.3, bits.shape), columns=TRUTH.variables)
        frames.append(levels.assign(run=f"r{run}").rename_axis("Time"))
    pd.concat(frames).to_csv(path, sep=";", decimal=",")


@pytest.fixture(autouse=True)
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_series("series.csv")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_a_spreadsheet_becomes_rules_an_error_and_a_file(capsys):
    assert main(["learn", "series.csv", "--output", "model.bnet", "--input", "UV"]) == 0
    printed = capsys.readouterr().out
    for expected in ["4 genes, 20 runs of 4 time points, 60 transitions", "3 of 3 decided", "base rate"]:
        assert expected in printed
    assert "100% fewer errors" in printed
    states = np.random.default_rng(1).integers(2, size=(100, 4))
    np.testing.assert_array_equal(LogicProgram.from_bnet(Path("model.bnet")).step(states), TRUTH.step(states))
    assert set(files()) == {"series.csv", "model.bnet"}


def test_declared_knock_outs_are_left_out_of_their_rule(capsys):
    write_series("series.csv", knocked_out=range(5))
    options = [word for run in range(5) for word in ("--knockout", "Mdm2", f"r{run}")]
    assert main(["learn", "series.csv", "--folds", "0", *options]) == 0
    assert "decided, fits 45/45" in capsys.readouterr().out


def test_regulators_and_thresholds_can_be_set(capsys):
    options = ["--exclude", "Mdm2=p53", "--allow", "p53=UV,p53", "--threshold", "UV=6", "-o", "m.bnet"]
    assert main(["learn", "series.csv", "--folds", "0", *options]) == 0
    rules = LogicProgram.from_bnet(Path("m.bnet")).rules
    assert "p53" not in dict(rules["Mdm2"].regulators)
    assert set(dict(rules["p53"].regulators)) <= {"UV", "p53"}
    assert "UV>6\n" in capsys.readouterr().out


def test_a_tiny_uneven_series_gets_rules_and_notes(capsys):
    Path("tiny.csv").write_text("t,a,b\n0,1,7\n1,2,7\n5,1,7\n")
    assert main(["learn", "tiny.csv", "--delay", "2"]) == 0
    printed, notes = capsys.readouterr()
    assert "0 of 2 decided" in printed
    assert "Flat: b" in printed
    assert [line.split(": ")[1] for line in notes.splitlines()] == ["note"] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bad.csv -o old.bnet", "bad.csv, line 3: 'x' in column 'b' is not a number"),
        ("absent.csv", "absent.csv: No such file"),
        (".", "Is a directory"),
        ("series.csv -o ./series.csv", "is an input"),
        ("series.csv -o link.bnet", "is an input"),
        ("series.csv -o bad.csv", "is not a .bnet file"),
        ("series.csv -o absent/m.bnet", "does not exist"),
        ("series.csv --delay 4 -o old.bnet", "series.csv: A delay of 4 needs"),
        ("series.csv --delay 1000000000 --exclude UV", "from 1 to 1,000"),
        ("series.csv --input uv", "Did you mean 'UV'"),
        ("series.csv --knockout p53 3", "no run '3'. The runs are r0, r1"),
        ("series.csv --knockout p53 r1 --overexpress p53 all", "both"),
        ("series.csv --threshold z=1", "'z'"),
        ("series.csv --meta-model bad.csv", "bad.csv"),
    ],
)
def test_a_failure_is_one_line_and_harms_no_file(capsys, arguments, message):
    Path("bad.csv").write_text("a,b\n1,2\n3,x\n")
    Path("old.bnet").write_text("a, a\n")
    Path("link.bnet").symlink_to("series.csv")
    before = files()
    assert main(["learn", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert files() == before


def test_a_full_disk_leaves_the_old_output(monkeypatch, capsys):
    class FullDisk(io.FileIO):
        def write(self, data):
            super().write(data[:10])
            raise OSError(28, "No space left on device")

    def open_on_full_disk(path, mode="r", *arguments, usual=Path.open, **options):
        return FullDisk(path, mode) if "w" in mode else usual(path, mode, *arguments, **options)

    Path("old.bnet").write_text("a, a\n")
    before = files()
    monkeypatch.setattr(Path, "open", open_on_full_disk)
    assert main(["learn", "series.csv", "-o", "old.bnet"]) == 1
    assert "old.bnet: No space left" in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize("arguments", [["--help"], ["learn", "--help"]])
def test_help_imports_no_numerical_library(arguments):
    code = (
        "import atexit, sys; from sklearn_nmfdnn._cli import main; "
        "atexit.register(lambda: print({'numpy', 'torch'} & set(sys.modules))); main()"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert printed.startswith("usage: nmfdnn")
    assert printed.endswith("set()\n")
