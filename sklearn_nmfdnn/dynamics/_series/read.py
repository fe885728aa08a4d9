"""A CSV or TSV file to runs."""

import warnings
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from .cells import decimal_mark
from .orientation import genes_are_in_rows, transposed_blocks
from .roles import find_roles, with_labels_split
from .runs import to_runs
from .sheet import Sheet
from .table import read_sheet

Source = str | PathLike[str] | IO[str]

# Steps that differ by less than this share are even ones whose times were rounded.
_STEP_TOLERANCE = 0.05


def read_series(
    path: Source | Sequence[Source],
    *,
    genes: str = "auto",
    time: str | None = "auto",
    run: str | None = "auto",
    decimal: str = "auto",
    encoding: str = "utf-8",
) -> list[pd.DataFrame]:
    """Read time series from CSV or TSV files, as spreadsheets, R and pandas save them.

    Parameters
    ----------
    path : path, open text file, or a list of them
        Files with the same genes. Runs are separate files, blocks between blank lines, or the
        values of a run column.
    genes : {"auto", "rows", "columns"}, default="auto"
        Where the genes are. ``"auto"`` refuses a file that does not tell.
    time, run : str or None, default="auto"
        The name of the column (or row) of times and of runs, or ``None`` if there is none.
        ``"auto"`` knows the usual names, such as ``Time (min)`` and ``replicate``.
    decimal : {"auto", ".", ","}, default="auto"
        The decimal mark. ``"auto"`` refuses a file whose numbers could be read both ways.
    encoding : str, default="utf-8"

    Returns
    -------
    list of DataFrame
        One a run, with a column for each gene and NaN in missing cells. The index holds the times,
        if there are any. ``attrs["file"]`` and ``attrs["run"]`` hold the names of the file and of
        the run, where those have one.

    Raises
    ------
    ValueError
        With the file, the line, the cell and the cause.

    Warns
    -----
    UserWarning
        If the time steps are uneven: a rule takes every step as equally long. Also if one of
        several runs has a single time point, as a misspelled run name would.

    Examples
    --------
    >>> from io import StringIO
    >>> from sklearn_nmfdnn.dynamics import read_series
    >>> (run,) = read_series(StringIO("Time;p53;PARP-1\\n0;0,1;2,5\\n10;0,9;\\n"))
    >>> run.to_dict("list")
    {'p53': [0.1, 0.9], 'PARP-1': [2.5, nan]}
    """
    if genes not in ("auto", "rows", "columns"):
        raise ValueError(f"genes must be 'auto', 'rows' or 'columns', not {genes!r}.")
    if decimal not in ("auto", ".", ","):
        raise ValueError(f"decimal must be 'auto', '.' or ',', not {decimal!r}.")
    sources: Any = [path] if isinstance(path, str | PathLike) or hasattr(path, "read") else path
    runs: list[pd.DataFrame] = []
    for source in sources:
        name = str(source if isinstance(source, str | PathLike) else getattr(source, "name", "<text>"))
        try:
            for frame in _read_text(_text_of(source, encoding), genes, time, run, decimal):
                frame.attrs["file"] = name
                runs.append(_align(frame, runs[0]) if runs else frame)
        except ValueError as error:
            raise ValueError(f"{name}{', ' if str(error).startswith('line') else ': '}{error}") from None
    if not runs:
        raise ValueError("read_series got no file.")
    _point_out_uneven_steps(runs)
    if len(runs) > 1 and (lone := next((run for run in runs if len(run) == 1), None)) is not None:
        label = f"the run {lone.attrs['run']!r}" if "run" in lone.attrs else "a run"
        warnings.warn(
            f"{lone.attrs['file']}: {label} has one time point, and so no transition.", stacklevel=2
        )
    return runs


def _text_of(source: Source, encoding: str) -> str:
    try:
        text = (
            Path(source).expanduser().read_text(encoding)
            if isinstance(source, str | PathLike)
            else source.read()
        )
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ValueError(
            f"line {line}: the byte {error.object[error.start]:#x} is not {encoding} text. Save the sheet as "
            "'CSV UTF-8', or name its encoding with encoding= (--encoding)."
        ) from None
    return text.removeprefix("\ufeff")


def _read_text(
    text: str, genes: str, time: str | None, run: str | None, decimal: str
) -> Iterator[pd.DataFrame]:
    sheet, separator = read_sheet(text)
    if decimal == "auto":
        has_commas = ('"' if separator == "," else ",") in text
        decimal = _decimal_of(sheet, separator) if has_commas else "."
    in_rows = genes == "rows"
    if genes == "auto" and not {time, run} & set(sheet.header[1:]) and run not in sheet.header:
        in_rows = genes_are_in_rows(sheet)
    for part in transposed_blocks(sheet) if in_rows else [sheet]:
        part = part.without_units()
        if time == run == "auto":
            part = with_labels_split(part)
        yield from to_runs(part, find_roles(part, time, run, decimal), decimal)


def _decimal_of(sheet: Sheet, separator: str) -> str:
    cells = sheet.cells.ravel().tolist()
    try:
        return decimal_mark(cells, separator)
    except ValueError as error:
        row, column = divmod(cells.index(error.args[0]), sheet.cells.shape[1])
        problem = "may have a decimal comma or a thousands comma. Pass decimal=',' or '.' (--decimal)."
        raise sheet.error(row, column, problem) from None


def _align(frame: pd.DataFrame, first: pd.DataFrame) -> pd.DataFrame:
    if frame.columns.equals(first.columns):
        return frame
    if len(odd := frame.columns.symmetric_difference(first.columns)):
        raise ValueError(
            f"the gene {odd[0]!r} is in only one of this run and the first of {first.attrs['file']}. "
            "All runs need the same genes; leave a gene's cells empty where it was not measured."
        )
    return frame[first.columns]


def _point_out_uneven_steps(runs: list[pd.DataFrame]) -> None:
    timed = [(np.diff(run.index), run) for run in runs if run.index.name == "time" and len(run) > 1]
    if not timed:
        return
    usual = np.median(np.concatenate([steps for steps, _ in timed]))
    for steps, run in timed:
        if len(odd := np.flatnonzero(np.abs(steps - usual) > _STEP_TOLERANCE * usual)):
            warnings.warn(
                f"{run.attrs['file']}: the time steps are uneven: {steps[odd[0]]:g} after time "
                f"{run.index[odd[0]]:g}, against a median of {usual:g}. "
                "Rules take every step as equally long.",
                stacklevel=3,
            )
            return
