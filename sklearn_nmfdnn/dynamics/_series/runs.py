"""Cut a sheet that has a row for each time point into runs."""

import unicodedata
from itertools import pairwise

import numpy as np
import pandas as pd

from .._limits import MAX_VARIABLES
from .cells import is_number, is_text, read_numbers, read_times
from .roles import Roles
from .sheet import Sheet


def to_runs(sheet: Sheet, roles: Roles, decimal: str) -> list[pd.DataFrame]:
    """Return a frame for each run, indexed by time if the sheet has one, and named in ``attrs`` if it is."""
    names, levels = _gene_names(sheet, roles.genes), _levels(sheet, roles.genes, decimal)
    times = None if roles.time is None else _times(sheet, roles.time, decimal)
    restarts = None if times is not None or roles.runs else _restarts(sheet, roles.counter, decimal)
    frames = []
    for name, rows in _rows_by_run(sheet, roles).items():
        breaks = sheet.follows_break[1:][rows[1:]]
        if times is not None and roles.time is not None:
            # An empty row is only spacing, unless the time starts again after it.
            goes_back = np.diff(times[rows]) <= 0
            if len(wrong := np.flatnonzero(goes_back & ~breaks)):
                raise _out_of_order(sheet, roles.time, rows[wrong[0]], rows[wrong[0] + 1], times)
            breaks = goes_back
        elif roles.runs or breaks.all():
            breaks = np.zeros_like(breaks)
        if restarts is not None:
            breaks = breaks | restarts
        for start, stop in pairwise([0, *(np.flatnonzero(breaks) + 1), len(rows)]):
            part = rows[start:stop]
            index = None if times is None else pd.Index(times[part], name="time")
            frames.append(pd.DataFrame(levels[part], index, names, copy=False))
            if name:
                frames[-1].attrs["run"] = name
    return frames


def _gene_names(sheet: Sheet, genes: list[int]) -> pd.Index:
    if not 1 <= len(genes) <= MAX_VARIABLES:
        advice = "Keep the genes of interest." if genes else f"The header is {sheet.header[:5]}."
        raise ValueError(f"found {len(genes):,} genes, and the limits are 1 and {MAX_VARIABLES:,}. {advice}")
    names: dict[str, int] = {}
    for index in genes:
        name = sheet.cells[0, index]
        if not name:
            raise sheet.error(1, index, "belongs to no gene. Give it a name, or delete it.")
        if is_number(name) and not name.isdecimal():
            raise sheet.error(0, index, "is a level where a gene's name should be. Add the names.")
        if names.setdefault(name, index) != index:
            raise sheet.error(0, index, "is the name of two genes. Rename one, or average them.")
    return pd.Index(list(names))


def _levels(sheet: Sheet, genes: list[int], decimal: str) -> np.ndarray:
    levels = read_numbers(sheet.cells[1:].take(genes, axis=1), decimal)
    if len(bad := np.argwhere(np.isinf(levels))):
        row, column = bad[0][0] + 1, genes[bad[0][1]]
        advice = "Leave the cell empty if it is missing."
        if is_text(sheet.column(column)):
            advice = "Name it with run= or time= (--run, --time) if it holds runs or times, or delete it."
        raise sheet.error(row, column, f"is not a number. {advice}")
    return levels


def _times(sheet: Sheet, column: int, decimal: str) -> np.ndarray:
    times = read_times(sheet.column(column), decimal)
    if len(bad := np.flatnonzero(np.isnan(times))):
        raise sheet.error(
            bad[0] + 1, column, "is not a time. Write a number, '10 min' or a date as 2024-01-31."
        )
    return times


def _restarts(sheet: Sheet, counter: int | None, decimal: str) -> np.ndarray | None:
    """Mark the rows, from the second on, where the row numbers start again."""
    if counter is None or np.isnan(numbers := read_times(sheet.column(counter), decimal)).any():
        return None
    restarts = np.diff(numbers) <= 0
    is_first = (numbers[1:] == numbers[0]) & (numbers[:-1] != numbers[0])
    if len(wrong := np.flatnonzero(restarts & ~is_first & ~sheet.follows_break[2:])):
        raise _out_of_order(sheet, counter, wrong[0], wrong[0] + 1, numbers)
    return restarts


def _rows_by_run(sheet: Sheet, roles: Roles) -> dict[str, np.ndarray]:
    """Group the rows by their run columns. An empty cell continues the one above, as merged cells do."""
    if not roles.runs:
        return {"": np.arange(len(sheet.cells) - 1)}
    groups: dict[str, tuple[str, list[int]]] = {}
    labels = [""] * len(roles.runs)
    for row, cells in enumerate(sheet.cells[1:, roles.runs].tolist()):
        labels = [cell or above for cell, above in zip(cells, labels, strict=True)]
        name = "/".join(labels)
        _, rows = groups.setdefault(unicodedata.normalize("NFKC", name).casefold(), (name, []))
        if rows and rows[-1] != row - 1 and roles.time is None and roles.counter is None:
            problem = "returns to an earlier run. Keep each run's rows together, or add a 'time' column."
            raise sheet.error(row + 1, roles.runs[-1], problem)
        rows.append(row)
    return {name: np.array(rows) for name, rows in groups.values()}


def _out_of_order(sheet: Sheet, column: int, before: int, row: int, times: np.ndarray) -> ValueError:
    if times[row] == times[before]:
        problem = "repeats the time before it. Average the replicates, or name their runs in a 'run' column."
    else:
        problem = (
            f"comes after {sheet.cells[before + 1, column]!r}. Sort the run by time or, if a new run starts "
            "here, put a blank line before it or add a 'run' column."
        )
    if sheet.transposed:
        problem = problem.replace("'run' column", "'run' row").replace("a blank line", "an empty column")
    return sheet.error(row + 1, column, problem)
