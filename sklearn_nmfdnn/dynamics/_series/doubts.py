"""Whether numbers under a short name, such as T, Min, run, Id or Total, are a gene or have that role.

They take two tests: do they run as the role does, and do they look unlike the genes? Both give the role,
neither gives a gene, and one alone is refused. A total or a mean must be that of the genes, and a total
that only lies above them all is refused.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from .._arguments import are_bits
from .names import Role, Roles
from .sheet import Sheet

# Columns from which the look of the genes is judged.
_SAMPLE_COLUMNS = 20
# Each doubtful column is tested against all the others, and there are few short names for roles.
_MAX_DOUBTS = 50
# A total may miss the genes' sum by this share of its range, as all of them may be rounded.
_ROUNDING = 0.05


class Doubts:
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
        self._apply([(index, Role.TOTALS, self._as_total(index)) for index in doubts[Role.TOTALS]])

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

    def _as_total(self, index: int) -> tuple[bool, bool]:
        """A total of more than these genes, such as a library's size, still lies above each of them."""
        values, genes = self._numbers(index), pd.DataFrame(self._numbers(self._roles[Role.GENE]))
        if genes.shape[1] < 2:
            return False, False
        how = self._sheet.header[index].lower().replace("total", "sum")
        expected = genes.agg(how, axis=1)
        adds_up = not (np.abs(values - expected) > _ROUNDING * (expected.max() - expected.min()) + 1e-9).any()
        return adds_up, adds_up or (how == "sum" and bool((values > genes.max(axis=1)).all()))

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
