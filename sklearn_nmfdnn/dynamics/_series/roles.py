"""Which columns hold times, runs and genes, in a sheet that has its genes in columns.

A column's name proposes its role. Genes bear short names too (T, Min, run, Id, Total), so numbers under a
short name take two tests: do they run as the role does, and do they look unlike the genes? Both give the
role, neither gives a gene, and one alone is refused. A total or a mean must be that of the genes.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._arguments import are_bits
from . import names
from .cells import is_text
from .sheet import Sheet

# Few gene symbols are longer than this, and none of those is a word for a role.
_SHORT_NAME = 5
# Columns from which the look of the genes is judged.
_SAMPLE_COLUMNS = 20
# Each doubtful column is tested against all the others, and there are few short names for roles.
_MAX_DOUBTS = 50
# A total may miss the genes' sum by this share of its range, as all of them may be rounded.
_ROUNDING = 0.05


class Role(StrEnum):
    """What a column holds, in the words of the notes."""

    GENE = "genes"
    TIME = "times"
    PSEUDOTIME = "pseudotime"
    RUN = "runs"
    NAMES = "gene names"
    COUNTER = "row numbers"  # which may start again with each run
    LABELS = "unused labels"
    TOTALS = "unused totals"
    SPARE = "unused times"
    IGNORED = "ignored values"


Roles = defaultdict[Role, list[int]]


class Given(NamedTuple):
    """What the user says of the columns. ``time`` and ``run`` are a name, ``"auto"``, or ``None``."""

    time: str | None
    run: str | None
    keep: list[str]
    ignore: list[str]


def find_roles(sheet: Sheet, given: Given) -> Roles:
    """Sort the columns by their role."""
    for role, name in (("time", given.time), ("run", given.run)):
        if name not in (None, "auto", *sheet.header):
            raise ValueError(f"there is no {role} column {name!r}. The names begin {sheet.header[:5]}.")
    roles: Roles = defaultdict(list)
    doubts: Roles = defaultdict(list)
    for index, name in enumerate(sheet.header):
        role, is_sure = _proposed(sheet, index, name, given)
        (roles if is_sure else doubts)[role].append(index)
    if roles[Role.NAMES]:
        # No column of a long table is a gene, and its levels may well be called Mean.
        for role, columns in doubts.items():
            roles[Role.GENE if role == Role.TOTALS else role] += columns
    elif doubts:
        _Doubts(sheet, roles, doubts).settle()
    _choose_times(sheet, roles, given)
    roles[Role.GENE].sort()
    roles[Role.RUN].sort()
    return roles


def with_labels_split(sheet: Sheet) -> Sheet:
    """Turn a first column of labels such as ``WT_2h`` into a run and a time column, if there are none."""
    labels = sheet.column(0)
    is_long = names.heads_genes(sheet.header[0]) and not sheet.transposed
    if is_long or not is_text(labels) or all(map(names.is_time_label, labels)):
        return sheet
    for index, name in enumerate(sheet.header[1:], 1):
        is_own = (
            names.is_time(name) or names.is_pseudotime(name) or names.is_run(name) or names.may_be_time(name)
        )
        if is_own and (not _may_be_gene(name) or name == "t" or is_text(sheet.column(index))):
            return sheet
    if (parts := names.split_sample_labels(labels)) is None:
        return sheet
    twice = np.r_[0, np.arange(len(sheet.header))]
    cells = sheet.cells[:, twice]
    cells[:, :2] = [("sample names", "time of sample"), *parts]
    return replace(sheet, cells=cells, lines=sheet.lines[:, twice], columns=sheet.columns[:, twice])


def _proposed(sheet: Sheet, index: int, name: str, given: Given) -> tuple[Role, bool]:
    """Return the role that a column's name or text gives it, and whether that settles it."""
    seek_time, seek_run = given.time == "auto", given.run == "auto"
    if name in given.keep or name in given.ignore:
        return Role.GENE if name in given.keep else Role.IGNORED, True
    if name == given.run and not seek_run:
        return Role.RUN, True
    if index == 0 and (sheet.transposed or not name) and name != given.time:
        return _role_of_labels(sheet.column(0), seek_run), True
    if names.is_pseudotime(name):
        return Role.PSEUDOTIME if seek_time or name == given.time else Role.SPARE, True
    if names.is_time(name) if seek_time else name == given.time:
        return Role.TIME, True
    if names.is_note(name):
        return Role.LABELS, True
    if index and not names.may_have_role(name):
        return Role.GENE, True
    cells = sheet.column(index)
    holds_text, repeats = is_text(cells), len(set(cells)) < len(cells)
    is_sure = holds_text or not _may_be_gene(name) or (index, name) == (0, "t")
    if holds_text and names.heads_genes(name) and not sheet.transposed:
        return Role.NAMES, True
    if seek_time and names.may_be_time(name):
        return Role.TIME, is_sure
    names_runs = names.is_run(name) or (holds_text and names.is_run_if_text(name))
    if seek_run and names_runs and (repeats or not (index == 0 and holds_text)):
        return Role.RUN if repeats else Role.LABELS, is_sure
    if index == 0 and holds_text:
        return _role_of_labels(cells, seek_run), True
    if names.is_row_number(name) and not holds_text:
        return Role.COUNTER, is_sure
    return (Role.TOTALS, is_sure) if names.is_summary(name) else (Role.GENE, True)


