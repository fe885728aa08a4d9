"""Which way a table lies, and which of its columns hold times, runs and genes."""

import re
from typing import NamedTuple

import numpy as np

from .cells import is_missing, is_number, is_text, number_reader
from .sheet import Sheet


def _names(words: str) -> re.Pattern[str]:
    return re.compile(words, re.IGNORECASE)


_UNIT = r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|hpi|dpi|hpf)"
_TIME = _names(
    r"(.*[\W_])?(time|times|time[\W_]?(points?|steps?|stamp|index)|datetime|zeit)([\W_].*)?|time" + _UNIT
)
# These may be genes too (T, h, Min), so their values have a say.
_MAYBE_TIME = _names(rf"(t|tp|zt|steps?|date|age|{_UNIT})([\W_]+{_UNIT}\W*)?")
_TIME_LABEL = _names(
    rf"(t|tp|zt|x|time|time[\W_]?point|step|{_UNIT})?[ _.=]*-?\d+([.,]\d+)?[ _]*{_UNIT}?|\d+[-:]\d\d.*"
)
_RUN = _names(
    r"(run|series|rep|replicate|repeat|exp|experiment|trajectory|traj|trial|batch|subject|patient|"
    r"sample|cell|id)s?([\W_]*(id|no|nr|number|name|#)\.?)?"
)
# As numbers, these are more likely an external input.
_RUN_IF_TEXT = _names(r"condition|treatment|group|strain|genotype|perturbation")
_GENE = _names(r"(gene|protein|probe|orf|symbol|variable|node)s?([\W_]*(id|name|symbol)s?)?")
_ROW_NUMBER = _names(r"unnamed: ?\d+|\.\.\.\d+|#|index|row|no\.?|nr\.?")
# Fewer rows than this rise by chance too often to suggest a time.
_MIN_SUSPICIOUS_ROWS = 4
# A column with such a name is a time if it shows three of five signs. One is to rise in most of its rows.
_ENOUGH_SIGNS, _MOSTLY = 3, 0.6
# Rows from which a column is judged to be text.
_SAMPLE_ROWS = 100


class Roles(NamedTuple):
    """Columns of a sheet that has a row for each time point."""

    time: int | None
    counter: int | None  # numbers the rows, and may start again with each run
    runs: list[int]
    genes: list[int]


def genes_are_in_rows(sheet: Sheet) -> bool:
    """Tell the orientation from the header and the first column, or refuse to guess."""
    corner, *names = sheet.header
    labels = sheet.column(0)[:_SAMPLE_ROWS]
    times_across = bool(names) and 2 * sum(map(_is_time_label, names)) > len(names)
    times_down = 2 * sum(map(_is_time_label, labels)) > len(labels)
    if is_text(labels) and len(names) <= 3 and any(_GENE.fullmatch(name) for name in sheet.header):
        if any(map(_TIME.fullmatch, names)) and not times_across:
            raise sheet.error(0, 0, "heads a long table, with a row for each value. Give each gene a column.")
    if len(names) == 2 and is_text(labels) and set(labels) & set(sheet.column(1)):
        raise sheet.error(1, 1, "is a name, so this is a list of edges and not a series of levels.")
    if _GENE.fullmatch(corner) and (is_text(labels) or times_across):
        return True
    if is_text(labels) and not times_down and times_across and len(set(labels)) > 1:
        return True
    named = any(_TIME.fullmatch(name) for name in sheet.header) or _RUN.fullmatch(corner)
    named = (
        named
        or _RUN_IF_TEXT.fullmatch(corner)
        or (is_text(labels) and names and _MAYBE_TIME.fullmatch(names[0]))
    )
    if (named and not (corner.lower() == "id" and is_text(labels))) or _MAYBE_TIME.fullmatch(corner):
        return False
    if (times_down or not is_text(labels)) and (not times_across or (corner and is_text(names))):
        return False
    if is_number(corner):
        raise sheet.error(
            0, 0, "is a number where the header should be. Add a first line that names the genes."
        )
    raise sheet.error(
        1,
        0,
        f"could be a gene or a time point, and so could {[*names, corner][0]!r} in the header. "
        "Say where the genes are: genes='rows' or 'columns' (--genes on the command line).",
    )


def _is_time_label(cell: str) -> bool:
    return _TIME_LABEL.fullmatch(cell) is not None


