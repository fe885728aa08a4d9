"""A table of cells that remembers where in its file each came from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._limits import MAX_VARIABLES
from . import names
from .cells import is_missing, is_number, is_text, read_numbers, read_times


@dataclass(frozen=True)
class Sheet:
    """Cells under a header."""

    cells: np.ndarray  # (1 + rows, columns) of str, the header first
    lines: np.ndarray  # the line of each cell
    columns: np.ndarray  # the column of each cell in the file, from 1
    follows_break: np.ndarray  # (1 + rows,): whether a blank line, a caption or the header again comes before
    decimal: str = "."
    transposed: bool = False
    totals: tuple[str, ...] = ()  # the labels of the rows that were dropped as such

    @property
    def header(self) -> list[str]:
        """The name of each column."""
        return self.cells[0].tolist()

    def column(self, index: int) -> list[str]:
        """Return a column without its name."""
        return self.cells[1:, index].tolist()

    def filled_down(self, index: int) -> np.ndarray:
        """Return a column in which an empty cell continues the one above, as merged cells do."""
        cells = self.cells[1:, index]
        return cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))]

    def name_of(self, index: int) -> str:
        """Return a column's name, or else its place."""
        if self.transposed and index == 0:
            return "the header"
        return repr(self.cells[0, index]) if self.cells[0, index] else f"column {self.columns[0, index]}"

    def numbers(self, columns: int | list[int]) -> np.ndarray:
        """Return columns as numbers, with NaN for a missing cell and infinity for text."""
        return read_numbers(self.cells[1:].take(columns, axis=1), self.decimal)

    def times(self, column: int, may_lack: bool = False) -> np.ndarray:
        """Return a column as times, or name the cell that is none."""
        cells = self.column(column)
        times = read_times(cells, self.decimal)
        for row in np.flatnonzero(np.isnan(times)).tolist():
            if not (may_lack and (is_missing(cells[row]) or cells[row].lower() == "inf")):
                problem = "is not a time. Write a number, '10 min' or a date as 2024-01-31."
                raise self.error(row + 1, column, problem)
        return times

    def levels(self, genes: list[int], if_text: str = "") -> pd.DataFrame:
        """Return the columns of genes, or name the cell that is no gene's name or level."""
        if not 1 <= len(genes) <= MAX_VARIABLES:
            advice = "Keep the genes of interest." if genes else f"The header is {self.header[:5]}."
            raise ValueError(
                f"found {len(genes):,} genes, and the limits are 1 and {MAX_VARIABLES:,}. {advice}"
            )
        places: dict[str, int] = {}
        for index in genes:
            name = self.cells[0, index]
            if not name:
                raise self.error(1, index, "belongs to no gene. Give it a name, or delete it.")
            if is_number(name) and not name.isdecimal():
                raise self.error(0, index, "is a level where a gene's name should be. Add the names.")
            if names.is_date(name):
                raise self.error(0, index, "is a date, as spreadsheets make of SEPT2. Retype it as text.")
            if places.setdefault(name, index) != index:
                raise self.error(0, index, "is the name of two genes. Rename one, or average them.")
        levels = self.numbers(genes)
        if len(bad := np.argwhere(np.isinf(levels))):
            row, column = bad[0][0] + 1, genes[bad[0][1]]
            advice = "Leave the cell empty if it is missing."
            if is_text(self.column(column)):
                advice = if_text or "Name the column with run=, time= or ignore= (--run, --time, --ignore)."
            raise self.error(row, column, f"is not a number. {advice}")
        return pd.DataFrame(levels, columns=list(places), copy=False)

    def select(self, rows: np.ndarray) -> Sheet:
        """Keep the header and these rows, where the header is row 0."""
        rows = np.r_[0, rows]
        # A break before a dropped row comes before the next one that is kept.
        follows_break = np.diff(self.follows_break.cumsum()[rows], prepend=0) > 0
        return replace(
            self,
            cells=self.cells[rows],
            lines=self.lines[rows],
            columns=self.columns[rows],
            follows_break=follows_break,
        )

    def transpose(self) -> Sheet:
        """Swap rows and columns. An empty column of the file becomes a break."""
        follows_break = np.r_[False, np.diff(self.columns[0]) > 1]
        return Sheet(self.cells.T, self.lines.T, self.columns.T, follows_break, self.decimal, transposed=True)

    def without_totals(self) -> Sheet:
        """Drop the rows labelled Total, Mean or the like, but for a gene of that name in a long table."""
        firsts = self.cells[1:, 0].tolist()
        for row in np.flatnonzero(self.cells[1:, 0] == ""):
            firsts[row] = next(filter(None, self.cells[1 + row]), "")
        totals = {label for label in set(firsts) if names.is_summary(label)}
        if names.heads_genes(self.cells[0, 0]) and not self.transposed:
            totals = {label for label in totals if firsts.count(label) == 1}
        rows = [row for row, label in enumerate(firsts, 1) if label not in totals]
        return replace(self.select(np.array(rows)), totals=tuple(sorted(totals))) if totals and rows else self

    def without_units(self) -> Sheet:
        """Drop the rows of units or descriptions under the header."""
        first = 1
        while first < len(self.cells) - 1 and _is_wordy(self.cells[first].tolist()):
            first += 1
        if first == len(self.cells):
            raise ValueError(f"line {self.lines[0, 0]}: found names, but no levels beside them.")
        return self if first == 1 else self.select(np.arange(first, len(self.cells)))

    def error(self, row: int, column: int, problem: str) -> ValueError:
        """Return an error that names a cell, its place and its problem. The header is row 0."""
        place = f"column {self.columns[row, column]}"
        if row and (column or not self.transposed) and (name := self.cells[0, column]):
            place = f"{place}, for {name!r}," if self.transposed else f"column {name!r}"
        return ValueError(
            f"line {self.lines[row, column]}: {self.cells[row, column][:60]!r} in {place} {problem}"
        )


def _is_wordy(cells: list[str]) -> bool:
    words = [cell for cell in cells if not is_missing(cell)]
    are_units = len(words) > 1 or all(map(names.is_unit, words))
    return are_units and not any(map(is_number, words)) and not names.is_time_label(cells[0])
