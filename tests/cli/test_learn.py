import io
import itertools
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn._cli import main
from sklearn_nmfdnn.dynamics import LogicProgram

TRUTH = LogicProgram({"p53": "PARP-1 & !Mdm2", "Mdm2": "p53", "PARP-1": "!PARP-1 | UV"})


def write_series(path, knocked_out=(), n_steps=3):
    """Write 20 runs of noisy levels, named r0, r1 and so on. Mdm2 is knocked out in the listed ones."""
    rng, frames = np.random.default_rng(0), []
    for run in range(20):
        bits = TRUTH.simulate(
            rng.integers(2, size=4), n_steps, held={"Mdm2": 0} if run in knocked_out else None
        )
        levels = pd.DataFrame(5 + 3 * bits + rng.normal(0, 0.3, bits.shape), columns=TRUTH.variables)
        frames.append(levels.assign(run=f"r{run}").rename_axis("Time"))
    pd.concat(frames).to_csv(path, sep=";", decimal=",")


@pytest.fixture(autouse=True)
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_series("series.csv")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def learn(capsys, *arguments):
    """Run the command without its slower parts, and return its text as one line."""
    assert main(["learn", "--folds", "0", "--suggest", "0", *arguments]) == 0
    return " ".join(capsys.readouterr().out.split())


def assert_true_rules(path):
    states = pd.DataFrame(np.random.default_rng(1).integers(2, size=(100, 4)), columns=TRUTH.variables)
    learned = LogicProgram.from_bnet(Path(path)).step(states)
    pd.testing.assert_frame_equal(learned[TRUTH.variables], TRUTH.step(states))


def test_a_spreadsheet_becomes_rules_edges_suggestions_and_an_error(capsys):
    arguments = [
        "-o",
        "model.bnet",
        "--edges",
        "edges.csv",
        "--input",
        "UV",
        "--folds",
        "2",
        "--suggest",
        "3",
    ]
    printed = learn(capsys, "series.csv", *arguments)
    for expected in [
        "4 genes, 20 runs of 4 time points, 60 transitions",
        "'Time' as times; 'run' as runs",
        "Model: relaxing levels",
        "of 3 decided",
        "own spacing of 1",
        "below that of",
    ]:
        assert expected in printed
    assert_true_rules("model.bnet")
    edges = pd.read_csv("edges.csv")
    assert list(edges.columns) == ["regulator", "target", "delay", "sign", "probability"]
    assert edges["probability"].min() > 0.001
    assert {("Mdm2", "p53", 1, -1), ("p53", "Mdm2", 1, 1)} < set(
        edges[:5].iloc[:, :4].itertuples(index=False)
    )
    assert set(files()) == {"series.csv", "model.bnet", "edges.csv"}
    learn(capsys, "series.csv", *arguments[:4])  # its own results may be replaced


def test_levels_can_be_cut_to_bits_first(capsys):
    printed = learn(
        capsys, "series.csv", "--binarize", "kmeans", "--input", "UV", "--folds", "2", "-o", "m.bnet"
    )
    for expected in ["Model: synchronous bits", "3 of 3 decided", "Thresholds (kmeans)", "100% fewer errors"]:
        assert expected in printed
    assert_true_rules("m.bnet")


def test_each_form_of_file_gives_the_same_rules(capsys):
    plain = pd.read_csv("series.csv", sep=";", decimal=",")
    plain.melt(["run", "Time"], var_name="gene").to_csv("long.csv", index=False)
    plain.loc[plain.index.repeat(2)].to_csv("replicates.csv", index=False)
    cells = plain.rename(columns={"Time": "PseudoTime"}).sort_values(
        "PseudoTime", ascending=False, kind="stable"
    )
    cells.to_csv("cells.csv", index=False)
    with pd.ExcelWriter("book.xlsx") as book:
        for name, run in plain.groupby("run", sort=False):
            run.drop(columns="run").to_excel(book, sheet_name=name, index=False)
    for name in ["series.csv", "long.csv", "replicates.csv", "cells.csv", "book.xlsx"]:
        learn(capsys, name, "-o", f"{name}.bnet")
        assert Path(f"{name}.bnet").read_text() == Path("series.csv.bnet").read_text()


def test_transitions_in_files_that_a_pattern_names_give_the_rules(capsys):
    before = np.array(list(itertools.product([0, 1], repeat=4)) * 2)
    names = [f"{name}_{step}" for step in ("t_1", "t") for name in TRUTH.variables]
    table = pd.DataFrame(np.c_[before, TRUTH.step(before)], columns=names)
    table[:20].to_csv("part1.csv", index=False)
    table[20:].to_csv("part2.csv", index=False)
    assert "32 transitions" in learn(capsys, "part*.csv", "-o", "m.bnet")
    assert_true_rules("m.bnet")


def test_a_knock_out_is_noticed_and_can_be_declared(capsys):
    write_series("series.csv", knocked_out=[3], n_steps=8)
    printed = learn(capsys, "series.csv")
    assert "in run r3: a likely knock-out. If so, pass --knockout Mdm2 r3" in printed
    printed = learn(capsys, "series.csv", "--knockout", "Mdm2", "r3")
    assert "Mdm2 = p53 # decided" in printed
    assert "likely knock-out" not in printed


def test_steady_states_settle_what_the_series_leaves_tied(capsys):
    """a and b are equal throughout the series, and only the knock-outs show which of them c follows."""
    u = np.random.default_rng(0).integers(2, size=40)
    pd.DataFrame({"a": u, "b": u, "c": np.roll(u, 1)}).to_csv("tied.csv", index=False)
    assert "0 of 1 decided" in learn(capsys, "tied.csv", "--input", "a,b")
    Path("steady.csv").write_text("knockout,a,b,c\n,1,1,1\n" + "a,0,1,1\nb,1,0,0\n" * 2)
    printed = learn(capsys, "tied.csv", "--input", "a,b", "--steady-states", "steady.csv")
    assert "5 steady states" in printed
    assert "c = b # decided" in printed