def find_roles(sheet: Sheet, time: str | None, run: str | None, decimal: str) -> Roles:
    """Sort the columns. ``time`` and ``run`` are a column's name, ``"auto"``, or ``None`` for no such column."""
    header = sheet.header
    times, runs = _named(sheet, time, "time"), _named(sheet, run, "run")
    counter, genes = None, []
    for index, name in enumerate(header):
        if index in times or index in runs:
            continue
        if index == 0 and (sheet.transposed or not name):
            counter = index
        elif not genes and _ROW_NUMBER.fullmatch(name) and _counts_rows(_numbers(sheet, index, decimal)):
            counter = index
        elif time == "auto" and _is_time(sheet, index, is_leading=not genes, decimal=decimal):
            times.append(index)
        elif run == "auto" and _is_run(sheet, index, decimal):
            runs += [index] if _repeats(sheet.column(index)) else []
        elif index == 0 and is_text(sheet.column(0)):
            counter = index
        else:
            genes.append(index)
    if counter is not None and run == "auto" and is_text(cells := sheet.column(counter)) and _repeats(cells):
        if not all(map(_is_time_label, cells)):
            runs.append(counter)
            counter = None
    if time is None:
        counter = None
    elif sheet.transposed and not times and counter is not None and all(map(_is_time_label, sheet.column(0))):
        times, counter = [counter], None
    if time == "auto" and not times and genes:
        _refuse_unnamed_time(sheet, genes, decimal)
    # Of two, such as "day" and "time", the one that tells more rows apart orders them.
    return Roles(
        max(times, key=lambda index: len(set(sheet.column(index))), default=None), counter, runs, genes
    )


def _named(sheet: Sheet, name: str | None, role: str) -> list[int]:
    if name is None or name == "auto":
        return []
    if name not in sheet.header:
        raise ValueError(f"there is no {role} column {name!r}. The names begin {sheet.header[:5]}.")
    return [sheet.header.index(name)]


def _repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def _numbers(sheet: Sheet, index: int, decimal: str) -> np.ndarray:
    return np.array(list(map(number_reader(decimal), sheet.column(index))))


def _are_whole(values: np.ndarray) -> bool:
    return bool(np.all(np.isnan(values) | (values == np.round(values))))


def _counts_rows(values: np.ndarray) -> bool:
    """Tell row numbers from a gene with a name such as NO."""
    return (
        _are_whole(values)
        and (values.max() > 1 or values.tolist() == [0, 1])
        and all(values[1:2] > values[0])
    )


def _is_time(sheet: Sheet, index: int, is_leading: bool, decimal: str) -> bool:
    name = sheet.cells[0, index]
    if _TIME.fullmatch(name):
        return True
    if not _MAYBE_TIME.fullmatch(name):
        return False
    values = _numbers(sheet, index, decimal)
    if is_text(sheet.column(index)):
        return is_leading
    is_unlike_a_gene = len(name) > 1 or name == "t"
    if np.isin(values[~np.isnan(values)], [0, 1]).all():
        return is_leading and is_unlike_a_gene
    mostly_rises = np.sum(values[1:] > values[:-1]) > _MOSTLY * (len(values) - 1)
    signs = [is_leading, is_unlike_a_gene, mostly_rises, _are_whole(values), values[0] == 0]
    return sum(map(bool, signs)) >= _ENOUGH_SIGNS


def _is_run(sheet: Sheet, index: int, decimal: str) -> bool:
    name = sheet.cells[0, index]
    if _RUN.fullmatch(name):
        return is_text(sheet.column(index)) or _are_whole(_numbers(sheet, index, decimal))
    return bool(_RUN_IF_TEXT.fullmatch(name)) and is_text(sheet.column(index))


def _refuse_unnamed_time(sheet: Sheet, genes: list[int], decimal: str) -> None:
    """Stop at a first column that counts up, under a name that we do not know, beside others that don't."""
    if (
        len(genes) < 2
        or len(sheet.cells) <= _MIN_SUSPICIOUS_ROWS
        or any(map(is_missing, sheet.column(genes[0])))
    ):
        return
    first, second = (_numbers(sheet, index, decimal) for index in genes[:2])
    if not np.isfinite(first).all() or first.max() <= 1:
        return
    steps = np.diff(first)
    steps = steps[(steps >= 0) | (first[1:] != first[0])]
    stands_out = _are_whole(first) and (not _are_whole(second) or not (second > 1).any())
    if (
        (steps >= 0).all()
        and 2 * len(steps) > len(first)
        and (stands_out or (first[0] == 0 and np.ptp(steps) < 1e-9))
    ):
        raise sheet.error(
            0,
            genes[0],
            "counts up like a time or a run. Name it with time= or run=, or pass time=None if it is a gene "
            "(--time, --run or --time none on the command line).",
        )
