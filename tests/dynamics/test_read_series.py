import io

import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn.dynamics import read_series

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
    assert read(text)[0].to_numpy().tolist() == [[1234.5, 0.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nt,a,b\n0,1,2\n1,n/a?,3\n", r"line 5: 'n/a\?' in column 'a' is not a number. Leave"),
        ("gene,0,1,2\na,1,2,3\nb,3,x,4\n", "line 3: 'x' in column 3, for 'b', is not a number"),
        ("t,a\n0,1\n1,inf\n", "line 3: 'inf'"),
        ("t;a\n0;0,5\n1;0.25\n2;0,75\n", "line 3: '0.25'"),
        ("time,a\n0,1\n0,2\n", "line 3: '0' in column 'time' repeats .* Average"),
        ("time,a\n0,1\n2,2\n1,2\n", "line 4: '1' .* Sort the run"),
        ("gene,0,2,1\na,1,2,3\nb,1,2,3\n", "line 1: '1' in column 4 comes after '2'"),
        ("time,a\n0,1\n,2\n", "line 3: '' in column 'time' is not a time"),
        ("t,a,a\n0,1,2\n", "line 1: 'a' in column 3 is the name of two genes"),
        ("t,a,,b\n0,1,2,3\n", "line 2: '2' in column 3 belongs to no gene"),
        ("t,a\n0,1\n1,0,5\n2,1\n", "line 3: '5' is in column 3, but the header"),
        ("0.5,0.2\n0.1,0.3\n", "line 1: '0.5' .* header"),
        ("gene,time,value\na,0,1\na,1,2\n", "long table"),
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


def test_uneven_steps_are_pointed_out_and_rounded_ones_are_not():
    read("t,a\n0,1\n0.33,1\n0.67,1\n1,0\n")
    with pytest.warns(UserWarning, match="uneven: 40 after time 20, against a median of 10"):
        read("t,a\n0,1\n10,1\n20,1\n60,0\n")


def test_a_run_of_one_point_is_pointed_out():
    with pytest.warns(UserWarning, match="the run 'tw' has one time point"):
        read("run,t,a\nwt,0,1\nwt,1,1\ntw,2,0\n")


def test_measured_series_match_pandas(shared_data):
    folder = shared_data / "series"
    for file in folder.glob("*.csv"):
        (run,) = read_series(file)
        assert run.to_dict("list") == pd.read_csv(file, index_col=0).rename(str.strip).T.to_dict("list")
    for file in folder.glob("*timeseries.tsv"):
        runs = read_series(file)
        assert {len(run) for run in runs} == {21}
        np.testing.assert_allclose(np.vstack(runs), pd.read_csv(file, sep="\t", index_col=0))