def test_the_suggested_run_parts_tied_regulators(capsys):
    run = LogicProgram({"a": "!a", "b": "!b", "c": "a"}).simulate([0, 0, 0], 20)
    pd.DataFrame(run, columns=list("abc")).to_csv("tied.csv", index=False)
    first = re.search(r"1\. (.*?) bits", learn(capsys, "tied.csv", "--suggest", "1"))[1]
    starts_high = re.findall(r"\b[ab]\b", first.partition("starting with")[2])
    assert re.search(r"of [ab],", first) or len(starts_high) == 1


def test_a_lost_decimal_point_is_named_and_a_high_baseline_keeps_its_digits(capsys):
    table = pd.read_csv("series.csv", sep=";", decimal=",")
    table.loc[9, "Mdm2"] = 812
    table.assign(UV=table["UV"] + 1000).to_csv("typed.csv", index=False)
    printed = learn(capsys, "typed.csv")
    assert "worth checking: 812 for Mdm2." in printed
    assert re.search(r"Mdm2>[5-7]\..* UV>100[5-7]\.\d", printed)


def test_a_likely_edge_is_named_where_the_rule_is_tied(capsys):
    """c needs u, and one of a and b, which are equal throughout."""
    a, u = np.random.default_rng(0).integers(2, size=(2, 60))
    pd.DataFrame({"a": a, "b": a, "u": u, "c": np.roll(a & (1 - u), 1)}).to_csv("tied.csv", index=False)
    printed = learn(capsys, "tied.csv", "--input", "a,b,u")
    assert "0 of 1 decided" in printed
    assert "Likely edges into undecided genes: u inhibits c" in printed


def test_noise_fits_no_model(capsys):
    pd.DataFrame(np.random.default_rng(0).random((60, 4)), columns=list("abcd")).to_csv(
        "noise.csv", index=False
    )
    printed = learn(capsys, "noise.csv")
    assert "No model fits" in printed
    assert "0 of 4 decided" in printed


def test_regulators_and_thresholds_can_be_set(capsys):
    options = ["--exclude", "Mdm2=p53", "--allow", "p53=UV,p53,MYC", "--threshold", "UV=6", "-o", "m.bnet"]
    assert main(["learn", "series.csv", "--folds", "0", "--suggest", "0", *options]) == 0
    rules = LogicProgram.from_bnet(Path("m.bnet")).rules
    assert "p53" not in dict(rules["Mdm2"].regulators)
    assert set(dict(rules["p53"].regulators)) <= {"UV", "p53"}
    printed, notes = capsys.readouterr()
    assert "UV>6\n" in printed
    assert "not measured: MYC" in notes


def test_a_tiny_uneven_series_gets_rules_and_notes(capsys):
    Path("tiny.csv").write_text("t,a,b\n0,1,7\n1,2,7\n5,1,7\n")
    assert main(["learn", "tiny.csv", "--delay", "2", "--report", "r.html"]) == 0
    printed, notes = capsys.readouterr()
    assert "0 of 2 decided" in printed
    assert "Flat: b" in printed
    assert [line.split(": ")[2] for line in notes.splitlines()] == ["No held-out error"]


def test_the_report_has_every_part_and_keeps_names_as_text(capsys):
    name = '=<script src="//x">$κ&'
    table = pd.read_csv("series.csv", sep=";", decimal=",").rename(columns={"p53": name})
    table.to_csv("odd.csv", index=False)
    learn(capsys, "odd.csv", "--report", "r.html", "--edges", "e.csv", "--suggest", "1")
    tags, texts, links = [], [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(value for key, value in attributes if key.endswith(("src", "href")))

        def handle_data(self, data):
            texts.append((tags[-1:], data))

    Page().feed(Path("r.html").read_text(encoding="utf-8"))
    headings = [text.split()[0] for tag, text in texts if tag == ["h2"] and text.strip()]
    assert headings == ["Wiring", "Rules", "Observed", "Attractors", "Next", "Edges"]
    assert (tags.count("svg"), tags.count("script")) == (2, 0)
    assert all(link.startswith(("#", "data:")) for link in links)
    assert texts.count((["text"], name)) == 3
    assert (["td"], name) in texts
    assert f"'{name}" in set(pd.read_csv("e.csv")["target"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bad.csv -o old.bnet", "bad.csv, line 3: 'x' in column 'b' is not a number"),
        ("absent.csv", "absent.csv: No such file"),
        (".", "Is a directory"),
        ("series.csv -o ./series.csv", "is an input"),
        ("series.csv -o link.bnet", "is an input"),
        ("series.csv -o bad.csv", "is not a .bnet file"),
        ("-o a.txt series.csv", "a.txt exists and is not a .bnet file"),
        ("series.csv -o table.bnet", "is not a .bnet file"),
        ("series.csv --edges bad.csv", "is not a table of edges"),
        ("series.csv --report old.bnet", "is not a report"),
        ("series.csv --edges new --report ./new", "both the --edges and the --report"),
        ("series.csv --steady-states a.txt --edges a.txt", "is an input"),
        ("series.csv --steady-states a.txt", "this is a series"),
        ("series.csv --steady-states table.bnet", "steady states has no column 'p53'"),
        ("series.csv --suggest 1000", "from 0 to 100"),
        ("none*.csv", "none*.csv: No such file"),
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
    Path("a.txt").write_text("time\ta\n0\t1\n1\t0\n")
    Path("table.bnet").write_text("a,b\n0,1\n1,0\n")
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
