"""Cut a sheet into runs, whether a row is a time point, a single value, a transition or a cell."""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from .._arguments import are_bits
from .._expression import listed
from .._limits import MAX_CELLS, MAX_VARIABLES
from . import names
from .cells import is_text, read_times
from .doubts import are_whole, tells_apart
from .names import Role, Roles
from .roles import Given
from .sheet import Sheet
from .timeless import refuse_other_tables

# Between neighbouring cells noise drowns the change, so a lineage of many is pooled into so many windows.
_WINDOWS, _MIN_CELLS = 30, 90

type Runs = Iterator[tuple[str, pd.DataFrame]]


def to_runs(sheet: Sheet, roles: Roles, given: Given) -> list[pd.DataFrame]:
    """Return a frame for each run, indexed by time if the sheet has one, with its ``attrs``."""
    if roles[Role.PSEUDOTIME] and not roles[Role.NAMES]:
        labels = [index for index in roles[Role.GENE] if is_text(sheet.column(index)[:20])]
        roles[Role.LABELS] += labels
        roles[Role.GENE] = sorted({*roles[Role.GENE]} - {*labels})
    notes = []
    if roles[Role.NAMES]:
        runs = _of_values(sheet, roles)
    elif lags := names.split_lags([sheet.cells[0, index] for index in roles[Role.GENE]]):
        runs = _of_transitions(sheet, roles, lags)
        notes.append("each row as a transition")
    elif roles[Role.PSEUDOTIME]:
        runs = _of_cells(sheet, roles)
    else:
        runs = _of_time_points(sheet, roles, given)
        notes += [] if roles[Role.TIME] else ["the order of the samples as that of time"]
    pairs = list(runs)
    if not pairs:
        raise ValueError("no row has a time.")
    if roles[Role.PSEUDOTIME] and any(_has_many_cells(frame) for _, frame in pairs):
        pairs = [(name, _pooled(frame) if _has_many_cells(frame) else frame) for name, frame in pairs]
        notes.append(f"a lineage of {_MIN_CELLS} or more cells as the means of {_WINDOWS} windows")
    if any(frame.index.has_duplicates for _, frame in pairs):
        is_boolean = all(are_bits(frame) for _, frame in pairs)
        pairs = [(name, _averaged(frame, is_boolean)) for name, frame in pairs]
        notes.append("replicates at one time as their average")
    said = (*_describe(sheet, roles), *notes)
    for name, frame in pairs:
        frame.attrs = {"notes": said, "run": name} if name else {"notes": said}
    return [frame for _, frame in pairs]


def _describe(sheet: Sheet, roles: Roles) -> Iterator[str]:
    """Say what each column was taken for, unless it is a gene and named like one."""
    header, genes = sheet.header, [] if roles[Role.NAMES] else roles[Role.GENE]
    shown = roles | {Role.GENE: [index for index in genes if names.may_have_role(header[index])]}
    for role in Role:
        if shown[role]:
            yield f"{', '.join(map(sheet.name_of, shown[role][:10]))} as {role}"
    if sheet.totals:
        yield f"{', '.join(map(repr, sheet.totals))} as {Role.TOTALS}"


def _averaged(frame: pd.DataFrame, is_boolean: bool) -> pd.DataFrame:
    """Average the rows of each time. Bits go by their majority, and are missing in a tie."""
    mean = frame.groupby(level=0).mean()
    return mean.round().mask(mean == 0.5) if is_boolean else mean


def _has_many_cells(frame: pd.DataFrame) -> bool:
    return len(frame) >= _MIN_CELLS and not are_bits(frame)


def _pooled(frame: pd.DataFrame) -> pd.DataFrame:
    """Average sorted cells in windows of equal numbers. Cells of one pseudotime share a window."""
    times = frame.index.to_numpy()
    windows = np.searchsorted(times, times) * _WINDOWS // len(times)
    return (
        frame.groupby(windows)
        .mean()
        .set_axis(pd.Index(pd.Series(times).groupby(windows).mean(), name="time"))
    )


