"""Files to runs."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import as_list
from .files import Source, open_sheets
from .orientation import genes_are_in_rows, transposed_blocks
from .roles import Given, find_roles, with_labels_split
from .runs import to_runs
from .sheet import Sheet


def read_series(
    path: Source | Sequence[Source],
    *,
    genes: str = "auto",
    time: str | None = "auto",
    run: str | None = "auto",
    keep: Sequence[str] = (),
    ignore: Sequence[str] = (),
    sheets: Sequence[str] = (),
    decimal: str = "auto",
    encoding: str = "utf-8",
) -> list[pd.DataFrame]:
    """Read time series from CSV, TSV or .xlsx files, as spreadsheets, R and pandas save them.

    A table may have a row for each time point, gene, value, transition or cell. Replicates at one time
    are averaged. Cells are put in the order of their pseudotime, and 90 or more are pooled into 30 windows.

    Parameters
    ----------
    path : path, open text file, or a list of them
        Files with the same genes. Runs are separate files, sheets, blocks between blank lines, or the
        values of a run column. Workbooks need the ``excel`` extra.
    genes : {"auto", "rows", "columns"}, default="auto"
        Where the genes are. ``"auto"`` refuses a file that does not tell.
    time, run : str or None, default="auto"
        The name of the column (or row) of times and of runs, or ``None`` if there is none.
        ``"auto"`` knows the usual names, such as ``Time (min)`` and ``replicate``, and refuses a
        column that could as well be a gene.
    keep, ignore : list of str, default=()
        Columns that are genes whatever their name, and columns to leave out.
    sheets : list of str, default=()
        The sheets to read from a workbook. By default, all that hold a table of numbers.
    decimal : {"auto", ".", ","}, default="auto"
        The decimal mark. ``"auto"`` refuses a file whose numbers could be read both ways.
    encoding : str, default="utf-8"

    Returns
    -------
    list of DataFrame
        One a run, with a column for each gene and NaN in missing cells. An index named ``time`` holds
        the times, if there are any. ``attrs["file"]`` and ``attrs["run"]`` hold the names of the file
        and of the run, where it has one. ``attrs["notes"]`` says how the table was read, with the
        role of each column that is no gene.

    Raises
    ------
    ValueError
        With the file, the line, the cell and the cause. Tables of steady states are refused too.

    Warns
    -----
    UserWarning
        If a gene or one of several runs has a single time point, as a misspelled name would. Also if a
        name in ``keep`` or ``ignore`` is in no table.

    Examples
    --------
    >>> from io import StringIO
    >>> from sklearn_nmfdnn.dynamics import read_series
    >>> (run,) = read_series(StringIO("Time;p53;PARP-1\\n0;0,1;2,5\\n10;0,9;\\n"))
    >>> run.to_dict("list")
    {'p53': [0.1, 0.9], 'PARP-1': [2.5, nan]}
    >>> run.attrs["notes"]
    ("'Time' as times",)
    """
    if genes not in ("auto", "rows", "columns"):
        raise ValueError(f"genes must be 'auto', 'rows' or 'columns', not {genes!r}.")
    given = Given(time, run, as_list(keep), as_list(ignore))
    runs: list[pd.DataFrame] = []
    unseen = {*given.keep, *given.ignore}
    for origin, sheet in open_sheets(path, decimal, encoding, as_list(sheets)):
        unseen.difference_update(sheet.header, sheet.column(0) if unseen else ())
        with origin.in_errors():
            for frame in _read_sheet(sheet, genes, given):
                frame.attrs["file"] = origin.file
                if origin.sheet:
                    frame.attrs["run"] = "/".join(filter(None, [origin.sheet, frame.attrs.get("run")]))
                runs.append(same_genes(frame, runs[0]) if runs else frame)
    if unseen:
        warnings.warn(f"No series has a column {min(unseen)!r} to keep or ignore.", stacklevel=2)
    _warn_of_lone_values(runs)
    return runs


def _warn_of_lone_values(runs: list[pd.DataFrame]) -> None:
    """Point out what a name that is misspelled in one row leaves: a run of one point, or a gene of one."""
    if len(runs) > 1 and (lone := next((run for run in runs if len(run) == 1), None)) is not None:
        label = f"the run {lone.attrs['run']!r}" if "run" in lone.attrs else "a run"
        warnings.warn(
            f"{lone.attrs['file']}: {label} has one time point, and so no transition.", stacklevel=3
        )
    n_levels = np.isfinite(np.vstack([run.to_numpy() for run in runs])).sum(axis=0)
    if n_levels.max() > 3 and len(genes := runs[0].columns[n_levels == 1]):
        warnings.warn(f"The gene {genes[0]!r} has one time point. Is its name misspelled?", stacklevel=3)


def _read_sheet(sheet: Sheet, genes: str, given: Given) -> Iterator[pd.DataFrame]:
    in_rows = genes == "rows"
    if genes == "auto" and given.time not in sheet.header[1:] and given.run not in sheet.header:
        in_rows = genes_are_in_rows(sheet)
    for part in transposed_blocks(sheet) if in_rows else [sheet]:
        if in_rows and given.ignore:
            part = part.select(1 + np.flatnonzero(~np.isin(part.column(0), given.ignore)))
        part = part.without_units().without_totals()
        if given.time == given.run == "auto":
            part = with_labels_split(part)
        yield from to_runs(part, find_roles(part, given), given)


def same_genes(frame: pd.DataFrame, first: Any) -> pd.DataFrame:
    """Return a table with its genes in the order of the first, or refuse other genes."""
    if frame.columns.equals(first.columns):
        return frame
    if len(odd := frame.columns.symmetric_difference(first.columns)):
        raise ValueError(
            f"the gene {odd[0]!r} is in only one of this table and the first of {first.attrs['file']}. "
            "All need the same genes; leave a gene's cells empty where it was not measured."
        )
    return frame[first.columns]
