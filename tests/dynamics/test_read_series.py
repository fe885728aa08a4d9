import io
import traceback
import warnings
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_nmfdnn.dynamics import make_transitions, read_series, read_steady_states

GENES = ["p53", "PARP-1"]
FIRST = [[0.1, 2.5], [0.9, np.nan], [-0.4, 1.5]]
SECOND = [[0.7, 0.2], [0.3, 0.6]]

ONE_RUN = {
    "clean": "time,p53,PARP-1\n0,0.1,2.5\n10,0.9,\n20,-0.4,1.5\n",
    "no time": "p53,PARP-1\n0.1,2.5\n0.9,NA\n-0.4,1.5",
    "tabs and quotes": '"Time (min)"\t"p53"\t"PARP-1"\n\n0\t0.1\t2.5\n10\t0.9\n20\t-0.4\t1.5\n',
    "semicolons": "\ufeffsep=;\r\nZeit;p53;PARP-1\r\n0;0,1;2,5\r\n0,5;0,9;#N/A\r\n1;−0,4;1,5\r\n",
    "quoted decimal commas": 't,p53,PARP-1\n0,"0,1","2,5"\n1,"0,9",\n2,"-0,4","1,5"\n',
    "spaces": "# time  p53  PARP-1\n 0   0.1  2.5\n10   0.9  nan\n20  -0.4  1.5\n",
    "title and footer": "Heat,,\nDate,2024,\nTIME,p53,PARP-1\n0,.1,2.5\n1,.9,\n2,-.4,1.5\n,,\nEnd,,\n",
    "a title as wide": "Time course, yeast, May\nt,p53,PARP-1\n0,.1,2.5\n1,.9,\n2,-.4,1.5\n",
    "distinct units": "t,p53,PARP-1\nmin,nM,TPM\n0,.1,2.5\n1,.9,\n2,-.4,1.5\n",
    "comments": "# a, b, c\nh,p53,PARP-1\n0,0.1,2.5\n# redone\n1,0.9,-\n2,-0.4,1.5\n",
    "empty rows and columns": ",hours,p53,,PARP-1,\n,0,0.1,,2.5,\n,,,,,\n,1,0.9,,,\n\n,2,-0.4,,1.5,\n",
    "double spaced": "p53,PARP-1\n\n0.1,2.5\n\n0.9,\n\n-0.4,1.5\n",
    "pandas' row numbers": ",p53,PARP-1\n0,0.1,2.5\n1,0.9,\n2,-0.4,1.5\n",
    "row numbers twice": ",Unnamed: 0,t,p53,PARP-1\n0,0,0,0.1,2.5\n1,1,5,0.9,\n2,2,10,-0.4,1.5\n",
    "R's row names": '"p53" "PARP-1"\n"1" 0.1 2.5\n"2" 0.9 NA\n"3" -0.4 1.5\n',
    "time last": "p53,PARP-1,time_h\n0.1,2.5,0\n0.9,,2\n-0.4,1.5,4\n",
    "time labels": "sample,p53,PARP-1\nt0,0.1,2.5\nt1,0.9,\nt2,-0.4,1.5\n",
    "durations": "time,p53,PARP-1\n30 min,0.1,2.5\n1 h,0.9,\n90 min,-0.4,1.5\n",
    "dates": "date,p53,PARP-1\n2024-01-31,0.1,2.5\n2024-02-01,0.9,\n2024-02-02,-0.4,1.5\n",
    "clock": "time,p53,PARP-1\n9:30,0.1,2.5\n10:00,0.9,\n10:30,-0.4,1.5\n",
    "units, remarks, totals": "t,p53,PARP-1,Notes\nh,a.u.,a.u.\n0,.1,2.5,ok\n1,.9\n2,-.4,1.5\nTotal,.6,4\n",
    "rows with totals": "gene,1,2,3,Mean\np53,0.1,0.9,-0.4,0.2\nPARP-1,2.5,,1.5,2\nSum,2.6,.9,1.1,2.2\n",
    "genes in rows": "gene,1,2,3\np53,0.1,0.9,-0.4\nPARP-1,2.5,,1.5\n",
    "rows under times": "Time;0 min;5 min;10 min\np53;0,1;0,9;-0,4\n\nPARP-1;2,5;;1,5\n",
    "rows, no corner": "T0\tT1\tT2\np53\t0.1\t0.9\t-0.4\nPARP-1\t2.5\tNA\t1.5\n",
    "rows, described": "Gene ID,about,a,b,c\np53,guardian,0.1,0.9,-0.4\nPARP-1,repair,2.5,,1.5\n",
    "rows, in exponents": "gene,0.0E+00,1.0E+01,2.0E+01\np53,.1,.9,-.4\nPARP-1,2.5,,1.5\n",
    "dashes for units": "p53,PARP-1\n-,nM\n.1,2.5\n.9,\n-.4,1.5\n",
    "rows, with a time row": ",s1,s2,s3\ntime,0,5,10\np53,.1,.9,-.4\nPARP-1,2.5,,1.5\n",
    "long": "gene,t,level\np53,2,-.4\nPARP-1,0,2.5\np53,0,.1\np53,1,.9\nPARP-1,2,1.5\nTotal,,4.6\n",
    "long, any heading": "hours,Target,Ct\n0,p53,.1\n0,PARP-1,2.5\n1,p53,.9\n2,p53,-.4\n2,PARP-1,1.5\n",
    "long, merged cells": "species,time,value\np53,0,.1\n,1,.9\n,2,-.4\nPARP-1,0,2.5\n,2,1.5\n",
    "replicates": "time,p53,PARP-1\n0,0,2\n0,.2,3\n1,.9,\n2,-.4,1.5\n2,-.4,\n",
    "named replicates": "t,tech_rep,p53,PARP-1\n0,1,0,2\n0,2,.2,3\n1,1,.9,\n2,1,-.4,1.5\n",
    "rows, replicates": "gene,0,0,1,2\np53,0,.2,.9,-.4\nPARP-1,2,3,,1.5\n",
    "long, replicates": "time,gene,x\n0,p53,0\n0,p53,.2\n1,p53,.9\n2,p53,-.4\n0,PARP-1,2.5\n2,PARP-1,1.5\n",
    "cells": "cell,PseudoTime,p53,PARP-1,type\nA_1,.7,-.4,1.5,B\nA_2,0,.1,2.5,T\n"
    "B_1,NA,1,1,T\nB_2,.2,.9,,B\n",
    "cells in columns": ",c1,c2,c3\np53,-.4,.1,.9\nPARP-1,1.5,2.5,\ndpt_pseudotime,.7,.1,.2\n",
}
TWO_RUNS = {
    "blank line": "p53,PARP-1\n.1,2.5\n.9,\n-.4,1.5\n\n.7,.2\n.3,.6\n",
    "blank line and time": "t,p53,PARP-1\n0,.1,2.5\n1,.9,\n2,-.4,1.5\n\n0,.7,.2\n1,.3,.6\n",
    "captions": "t,p53,PARP-1\nWT\n0,.1,2.5\n1,.9,\n2,-.4,1.5\nKO\nt,p53,PARP-1\n0,.7,.2\n1,.3,.6\n",
    "run column": "Run,p53,PARP-1\n1,.1,2.5\n1,.9,\n1,-.4,1.5\n2,.7,.2\n2,.3,.6\n",
    "run names in any case": "run,p53,PARP-1\nwt,.1,2.5\nWT,.9,\nwt,-.4,1.5\nko,.7,.2\nKO,.3,.6\n",
    "interleaved": "time,replicate,p53,PARP-1\n0,a,.1,2.5\n0,b,.7,.2\n1,a,.9,\n1,b,.3,.6\n2,a,-.4,1.5\n",
    "merged cells": "strain,rep,t,p53,PARP-1\nWT,1,0,.1,2.5\n,,1,.9,\n,,2,-.4,1.5\nKO,1,0,.7,.2\n,,1,.3,.6\n",
    "row numbers restart": ",p53,PARP-1\n0,.1,2.5\n1,.9,\n2,-.4,1.5\n0,.7,.2\n1,.3,.6\n",
    "rows, in blocks": "gene,0,1,2\np53,.1,.9,-.4\nPARP-1,2.5,,1.5\n\np53,.7,.3\nPARP-1,.2,.6\n",
    "rows, side by side": "gene,0,1,2,,0,1\np53,.1,.9,-.4,,.7,.3\nPARP-1,2.5,,1.5,,.2,.6\n",
    "rows, sample names": ",WT_0h,KO_0h,WT_2h,KO_2h,WT_4h\np53,.1,.7,.9,.3,-.4\nPARP-1,2.5,.2,,.6,1.5\n",
    "numbered samples": "gene,a1,a2,a3,b1,b2\np53,.1,.9,-.4,.7,.3\nPARP-1,2.5,,1.5,.2,.6\n",
    "sample names": "id,p53,PARP-1\nt0 r1,.1,2.5\nt1 r1,.9,\nt2 r1,-.4,1.5\nt0 r2,.7,.2\nt1 r2,.3,.6\n",
    "long": "rep,time,gene,value\n1,0,p53,.1\n1,0,PARP-1,2.5\n2,0,p53,.7\n2,0,PARP-1,.2\n1,1,p53,.9\n"
    "2,1,p53,.3\n2,1,PARP-1,.6\n1,2,p53,-.4\n1,2,PARP-1,1.5\n",
    "long, sample names": "sample,gene,value\nA_0h,p53,.1\nA_0h,PARP-1,2.5\nB_0h,p53,.7\nB_0h,PARP-1,.2\n"
    "A_1h,p53,.9\nB_1h,p53,.3\nB_1h,PARP-1,.6\nA_2h,p53,-.4\nA_2h,PARP-1,1.5\n",
    "two lineages": "PseudoTime1,PseudoTime2,p53,PARP-1\n,.5,.3,.6\n0,,.1,2.5\n.9,,-.4,1.5\n"
    ".4,,.9,\n,0,.7,.2\n",
    "rows, run row": "gene,0,1,2,0,1\nrun,1,1,1,2,2\np53,.1,.9,-.4,.7,.3\nPARP-1,2.5,,1.5,.2,.6\n",
}