def _of_time_points(sheet: Sheet, roles: Roles, given: Given) -> Runs:
    column = next(iter(roles[Role.TIME]), None)
    if column is None and given.time == "auto":
        refuse_other_tables(sheet, roles, given)
    table = sheet.levels(roles[Role.GENE])
    levels, times = table.to_numpy(), None if column is None else sheet.times(column)
    counter = roles[Role.COUNTER][-1] if roles[Role.COUNTER] and given.time is not None else None
    restarts = None if times is not None or roles[Role.RUN] else _restarts(sheet, counter)
    for name, rows in _rows_by_run(
        sheet, roles, is_ordered=column is not None or counter is not None
    ).items():
        breaks = sheet.follows_break[1:][rows[1:]]
        if times is not None and column is not None:
            # An empty row is only spacing, unless the time starts again after it.
            goes_back = np.diff(times[rows]) < 0
            if len(wrong := np.flatnonzero(goes_back & ~breaks)):
                raise _out_of_order(sheet, column, rows[wrong[0]], rows[wrong[0] + 1])
            breaks = goes_back
        elif roles[Role.RUN] or breaks.all():
            breaks = np.zeros_like(breaks)
        if restarts is not None:
            breaks = breaks | restarts
        for start, stop in pairwise([0, *(np.flatnonzero(breaks) + 1), len(rows)]):
            part = rows[start:stop]
            index = None if times is None else pd.Index(times[part], name="time")
            frame = pd.DataFrame(levels[part], index, table.columns, copy=False)
            if frame.index.has_duplicates:
                _refuse_unnamed_runs(sheet, roles, given, frame)
            yield name, frame


def _of_values(sheet: Sheet, roles: Roles) -> Runs:
    """Pivot a long table."""
    column, values, times = roles[Role.NAMES][0], roles[Role.GENE], roles[Role.TIME] + roles[Role.PSEUDOTIME]
    if len(values) != 1 or len(times) != 1:
        raise sheet.error(
            0,
            column,
            "heads a long table, which needs one column of times and one of levels. Beside it are "
            f"{listed([sheet.header[index] for index in times + values]) or 'none'}. Name the times and "
            "runs with time= and run=, and the rest with ignore= (--time, --run, --ignore).",
        )
    if not sheet.cells[1, column]:
        raise sheet.error(1, column, "is no gene's name. Give each row one.")
    codes, found = pd.factorize(sheet.filled_down(column))
    table = pd.DataFrame(
        {"time": sheet.times(times[0]), "gene": codes, "level": sheet.levels(values).iloc[:, 0]}
    )
    parts = {name: table.iloc[rows] for name, rows in _rows_by_run(sheet, roles).items()}
    parts = {
        name: part.assign(replicate=part.groupby(["time", "gene"]).cumcount()) for name, part in parts.items()
    }
    n_rows = sum(part.groupby(["time", "replicate"]).ngroups for part in parts.values())
    if len(found) > MAX_VARIABLES or len(found) * n_rows > MAX_CELLS:
        raise sheet.error(
            0, column, f"names {len(found):,} genes in {n_rows:,} samples. Keep the genes of interest."
        )
    _refuse_two_spellings(sheet, column, codes, found)
    for name, part in parts.items():
        wide = part.pivot(index=["time", "replicate"], columns="gene", values="level").droplevel(1)
        yield name, wide.reindex(columns=range(len(found))).set_axis(list(found), axis=1)


def _of_transitions(sheet: Sheet, roles: Roles, lags: list[tuple[str, int]]) -> Runs:
    """Make each row a short run. A gene is missing at a step that has no column for it."""
    codes, genes = pd.factorize(pd.Series([gene for gene, _ in lags], dtype=object))
    steps = np.array([step for _, step in lags])
    levels = sheet.levels(roles[Role.GENE]).to_numpy()
    shape = (len(levels), np.ptp(steps) + 1, len(genes))
    if np.prod(shape) > MAX_CELLS:
        raise ValueError(f"the transitions span {np.prod(shape):,} values, and the limit is {MAX_CELLS:,}.")
    states, columns = np.full(shape, np.nan), pd.Index(list(genes))
    states[:, steps - steps.min(), codes] = levels
    for name, rows in _rows_by_run(sheet, roles).items():
        yield from ((name, pd.DataFrame(states[row], columns=columns, copy=False)) for row in rows)


