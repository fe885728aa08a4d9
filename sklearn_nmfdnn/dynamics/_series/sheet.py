"""A table of cells that remembers where in its file each came from."""

from dataclasses import dataclass

import numpy as np

from .cells import is_missing, is_number
from .names import is_time_label


@dataclass(frozen=True)
class Sheet:
    """Cells under a header."""

    cells: np.ndarray  # (1 + rows, columns) of str, the header first
    lines: np.ndarray  # the line of each cell
    columns: np.ndarray  # the column of each cell in the file, from 1
    follows_break: np.ndarray  # (1 + rows,): whether a blank line, a caption or the header again comes before
    transposed: bool = False

    @property
    def header(self) -> list[str]:
        """The name of each column."""
        return self.cells[0].tolist()

    def column(self, index: int) -> list[str]:
        """Return a column without its name."""
        return self.cells[1:, index].tolist()

    def select(self, rows: np.ndarray) -> "Sheet":
        """Keep the header and these rows, where the header is row 0."""
        rows = np.r_[0, rows]
        return Sheet(
            self.cells[rows], self.lines[rows], self.columns[rows], self.follows_break[rows], self.transposed
        )

    def transpose(self) -> "Sheet":
        """Swap rows and columns. An empty column of the file becomes a break."""
        follows_break = np.r_[False, np.diff(self.columns[0]) > 1]
        return Sheet(self.cells.T, self.lines.T, self.columns.T, follows_break, transposed=True)

    def without_units(self) -> "Sheet":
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
    return len(words) > 1 and not any(map(is_number, words)) and not is_time_label(cells[0])