def read(text, **options):
    return read_series(io.StringIO(text), **options)


def assert_runs(runs, expected):
    assert [list(run.columns) for run in runs] == [GENES] * len(expected)
    for run, levels in zip(runs, expected, strict=True):
        np.testing.assert_array_equal(run, levels)


@pytest.mark.parametrize("form", ONE_RUN)
def test_each_form_of_a_run_reads_alike(form):
    assert_runs(read(ONE_RUN[form]), [FIRST])


@pytest.mark.parametrize("form", TWO_RUNS)
def test_each_form_of_two_runs_reads_alike(form):
    assert_runs(read(TWO_RUNS[form]), [FIRST, SECOND])


def test_files_are_runs_and_match_by_name(tmp_path):
    (tmp_path / "a.csv").write_text(ONE_RUN["genes in rows"])
    (tmp_path / "b.csv").write_text("PARP-1,p53\n.2,.7\n.6,.3\n")
    (tmp_path / "c.csv").write_text("p53\n.2\n.6\n")
    assert_runs(read_series([tmp_path / "a.csv", tmp_path / "b.csv"]), [FIRST, SECOND])
    with pytest.raises(ValueError, match=r"c\.csv: the gene 'PARP-1' is in only one"):
        read_series(sorted(tmp_path.iterdir()))