def _of_cells(sheet: Sheet, roles: Roles) -> Runs:
    """Sort cells along each column of pseudotime. A cell that has none there is not on that lineage."""
    levels, columns = sheet.levels(roles[Role.GENE]), roles[Role.PSEUDOTIME]
    for column in columns:
        times = sheet.times(column, may_lack=True)
        for name, rows in _rows_by_run(sheet, roles).items():
            if len(cells := rows[~np.isnan(times[rows])]):
                frame = levels.iloc[cells].set_axis(pd.Index(times[cells], name="time")).sort_index()
                yield "/".join(filter(None, [name, sheet.header[column] * (len(columns) > 1)])), frame


def _restarts(sheet: Sheet, counter: int | None) -> np.ndarray | None:
    """Mark the rows, from the second on, where the row numbers start again."""
    if counter is None or np.isnan(numbers := read_times(sheet.column(counter), sheet.decimal)).any():
        return None
    restarts = np.diff(numbers) <= 0
    is_first = (numbers[1:] == numbers[0]) & (numbers[:-1] != numbers[0])
    if len(wrong := np.flatnonzero(restarts & ~is_first & ~sheet.follows_break[2:])):
        raise _out_of_order(sheet, counter, wrong[0], wrong[0] + 1)
    return restarts


def _rows_by_run(sheet: Sheet, roles: Roles, is_ordered: bool = True) -> dict[str, np.ndarray]:
    """Group the rows by their run columns."""
    if not (columns := roles[Role.RUN]):
        return {"": np.arange(len(sheet.cells) - 1)}
    first, *others = (sheet.filled_down(column) for column in columns)
    for labels in others:
        first = first + "/" + labels
    spelling, spellings = pd.factorize(first)
    run = pd.factorize(np.array(list(map(_folded, spellings)), object))[0][spelling]
    if not is_ordered and len(returns := np.flatnonzero(np.diff(run) < 0)):
        problem = "returns to an earlier run. Keep each run's rows together, or add a 'time' column."
        raise sheet.error(returns[0] + 2, columns[-1], problem)
    groups = np.split(np.argsort(run, kind="stable"), np.bincount(run).cumsum()[:-1])
    return {first[rows[0]]: rows for rows in groups}


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _refuse_two_spellings(sheet: Sheet, column: int, codes: np.ndarray, genes: np.ndarray) -> None:
    """Stop at names that differ only in case, unless both are measured equally often, as dl and Dl may be."""
    counts, first = np.bincount(codes), dict[str, int]()
    for code, gene in enumerate(genes):
        if counts[other := first.setdefault(_folded(gene), code)] != counts[code]:
            problem = f"is also spelled {genes[other]!r}. Give a gene one spelling."
            raise sheet.error(int(np.argmax(codes == code)) + 1, column, problem)


def _refuse_unnamed_runs(sheet: Sheet, roles: Roles, given: Given, frame: pd.DataFrame) -> None:
    """Stop at a gene that numbers the rows of each time, before those are averaged."""
    times = frame.index.to_frame(index=False)
    for index, (name, levels) in zip(roles[Role.GENE], frame.items(), strict=True):
        values = levels.to_numpy()
        if name not in given.keep and are_whole(values) and tells_apart(values, times):
            raise sheet.error(
                0,
                index,
                "tells rows of one time apart. Name it with run= if they are separate runs, with ignore= to "
                "average them, or with keep= if it is a gene (--run, --ignore, --keep).",
            )


def _out_of_order(sheet: Sheet, column: int, before: int, row: int) -> ValueError:
    gap, line = ("an empty column", "row") if sheet.transposed else ("a blank line", "column")
    return sheet.error(
        row + 1,
        column,
        f"comes after {sheet.cells[before + 1, column]!r}. Sort the run by time or, if a new run starts "
        f"here, put {gap} before it or add a 'run' {line}.",
    )