def _may_be_gene(name: str) -> bool:
    return name.isalpha() and len(name) <= _SHORT_NAME and not names.is_time(name)


def _role_of_labels(cells: list[str], seek_run: bool) -> Role:
    if all(map(names.is_time_label, cells)):
        return Role.COUNTER
    return Role.RUN if seek_run and len(set(cells)) < len(cells) and is_text(cells) else Role.LABELS


def _choose_times(sheet: Sheet, roles: Roles, given: Given) -> None:
    """Leave one kind of time, and find the gene names of a long table under any heading."""
    may_be_long = len(roles[Role.GENE]) <= 2 and not roles[Role.NAMES]
    texts = [index for index in roles[Role.GENE] if may_be_long and is_text(sheet.column(index))]
    if roles[Role.RUN][:1] == [0] and not names.may_have_role(sheet.header[0]) and given.run == "auto":
        texts.append(0)
    has_time = roles[Role.TIME] or roles[Role.PSEUDOTIME]
    if has_time and not roles[Role.NAMES] and len(texts) == 1 == len({*roles[Role.GENE]} - {*texts}):
        roles[Role.GENE if texts[0] in roles[Role.GENE] else Role.RUN].remove(texts[0])
        roles[Role.NAMES] = texts
    labels_are_times = sheet.transposed or roles[Role.NAMES]
    if given.time == "auto" and not has_time and labels_are_times and roles[Role.COUNTER][:1] == [0]:
        roles[Role.TIME].append(roles[Role.COUNTER].pop(0))
    # Of two, such as "day" and "time", the one that tells more rows apart orders them.
    times = sorted(roles[Role.TIME], key=lambda index: -len(set(sheet.column(index))))
    n_used = 0 if roles[Role.PSEUDOTIME] else 1
    roles[Role.TIME], roles[Role.SPARE] = times[:n_used], roles[Role.SPARE] + times[n_used:]


