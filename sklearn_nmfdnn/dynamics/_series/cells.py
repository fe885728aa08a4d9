"""The text of cells, as numbers and as times."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import inf, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_MISSING = {
    "",
    "-",
    "--",
    "–",
    "—",
    ".",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "nd",
    "n.d.",
    "null",
    "none",
}
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(_MISSING, nan)
_NUMBER = re.compile(
    r"[-+−]?(\d([\d.,]|[ '’\xa0\u202f]\d{3})*|[.,]\d+)(e[-+−]?\d+)?|true|false", re.IGNORECASE
)
# By the decimal mark: a number whose thousands are grouped, and the characters that may group them.
_GROUPING = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{others}]\d{{3}})+(\{mark}\d*)?")
    for mark, others in _GROUPING.items()
}
_LABELLED_NUMBER = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?)(\D*)")
_CLOCK = re.compile(r"\d+:\d\d")


def is_missing(cell: str) -> bool:
    """Tell whether a cell stands for a missing value."""
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number in any local spelling."""
    return _NUMBER.fullmatch(cell) is not None


def is_text(cells: Iterable[str]) -> bool:
    """Tell whether most of the cells that are not missing are something other than numbers."""
    return sum(-n if is_number(cell) else n for cell, n in Counter(cells).items() if not is_missing(cell)) > 0


def decimal_mark(cells: Sequence[str], separator: str) -> str:
    """Return the decimal mark that the numbers show, or raise with a cell that could be read both ways."""
    with_comma = [cell for cell in cells if "," in cell and is_number(cell)]
    if not with_comma:
        return "."
    with_point = [cell for cell in cells if "." in cell and is_number(cell)]
    # A number speaks for a mark if the other reading, as a group of thousands, is impossible.
    for_comma = sum(not _GROUPED["."].fullmatch(cell) for cell in with_comma)
    for_point = sum(not _GROUPED[","].fullmatch(cell) for cell in with_point)
    if for_comma or for_point:
        return "," if for_comma > for_point else "."
    if separator == ";" and not with_point:
        return ","
    raise ValueError(with_comma[0])


def read_numbers(cells: ArrayLike, decimal: str) -> np.ndarray:
    """Return the cells' numbers, with NaN for a missing one and infinity for one that is no number."""
    text = np.asarray(cells, object)
    if decimal == ".":
        with suppress(ValueError):
            return text.astype(float)
    return np.array([_read_number(cell, decimal) for cell in text.flat], float).reshape(text.shape)


def _read_number(cell: str, decimal: str) -> float:
    if _GROUPING[decimal][0] not in cell:
        try:
            return float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            pass
    if _GROUPED[decimal].fullmatch(cell):
        return _read_number(re.sub(f"[{_GROUPING[decimal]}]", "", cell), decimal)
    return _WORDS.get(cell.lower(), inf)


def read_times(cells: Sequence[str], decimal: str) -> np.ndarray:
    """Read numbers, labels such as ``t10`` or ``10 min``, durations or ISO dates. A bad cell gives NaN.

    Durations in mixed units, clock times and dates come out in hours.
    """
    codes, distinct = pd.factorize(np.asarray(cells, object))
    times = _read_labels(distinct.tolist()) if is_text(cells) else read_numbers(distinct, decimal)
    return np.where(np.isfinite(times), times, nan)[codes]


def _read_labels(cells: list[str]) -> np.ndarray:
    matches = [_LABELLED_NUMBER.fullmatch(cell) for cell in cells]
    if all(matches) and len({(m[1].lower(), m[3].strip().lower().rstrip("s")) for m in matches if m}) == 1:
        return np.array([float(m[2].replace(",", ".")) for m in matches if m])
    dates = pd.to_datetime(list(cells), format="ISO8601", errors="coerce", utc=True)
    if dates.notna().any():
        return ((dates - dates.min()) / pd.Timedelta(hours=1)).to_numpy()
    spelled = [
        cell + ":00" if _CLOCK.fullmatch(cell) else re.sub(r"(?<=[\d ])d$", "D", cell.lower())
        for cell in cells
    ]
    return (pd.to_timedelta(spelled, errors="coerce") / pd.Timedelta(hours=1)).to_numpy()
