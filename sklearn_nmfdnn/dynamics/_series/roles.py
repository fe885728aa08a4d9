"""Which columns hold times, runs and genes, in a sheet that has a row for each time point."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from . import names
from .cells import is_text, read_numbers
from .sheet import Sheet

# Fewer rows than this rise by chance too often to suggest a time.
_MIN_SUSPICIOUS_ROWS = 4
# A column that may be a gene or a time is a time if it shows three of five signs. One is to mostly rise.
_ENOUGH_SIGNS, _MOSTLY = 3, 0.6


class Roles(NamedTuple):
    """Columns by their role. The others, such as remarks, are left out."""

    time: int | None
    counter: int | None  # numbers the rows, and may start again with each run
    runs: list[int]
    genes: list[int]


def find_roles(sheet: Sheet, time: str | None, run: str | None, decimal: str) -> Roles:
    """Sort the columns. ``time`` and ``run`` are each a column's name, ``"auto"``, or ``None`` for none."""
    found = {"time": _named(sheet, time, "time"), "run": _named(sheet, run, "run"), "counter": [], "gene": []}
    given = {*found["time"], *found["run"]}
    for index in range(len(sheet.header)):
        if index not in given:
            column = _Column(sheet, index, decimal, is_leading=not found["gene"])
            found.setdefault(column.role(time == "auto", run == "auto"), []).append(index)
    if time == "auto" and not found["time"]:
        if sheet.transposed and found["counter"] == [0]:
            found["time"], found["counter"] = [0], []
        _refuse_unnamed_time(sheet, found["gene"] if not found["time"] else [], decimal)
    # Of two, such as "day" and "time", the one that tells more rows apart orders them.
    times = max(found["time"], key=lambda index: len(set(sheet.column(index))), default=None)
    counter = found["counter"][-1] if found["counter"] and time is not None else None
    return Roles(times, counter, found["run"], found["gene"])


def with_labels_split(sheet: Sheet) -> Sheet:
    """Turn a first column of labels such as ``WT_2h`` into a run and a time column, if there are none."""
    labels = sheet.column(0)
    has_own = any(names.is_time(name) or names.is_run(name) for name in sheet.header[1:])
    if has_own or not is_text(labels) or all(map(names.is_time_label, labels)):
        return sheet
    if (parts := names.split_sample_labels(labels)) is None:
        return sheet
    twice = np.r_[0, np.arange(len(sheet.header))]
    cells = sheet.cells[:, twice]
    cells[:, :2] = [("run", "time"), *parts]
    return replace(sheet, cells=cells, lines=sheet.lines[:, twice], columns=sheet.columns[:, twice])


def _named(sheet: Sheet, name: str | None, role: str) -> list[int]:
    if name is None or name == "auto":
        return []
    if name not in sheet.header:
        raise ValueError(f"there is no {role} column {name!r}. The names begin {sheet.header[:5]}.")
    return [sheet.header.index(name)]


class _Column:
    """A column's name, and its cells where the name leaves doubt."""

    def __init__(self, sheet: Sheet, index: int, decimal: str, is_leading: bool = True) -> None:
        self._sheet, self._index, self._decimal, self._is_leading = sheet, index, decimal, is_leading
        self._name = sheet.cells[0, index]

    @property
    def cells(self) -> list[str]:
        return self._sheet.column(self._index)

    @property
    def numbers(self) -> np.ndarray:
        return read_numbers(self.cells, self._decimal)

    def role(self, seek_time: bool, seek_run: bool) -> str:
        name, is_first = self._name, self._index == 0
        if is_first and (self._sheet.transposed or not name):
            return self._role_of_labels(seek_run)
        if seek_time and (names.is_time(name) or (names.may_be_time(name) and self._looks_like_time())):
            return "time"
        if names.is_note(name):
            return "note"
        if is_first and is_text(self.cells) and not (seek_run and names.is_run(name) and self._repeats()):
            return self._role_of_labels(seek_run)
        if seek_run and self._names_runs():
            return "run" if self._repeats() else "note"
        if self._is_leading and names.is_row_number(name) and self._counts_rows():
            return "counter"
        return "gene"

    def _role_of_labels(self, seek_run: bool) -> str:
        if all(map(names.is_time_label, self.cells)):
            return "counter"
        return "run" if seek_run and self._repeats() and is_text(self.cells) else "note"

    def _repeats(self) -> bool:
        return len(set(self.cells)) < len(self.cells)

    def _names_runs(self) -> bool:
        if names.is_run(self._name):
            return is_text(self.cells) or _are_whole(self.numbers)
        return names.is_run_if_text(self._name) and is_text(self.cells)

    def _counts_rows(self) -> bool:
        """Tell row numbers from a gene with a name such as NO."""
        values = self.numbers
        return _are_whole(values) and all(values[1:3] == values[0] + np.arange(1, len(values[:3])))

    def _looks_like_time(self) -> bool:
        if is_text(self.cells):
            return self._is_leading
        values, is_unlike_a_gene = self.numbers, len(self._name) > 1 or self._name == "t"
        if np.isin(values[~np.isnan(values)], [0, 1]).all():
            return self._is_leading and is_unlike_a_gene
        mostly_rises = np.sum(values[1:] > values[:-1]) > _MOSTLY * (len(values) - 1)
        signs = [self._is_leading, is_unlike_a_gene, mostly_rises, _are_whole(values), values[0] == 0]
        return sum(map(bool, signs)) >= _ENOUGH_SIGNS


def _are_whole(values: np.ndarray) -> bool:
    return bool(np.all(np.isnan(values) | (values == np.round(values))))


def _refuse_unnamed_time(sheet: Sheet, genes: list[int], decimal: str) -> None:
    """Stop at a first column that counts up, under a name that we do not know, beside others that don't."""
    if len(genes) < 2 or len(sheet.cells) <= _MIN_SUSPICIOUS_ROWS:
        return
    first, second = (_Column(sheet, index, decimal).numbers for index in genes[:2])
    if not np.isfinite(first).all() or first.max() <= 1:
        return
    steps = np.diff(first)
    steps = steps[(steps >= 0) | (first[1:] != first[0])]  # a return to the start is a new run
    if (steps < 0).any() or 2 * len(steps) <= len(first) or not steps.any():
        return
    is_the_only_count = _are_whole(first) and not (_are_whole(second) and (second > 1).any())
    if is_the_only_count or (first[0] == 0 and np.allclose(steps, steps[0])):
        raise sheet.error(
            0,
            genes[0],
            "counts up like a time or a run. Name it with time= or run=, or pass time=None if it is a gene "
            "(--time, --run or --time none on the command line).",
        )
