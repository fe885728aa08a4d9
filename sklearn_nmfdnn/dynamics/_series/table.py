"""Find the table in a file: its separator, its header, and where its rows break."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._limits import MAX_CELLS
from .cells import decimal_mark, is_missing, is_number
from .names import is_time, is_time_label, is_unit, may_be_time
from .sheet import Sheet

# In order of preference, where two split the file equally well.
_SEPARATORS = "\t;,| "
# The start of a file, from which its separator and its width are judged.
_SAMPLE_LINES, _SAMPLE_WIDTH = 60, 256


class Line(NamedTuple):
    """A record of the file."""

    number: int
    cells: tuple[str, ...]  # unlike lists, these cost the garbage collector nothing


def read_text(text: str, decimal: str) -> Sheet:
    """Return the table in a file's text."""
    # With semicolons or tabs the commas are decimal ones, so the most numbers decide, not the most marks.
    present = [mark for mark in _SEPARATORS if mark in text] or [","]
    separator = present[0] if len(present) == 1 else max(present, key=lambda mark: _n_numbers(text, mark))
    _check_size(text.count(separator))
    has_commas = ('"' if separator == "," else ",") in text
    return find_table(_split(text, separator), separator, decimal if has_commas or decimal != "auto" else ".")


def find_table(lines: list[Line], separator: str, decimal: str) -> Sheet:
    """Return the table among titles, comments and blank lines."""
    numeric = list(islice((line for line in lines if any(map(is_number, line.cells))), _SAMPLE_LINES))
    if not numeric:
        raise ValueError("found no numbers. The file needs a header and then a table of levels.")
    start = _find_header(lines, numeric)
    (number, (corner, *across)), body = lines[start], lines[start + 1 :]
    corner = re.sub(r"^#\s*", "", corner)
    header = Line(number, (corner, *across) if corner or separator != " " else tuple(across))
    rows, follows_break = _data_rows(body, header)
    if not rows:
        raise ValueError(f"line {header.number}: no row of numbers follows this header.")
    if _lacks_corner(header, rows, separator):
        header = Line(number, ("", *header.cells))
    sheet = _to_sheet([header, *rows], [False, *follows_break])
    return replace(sheet, decimal=_decimal_of(sheet, separator) if decimal == "auto" else decimal)


def _check_size(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise ValueError(
            f"found {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Keep the genes of interest."
        )


def _decimal_of(sheet: Sheet, separator: str) -> str:
    cells = sheet.cells.ravel().tolist()
    try:
        return decimal_mark(cells, separator)
    except ValueError as error:
        row, column = divmod(cells.index(error.args[0]), sheet.cells.shape[1])
        problem = "may have a decimal comma or a thousands comma. Pass decimal=',' or '.' (--decimal)."
        raise sheet.error(row, column, problem) from None


def _split(text: str, separator: str) -> list[Line]:
    if separator == " ":
        text = "\n".join(line.strip() for line in text.splitlines())
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines, number = [], 1
    try:
        for cells in reader:
            lines.append(Line(number, tuple(map(str.strip, cells))))
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}. Is a quotation mark left open?") from None
    if lines and reader.line_num > lines[-1].number and text.count('"') % 2:
        raise ValueError(f"line {lines[-1].number}: a quotation mark is left open, and swallows the rest.")
    return lines


def _n_numbers(text: str, separator: str) -> int:
    """Count the numbers that a separator sets free at the start of the file."""
    lines = islice(filter(str.strip, (line[0] for line in re.finditer(r".+", text))), _SAMPLE_LINES)
    # Every separator sees the same stretch of a line, so that none gains from a longer one.
    cells = (cell for line in lines for cell in line[:_SAMPLE_WIDTH].split(separator))
    return sum(is_number(cell.strip(' "\t')) for cell in cells if separator != "," or ";" not in cell)


def _n_filled(line: Line) -> int:
    return len(line.cells) - line.cells.count("")


def _reach(line: Line) -> int:
    return next((place for place in range(len(line.cells), 0, -1) if line.cells[place - 1]), 0)


def _find_header(lines: list[Line], numeric: list[Line]) -> int:
    """Return the first line that spans the table, or a fuller line of names below it. The rest are titles."""
    width = sorted(map(_n_filled, numeric))[len(numeric) // 2]
    reach = max(Counter(map(_reach, numeric)).items(), key=lambda item: item[::-1])[0]
    header = None
    for index, line in enumerate(lines):
        filled = _n_filled(line)
        if header is None:
            if 2 * filled > width and _reach(line) >= reach - 1:
                header = index
        elif filled:
            if not _is_title_of(lines[header], line):
                break
            header = index
    return header if header is not None else lines.index(numeric[0])


def _is_title_of(upper: Line, lower: Line) -> bool:
    """Tell a title above a header from a header above its units or its first row."""
    words = list(filter(None, lower.cells))
    if any(map(is_number, words)):
        return False
    if upper.cells[0].startswith("#") or len(words) > _n_filled(upper):
        return True
    are_names = len(set(words)) == _n_filled(upper) and not any(map(is_missing, words))
    if not are_names or 2 * sum(map(is_unit, words)) > len(words):
        return False
    return any(is_time(word) or may_be_time(word) for word in words) or not any(map(is_time, upper.cells))


def _data_rows(body: list[Line], header: Line) -> tuple[list[Line], list[bool]]:
    """Drop comments. Drop blank lines, captions and repeats of the header too, and mark them."""
    rows, follows_break, broken = [], [], False
    is_wide = _n_filled(header) > 1
    for line in body:
        # A full row that is not the header, as nearly all are, needs no closer look.
        if (
            not all(line.cells)
            or len(line.cells) < 2
            or line.cells[0][0] == "#"
            or line.cells == header.cells
        ):
            filled, first = _n_filled(line), next(filter(None, line.cells), "")
            if first[:1] == "#" and not is_missing(first) and not any(map(is_number, line.cells[1:])):
                continue
            is_alone = is_wide and filled == 1 and line.cells[0]
            is_caption = is_alone and not (is_number(first) or is_missing(first) or is_time_label(first))
            if not filled or is_caption or (line.cells == header.cells and not is_number(first)):
                broken = True
                continue
        rows.append(line)
        follows_break.append(broken)
        broken = False
    return rows, follows_break


def _lacks_corner(header: Line, rows: list[Line], separator: str) -> bool:
    """Tell whether the rows have names with no header cell above them, as R writes them."""
    if any(len(row.cells) != len(header.cells) + 1 for row in rows) or not any(row.cells[-1] for row in rows):
        return False
    # Between commas, a number too many may as well come from a decimal comma.
    is_clear = separator != "," or not is_number(rows[0].cells[0])
    return is_clear and len({row.cells[0] for row in rows}) == len(rows)


def _to_sheet(lines: list[Line], follows_break: list[bool]) -> Sheet:
    """Pad short rows, and drop empty columns."""
    width = len(lines[0].cells)
    for line in lines:
        if len(line.cells) > width and (reach := _reach(line)) > width:
            raise ValueError(
                f"line {line.number}: {line.cells[reach - 1][:60]!r} is in column {reach}, "
                f"but the header on line {lines[0].number} has only {width}."
            )
    _check_size(len(lines) * width)
    cells = np.array([line.cells[:width] + ("",) * (width - len(line.cells)) for line in lines], object)
    used = np.flatnonzero([any(column) for column in cells.T])
    numbers, columns = np.broadcast_arrays(np.c_[[line.number for line in lines]], used + 1)
    return Sheet(cells if len(used) == width else cells[:, used], numbers, columns, np.array(follows_break))