def test_times_and_run_names_are_kept():
    runs = read(TWO_RUNS["merged cells"])
    assert [(run.attrs["run"], run.index.tolist()) for run in runs] == [("WT/1", [0, 1, 2]), ("KO/1", [0, 1])]


@pytest.mark.parametrize(
    "text",
    [
        "T,run,h,Timeless\n0.5,0.3,0.9,0.1\n0.2,0.8,0.4,0.2\n0.4,0.1,0.6,0.3\n",
        "T,treatment,h,TP53\n0,0,1,1\n1,1,0,1\n1,1,0,0\n",
        "id1,cell1,tim,NA\n3,0,1,1\n1,1,0,1\n2,1,0,0\n",
    ],
)
def test_genes_named_like_times_or_runs_stay_genes(text):
    assert [list(run.columns) for run in read(text)] == [text.split("\n")[0].split(",")]


@pytest.mark.parametrize(
    ("text", "message", "options", "genes"),
    [
        (",x,y\na,1,2\nb,3,4\n", "line 2: 'a' .* genes='rows' or 'columns'", {"genes": "rows"}, "ab"),
        (",0,1\n0,1,2\n1,3,4\n", "genes='rows' or 'columns'", {"genes": "columns"}, "01"),
        (
            "Stunde,a\n0,.3\n2,.1\n4,.5\n8,.2\n",
            "line 1: 'Stunde' .* counts up",
            {"time": None},
            ["Stunde", "a"],
        ),
        ("Stunde,a\n0,.3\n2,.1\n4,.5\n6,.2\n", "time=", {"time": "Stunde"}, "a"),
        (
            "t,dish,a\n0,1,.3\n1,1,.1\n0,2,.5\n1,2,0\n",
            "line 4: '0' in column 't' comes after '1'",
            {"run": "dish"},
            "a",
        ),
        ("a\tb\n1,234\t5\n2,500\t6\n", "line 2: '1,234' in column 'a' may have", {"decimal": "."}, "ab"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_way_to_settle_it(text, message, options, genes):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert list(read(text, **options)[0].columns) == list(genes)


@pytest.mark.parametrize("text", ['a,b\n"1,234.5",0.5\n', "a;b\n1.234,5;0,5\n", "a;b\n1 234,5;0,500\n"])
def test_grouped_thousands_are_read(text):
    assert read(text, time=None)[0].to_numpy().tolist() == [[1234.5, 0.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nt,a,b\n0,1,2\n1,n/a?,3\n", r"line 5: 'n/a\?' in column 'a' is not a number. Leave"),
        ("gene,0,1,2\na,1,2,3\nb,3,x,4\n", "line 3: 'x' in column 3, for 'b', is not a number"),
        ("t,a\n0,1\n1,inf\n", "line 3: 'inf'"),
        ("t;a\n0;0,5\n1;0.25\n2;0,75\n", "line 3: '0.25'"),
        ("time,dish,a\n0,1,.1\n0,2,.2\n1,1,.4\n1,2,.3\n", "line 1: 'dish' .* tells rows of one time apart"),
        ("gene,time,value,sd\na,0,1,.1\na,1,2,.1\n", "long table.* time, value, sd.* ignore="),
        ("gene,time,value\np53,0,1\nP53,1,2\np53,2,1\n", "line 3: 'P53' .* also spelled 'p53'"),
        ("a_t_1,a_t_2\n0,1\n1,0\n", "none is the present"),
        ("t,2-Sep\n0,1\n1,0\n", "'2-Sep' .* is a date"),
        ("time,a\n0,1\n2,2\n1,2\n", "line 4: '1' .* Sort the run"),
        ("gene,0,2,1\na,1,2,3\nb,1,2,3\n", "line 1: '1' in column 4 comes after '2'"),
        ("gene,WT_0h,WT_12h,WT_2h\na,1,2,3\nb,1,2,3\n", "line 1: '2h' in column 4.* comes after '12h'"),
        ("gene,S1,S10,S2\na,1,2,3\nb,1,2,3\n", "line 1: 'S2' in column 4 comes after 'S10'"),
        ("sample,t,gene,x\nw0,0,a,1\nk0,0,a,2\nw1,1,a,3\nw1,1,b,3\n", "'sample' .* several are of one time"),
        ("time,a\n0,1\n,2\n", "line 3: '' in column 'time' is not a time"),
        ("t,a,a\n0,1,2\n", "line 1: 'a' in column 3 is the name of two genes"),
        ("t,a,,b\n0,1,2,3\n", "line 2: '2' in column 3 belongs to no gene"),
        ("t,a\n0,1\n1,0,5\n2,1\n", "line 3: '5' is in column 3, but the header"),
        ("0.5,0.2\n0.1,0.3\n", "line 1: '0.5' .* header"),
        ("G1\tG2\t1\nG2\tG1\t0\nG1\tG3\t0\n", "list of edges"),
        ("sample,a\n1,.5\n2,.1\n1,.3\n2,.2\n", "line 4: '1' in column 'sample' returns"),
        ("sample,s1,s2\np53,1,2\nMdm2,3,4\n", "genes='rows' or 'columns'"),
        ("t,a\n0,1,5\n1,2,5\n", "line 2: '5' is in column 3"),
        ('t,a,notes\n0,1,\n1,2,"odd\n2,3,\n', "line 3: a quotation mark is left open"),
        ("time\n0\n1\n", "found 0 genes"),
        ("a,b\n", "found no numbers"),
        ("", "found no numbers"),
        pytest.param(
            "gene,0,1\n" + "".join(f"g{i},1,2\n" for i in range(10_001)), "10,001 genes", id="genome"
        ),
    ],
)
def test_a_bad_file_is_refused_by_place_cell_and_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_another_encoding_is_named_not_guessed(tmp_path):
    (tmp_path / "a.csv").write_bytes("t,µ\n0,1\n".encode("cp1252"))
    with pytest.raises(ValueError, match=r"a\.csv, line 1: the byte 0xb5 .*encoding="):
        read_series(tmp_path / "a.csv")
    assert list(read_series(tmp_path / "a.csv", encoding="cp1252")[0].columns) == ["µ"]


def table(kind, n_rows=24):
    """Three genes in three runs, as bits, counts or levels."""
    rng = np.random.default_rng(0)
    draws = {"bits": rng.integers(2, size=(n_rows, 3)), "counts": rng.poisson(30, (n_rows, 3))}
    return pd.DataFrame(draws.get(kind, rng.random((n_rows, 3)).round(3)), columns=["a", "b", "c"])


@pytest.mark.parametrize("kind", ["bits", "counts", "levels"])
@pytest.mark.parametrize("name", ["run", "Exp", "Id", "rep", "Min", "Total", "Mean", "T", "NO", "age"])
def test_a_gene_with_the_name_of_a_role_stays_in_every_layout(kind, name):
    genes = table(kind).rename(columns={"a": name})
    times = pd.DataFrame({"experiment": np.arange(24) // 8, "time": np.arange(24) % 8})
    texts = [
        genes.to_csv(index=False),
        genes.join(times).to_csv(index=False),
        times.join(genes).to_csv(index=False),
        genes.T.to_csv(index_label="gene"),
        times.join(genes).melt(list(times), var_name="gene")[["gene", *times, "value"]].to_csv(index=False),
    ]
    for text in texts:
        pd.testing.assert_frame_equal(pd.concat(read(text), ignore_index=True), genes, check_dtype=False)


@pytest.mark.parametrize("kind", ["bits", "counts", "levels"])
@pytest.mark.parametrize("n_runs", [1, 2, 3])
def test_short_names_take_the_roles_that_their_values_bear_out(kind, n_runs):
    genes, length = table(kind), 24 // n_runs
    frame = genes.assign(Id=range(24), run=1 + np.arange(24) // length, Min=np.arange(24) % length * 2.5)
    text = frame.assign(Total=genes.sum(axis=1), Mean=genes.mean(axis=1).round(2)).to_csv(index=False)
    runs = read(
        text, **({"run": "run", "ignore": "Id"} if (kind, n_runs) in [("bits", 1), ("counts", 1)] else {})
    )
    assert [(list(run.columns), run.index[1]) for run in runs] == [(["a", "b", "c"], 2.5)] * n_runs
    assert {"'Min' as times", "'run' as runs", "'Total', 'Mean' as unused totals"} < set(
        runs[0].attrs["notes"]
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("run,a\n0,1\n0,0\n0,1\n1,1\n1,0\n", "run"),
        ("Min,a\n.12,.5\n.35,.1\n.81,.7\n", "Min"),
        ("h,a\n0,.5\n4,.1\n2,.7\n6,.3\n", "h"),
        ("time,rep,a\n0,1,.5\n1,0,.1\n2,1,.7\n", "rep"),
    ],
)
def test_a_column_that_could_be_either_is_refused_until_it_is_named(text, name):
    with pytest.raises(ValueError, match=f"line 1: '{name}' .* could be a gene or hold the .* keep="):
        read(text)
    assert list(read(text, keep=name)[0].columns) == [name, "a"]
    assert list(read(text, ignore=[name])[0].columns) == ["a"]


def test_a_total_of_more_than_the_genes_is_refused_and_a_kept_name_is_noted():
    text = "t,a,b,Total\n0,1,2,950\n1,4,1,870\n2,3,5,910\n"
    with pytest.raises(ValueError, match=r"'Total' .* could be a gene or hold the unused totals"):
        read(text)
    assert "'Total' as genes" in read(text, keep="Total")[0].attrs["notes"]


def test_a_heading_that_is_no_time_is_not_taken_for_a_sample():
    text = "gene,Length,0h,2h,8h\na,1500,1,2,3\nb,900,6,5,4\n"
    with pytest.raises(ValueError, match=r"line 1: 'Length' in column 2 is not a time.*--ignore"):
        read(text)
    assert read(text, ignore="Length")[0]["b"].to_dict() == {0: 6, 2: 5, 8: 4}
    assert read(text, time=None)[0]["b"].tolist() == [900, 6, 5, 4]


@pytest.mark.parametrize("header", ["WT_0h,WT_2h,WT_8h", "X0h,X2h,X8h", "CT0,CT2,CT8"])
def test_the_times_in_the_labels_of_one_run_are_kept(header):
    (run,) = read(f"gene,{header}\na,1,2,3\nb,6,5,4\n")
    assert run["b"].to_dict() == {0: 6, 2: 5, 8: 4}
    assert "run" not in run.attrs


@pytest.mark.parametrize(
    ("header", "names"),
    [("WT_0h_a,WT_0h_b,WT_2h_a,WT_2h_b", ["WT_a", "WT_b"]), ("0h_1,0h_2,2h_1,2h_2", ["1", "2"])],
)
def test_a_run_is_named_by_its_labels_without_their_times(header, names):
    assert [run.attrs["run"] for run in read(f"gene,{header}\na,1,2,3,4\nb,6,5,4,3\n")] == names


@pytest.mark.parametrize("is_long", [False, True])
def test_a_name_for_each_sample_makes_no_runs(is_long):
    genes = table("levels")
    about = pd.DataFrame({"sample": [f"S{i}" for i in range(24)], "strain": np.repeat(list("xyz"), 8)})
    about["hour"] = np.arange(24) % 8
    frame = about.join(genes).melt(list(about), var_name="gene") if is_long else about.join(genes)
    runs = read(frame.to_csv(index=False))
    assert [run.attrs["run"] for run in runs] == list("xyz")
    pd.testing.assert_frame_equal(pd.concat(runs, ignore_index=True), genes)


def test_merged_cells_name_runs_of_two_points():
    assert [run.attrs["run"] for run in read("run,t,a\nx,0,.1\n,1,.2\ny,0,.3\n,1,.4\n")] == ["x", "y"]


def test_steady_states_may_have_their_genes_in_rows():
    turned, plain = "gene,WT,b\na,1,2\nb,3,0\n", "knockout,a,b\n,1,3\nb,2,0\n"
    pd.testing.assert_frame_equal(*(read_steady_states(io.StringIO(text)) for text in (turned, plain)))


def test_many_cells_are_pooled_along_their_pseudotime():
    order = np.random.default_rng(0).permutation(120)
    (run,) = read(pd.DataFrame({"a": 2.0 * order, "pseudotime": order}).to_csv(index_label="cell"))
    assert run.index.tolist() == (run["a"] / 2).tolist() == [4 * window + 1.5 for window in range(30)]
    assert "the means of 30 windows" in run.attrs["notes"][-1]


def test_replicates_of_bits_go_by_their_majority():
    (run,) = read("time,a,b\n0,1,1\n0,1,0\n0,0,\n1,0,0\n1,0,0\n")
    np.testing.assert_array_equal(run, [[1, np.nan], [0, 0]])
    assert "replicates at one time as their average" in run.attrs["notes"]


@pytest.mark.parametrize(
    "header", ["a_t_1,b_t_1,a_t,b_t", "a[-1],b[-1],a,b", "a(t),b(t),a(t+1),b(t+1)", "a,b,a_next,b_next"]
)
def test_rows_of_transitions_are_read_as_such(header):
    X, y = make_transitions(read(f"{header}\n0,0,1,0\n0,1,1,1\n1,1,0,1\n"))
    assert X.to_dict("list") == {"a[-1]": [0, 0, 1], "b[-1]": [0, 1, 1]}
    assert y.to_dict("list") == {"a": [1, 1, 0], "b": [0, 1, 1]}


def test_transitions_may_have_delays_and_inputs():
    (run,) = read("a_t_2,a_t_1,uv_t_1,a_t\n1,0,1,1\n")
    np.testing.assert_array_equal(run, [[1, np.nan], [0, 1], [1, np.nan]])


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("a,b,c\n0,.5,.2\n.3,0,.9\n.1,.8,0\n", "each gene is 0 in a row of its own"),
        ("a,b,c\n.4,.6,.2\n0,.5,.2\n.3,0,.9\n.1,.8,0\n", "each gene is 0 in a row of its own"),
        ("a,b,c,d,e\n" + ".4,.6,.2,.1,.3\n" * 5, "one row for each gene"),
        ("a,b\n.4,.6\n", "a single row"),
        ("a,knockout,b\n.4,,.6\n0,a,.2\n", "a column 'knockout'"),
        ("gene,WT,a_KO,Δb\na,.4,0,.2\nb,.6,.1,0\n", "the labels name strains"),
    ],
)
def test_steady_states_are_not_taken_for_a_time_course(text, sign):
    with pytest.raises(ValueError, match=f"{sign}.*--steady-states"):
        read(text)


@pytest.mark.parametrize(
    ("text", "knockouts"),
    [
        ("a,b\n0,.5\n.3,0\n", ["a", "b"]),
        ("a;Knock-out;b\n0;a;0,5\n0,3;WT;0\n", ["a", ""]),
        (",a,b\na+b,0,.5\nwild type,.3,0\n", ["a+b", ""]),
        ("Steady\n\nknockout,a,b\n,0,.5\n,.3,0\n", ["", ""]),
    ],
)
def test_steady_states_are_read_with_their_knock_outs(text, knockouts):
    assert read_steady_states(io.StringIO(text)).to_dict("list") == {
        "knockout": knockouts,
        "a": [0, 0.3],
        "b": [0.5, 0],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,a\n0,1\n1,2\n", "this is a series"),
        ("a,b\n1,2\n3,4\n5,6\n", "3 rows for 2 genes. Add a column 'knockout'"),
        ("a,b\n.9,.1\n.1,.9\n", "often high in row i"),
        ("strain,a\nwt,.9\na,.1\n", "Call it 'knockout'"),
    ],
)
def test_unclear_steady_states_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        read_steady_states(io.StringIO(text))


def write_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.active.append(["Measured in May", 2024])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_each_sheet_of_a_workbook_is_a_run(tmp_path):
    sheets = {
        "WT": [["Heat shock"], [], ["Time", *GENES], [0, 0.1, 2.5], [1, "0.9", None], [2, -0.4, 1.5]],
        "KO": [["gene", 0, 1], ["PARP-1", 0.2, 0.6], ["p53", 0.7, 0.3]],
    }
    path = write_workbook(tmp_path / "a.XLSX", sheets)
    assert_runs(read_series(path), [FIRST, SECOND])
    assert [run.attrs["run"] for run in read_series(path)] == ["WT", "KO"]
    assert_runs(read_series(path, sheets="WT"), [FIRST])


def test_a_bad_workbook_is_refused_by_sheet_and_cause(tmp_path):
    path, good = tmp_path / "a.xlsx", [["time", "a"], [0, 1], [1, 2]]
    with pytest.raises(ValueError, match=r"a\.xlsx, sheet 'B', line 4: 'x' in column 'a' is not a number"):
        read_series(write_workbook(path, {"A": good, "B": [*good, [2, "x"]]}))
    with pytest.raises(ValueError, match="no sheet 'C'"):
        read_series(path, sheets=["C"])
    with pytest.raises(ValueError, match="is a date, as spreadsheets make of SEPT2"):
        read_series(write_workbook(path, {"A": [["time", datetime(2024, 9, 2)], *good[1:]]}))
    book = openpyxl.load_workbook(path)
    book["A"]["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="spans A1:XFD1000000"):
        read_series(path)
    path.write_text("time,a\n0,1\n")
    with pytest.raises(ValueError, match="no intact workbook"):
        read_series(path)


CELLS = [
    *[
        "0",
        "1",
        "2",
        "0.5",
        "1,5",
        "-3",
        "1e999",
        "",
        "",
        "NA",
        "x",
        "a",
        "b",
        '"',
        "#",
        "²",
        "9:30",
        "WT_2h",
    ],
    *["KO_2h", "t0", "10 min", "2024-01-31", "time", "T", "Min", "run", "Id", "NO", "gene", "Total", "Mean"],
    *["knockout", "pseudotime", "a_t", "a_t_1", "Notes", "sample"],
]


@st.composite
def tables(draw):
    width = draw(st.integers(1, 5))
    rows = [st.lists(st.sampled_from(cells), min_size=width, max_size=width) for cells in (CELLS, CELLS[:4])]
    lines = [draw(rows[0]), *draw(st.lists(rows[0] | rows[1] | rows[1] | st.just([]), max_size=6))]
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, lines))


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(tables() | st.text(), st.sampled_from(["auto", "rows", "columns", "steady"]))
def test_any_text_gives_a_table_or_an_error_of_ours(text, how):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*has one time point")
        try:
            runs = (
                [read_steady_states(io.StringIO(text)).iloc[:, 1:]]
                if how == "steady"
                else read(text, genes=how)
            )
        except ValueError as error:
            cause = error
            while cause.__context__ and "<text>" in str(cause):
                cause = cause.__context__
            assert traceback.extract_tb(cause.__traceback__)[-1].line.startswith("raise ")
            assert "sklearn_nmfdnn" in traceback.extract_tb(cause.__traceback__)[-1].filename
        else:
            assert all(run.size and not np.isinf(run.to_numpy(float)).any() for run in runs)


def test_a_misspelled_column_to_ignore_is_pointed_out():
    with pytest.warns(UserWarning, match="No series has a column 'od'"):
        read("t,a,OD\n0,1,.1\n1,0,.2\n", ignore=["od"])


def test_a_run_of_one_point_is_pointed_out():
    with pytest.warns(UserWarning, match="the run 'tw' has one time point"):
        read("run,t,a\nwt,0,1\nwt,1,1\ntw,2,0\n")


def test_a_gene_of_one_point_is_pointed_out():
    with pytest.warns(UserWarning, match="The gene 'p35' has one time point"):
        read("gene,t,level\np53,0,1\np35,1,2\np53,2,3\np53,3,1\np53,4,1\n")


def test_measured_series_match_pandas(shared_data):
    folder = shared_data / "series"
    for file in folder.glob("*.csv"):
        (run,) = read_series(file)
        assert run.to_dict("list") == pd.read_csv(file, index_col=0).rename(str.strip).T.to_dict("list")
    for file in folder.glob("*timeseries.tsv"):
        runs = read_series(file)
        assert {len(run) for run in runs} == {21}
        np.testing.assert_allclose(np.vstack(runs), pd.read_csv(file, sep="\t", index_col=0))


def test_dream4s_steady_states_are_read_only_as_such(shared_data):
    for number in range(1, 6):
        files = [
            shared_data / f"series/dream4_insilico_size10_{number}_{kind}.tsv"
            for kind in ("wildtype", "knockouts")
        ]
        assert read_steady_states(files)["knockout"].tolist() == ["", *(f"G{i}" for i in range(1, 11))]
        for file in files:
            with pytest.raises(ValueError, match="look like steady states"):
                read_series(file)