class _Doubts:
    """The tests of the columns whose short names leave their role open."""

    def __init__(self, sheet: Sheet, roles: Roles, doubts: Roles) -> None:
        self._sheet, self._roles, self._doubts = sheet, roles, doubts

    def settle(self) -> None:
        """Add each column to its role or to the genes, or refuse it."""
        roles, doubts = self._roles, self._doubts
        if len(columns := sorted(chain(*doubts.values()))) > _MAX_DOUBTS:
            problem = f"is one of {len(columns):,} columns named for a role. Give each gene its own name."
            raise self._sheet.error(0, columns[-1], problem)
        tests = {index: self._as_time(index) for index in doubts[Role.TIME]}
        has_time = roles[Role.TIME] or roles[Role.PSEUDOTIME] or any(map(all, tests.values()))
        verdicts = [(i, Role.TIME, (all(test),) if has_time else test) for i, test in tests.items()]
        verdicts += [(index, Role.COUNTER, self._as_time(index)) for index in doubts[Role.COUNTER]]
        self._apply(verdicts)
        self._apply([(index, *self._as_run(index)) for index in doubts[Role.RUN] + doubts[Role.LABELS]])
        self._apply([(index, Role.TOTALS, (self._is_total(index),)) for index in doubts[Role.TOTALS]])

    def _apply(self, verdicts: Sequence[tuple[int, Role, tuple[bool, ...]]]) -> None:
        for index, role, passed in verdicts:
            if any(passed) and not all(passed):
                option = {Role.TIME: "time", Role.RUN: "run"}.get(role, "ignore")
                raise self._sheet.error(
                    0,
                    index,
                    f"could be a gene or hold the {role}. Name it with keep= if it is a gene, and else with "
                    f"{option}= (--keep or --{option} on the command line).",
                )
            self._roles[role if all(passed) else Role.GENE].append(index)

    def _as_time(self, index: int) -> tuple[bool, bool]:
        """Times rise, and fall only where a run may start."""
        values = self._numbers(index)
        starts = self._sheet.follows_break[2:] | (values[1:] == values[0])
        for other in [*self._roles[Role.RUN], *self._numbered_runs]:
            starts |= self._changes(other)
        steps = np.diff(values)
        if are_bits(values):
            return bool(values[0] == 0 and np.all(np.abs(steps) == 1)), self._is_unlike_genes(values)
        rises = bool((steps > 0).any() and np.all((steps >= 0) | starts))
        return rises, self._is_unlike_genes(values) or (rises and bool(values[0] == 0))

    def _as_run(self, index: int) -> tuple[Role, tuple[bool, bool]]:
        """Runs are whole numbers that stay the same along each stretch of time, or tell equal times apart."""
        sheet, values = self._sheet, self._numbers(index)
        if not are_whole(values):
            return Role.RUN, (False, False)
        is_unlike = self._is_unlike_genes(values)
        if len(set(values)) == len(values):
            return Role.LABELS, (is_unlike or bool(np.all(np.diff(values) > 0)), is_unlike)
        changes = self._changes(index)
        if not (times := self._roles[Role.TIME][:1]):
            return Role.RUN, (bool(changes.sum() < pd.Series(values).nunique()), is_unlike)
        others = [other for other in [*self._roles[Role.RUN], *self._numbered_runs] if other != index]
        if tells_apart(values, pd.DataFrame(sheet.cells[1:, [*times, *others]])):
            return Role.RUN, (True, True)
        return Role.RUN, (not (changes & (np.diff(sheet.times(times[0])) > 0)).any(), is_unlike)

    def _is_total(self, index: int) -> bool:
        values, genes = self._numbers(index), pd.DataFrame(self._numbers(self._roles[Role.GENE]))
        if genes.shape[1] < 2:
            return False
        how = self._sheet.header[index].lower().replace("total", "sum")
        expected = genes.agg(how, axis=1)
        return not (np.abs(values - expected) > _ROUNDING * (expected.max() - expected.min()) + 1e-9).any()

    def _numbers(self, columns: int | list[int]) -> np.ndarray:
        """Read columns with their stray text as missing. Whatever role they get refuses it later."""
        numbers = self._sheet.numbers(columns)
        return np.where(np.isinf(numbers), np.nan, numbers)

    def _changes(self, index: int) -> np.ndarray:
        cells = self._sheet.cells[1:, index]
        return (cells[1:] != cells[:-1]) & (cells[1:] != "")

    def _is_unlike_genes(self, values: np.ndarray) -> bool:
        """Tell whether numbers are evenly spaced, or of another kind than the genes."""
        steps = np.diff(np.unique(values[np.isfinite(values)]))
        return _kind(values) != self._kind_of_genes or (len(steps) > 1 and np.allclose(steps, steps[0]))

    @cached_property
    def _kind_of_genes(self) -> int:
        genes = self._roles[Role.GENE] or list(chain(*self._doubts.values()))
        return _kind(self._numbers(genes[:_SAMPLE_COLUMNS]))

    @cached_property
    def _numbered_runs(self) -> list[int]:
        """The doubtful run columns that could number runs of two or more rows."""
        columns = {index: self._numbers(index) for index in self._doubts[Role.RUN]}
        return [
            i
            for i, values in columns.items()
            if are_whole(values) and 2 * pd.Series(values).nunique() <= len(values)
        ]


def _kind(values: np.ndarray) -> int:
    """Return 0 for bits, 1 for other whole numbers and 2 for fractions."""
    return 0 if are_bits(values) else 1 if are_whole(values) else 2


def are_whole(values: np.ndarray) -> bool:
    """Tell whether all values that are not missing are whole numbers."""
    return bool(np.all(np.isnan(values) | (values == np.round(values))))


def tells_apart(labels: np.ndarray, keys: pd.DataFrame) -> bool:
    """Tell whether labels number the rows that have equal keys, as those of replicates do."""
    most = keys.value_counts().max()
    return bool(1 < pd.Series(labels).nunique() <= most and not keys.assign(label=labels).duplicated().any())
