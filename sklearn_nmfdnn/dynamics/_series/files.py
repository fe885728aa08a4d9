"""Text files and workbooks to sheets, and errors that say which file and sheet they are from."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple
from unicodedata import normalize
from zipfile import BadZipFile

import pandas as pd

from ..._common.optional import require
from .._limits import MAX_CELLS
from .cells import is_number
from .sheet import Sheet
from .table import Line, find_table, read_text

type Source = str | PathLike[str] | IO[str]

_WORKBOOKS = (".xlsx", ".xlsm")


class Origin(NamedTuple):
    """Where a sheet is from."""

    file: str
    sheet: str = ""  # only in a workbook of several tables

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        """Put the file and the sheet before the message of a ``ValueError``."""
        try:
            yield
        except ValueError as error:
            place, message = self.file, str(error)
            if self.sheet:
                place += f", sheet {self.sheet!r}"
                message += " To read only some sheets, pass sheets= (--sheet)."
            raise ValueError(f"{place}{', ' if re.match('line [0-9]', message) else ': '}{message}") from None


def open_sheets(
    path: Source | Sequence[Source], decimal: str, encoding: str, sheets: Sequence[str] = ()
) -> Iterator[tuple[Origin, Sheet]]:
    """Yield the table in each text file, and in each sheet of a workbook that holds numbers."""
    if decimal not in ("auto", ".", ","):
        raise ValueError(f"decimal must be 'auto', '.' or ',', not {decimal!r}.")
    sources: Any = [path] if isinstance(path, str | PathLike) or hasattr(path, "read") else list(path)
    if not sources:
        raise ValueError("There is no file to read.")
    for source in sources:
        is_path = isinstance(source, str | PathLike)
        origin = Origin(str(source if is_path else getattr(source, "name", "<text>")))
        if not (is_path and origin.file.lower().endswith(_WORKBOOKS)):
            with origin.in_errors():
                sheet = read_text(_text_of(source, encoding), decimal)
            yield origin, sheet
            continue
        with origin.in_errors():
            tables = _read_workbook(Path(source).expanduser(), sheets)
        for name, lines in tables.items():
            origin = origin._replace(sheet=name if len(tables) > 1 else "")
            with origin.in_errors():
                sheet = find_table(lines, "\t", decimal)
            yield origin, sheet


def _text_of(source: Source, encoding: str) -> str:
    try:
        if isinstance(source, str | PathLike):
            text = Path(source).expanduser().read_text(encoding)
        else:
            text = source.read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ValueError(
            f"line {line}: the byte {error.object[error.start]:#x} is not {encoding} text. Save the sheet as "
            "'CSV UTF-8' or .xlsx, or name its encoding with encoding= (--encoding)."
        ) from None
    return normalize("NFC", text.removeprefix("\ufeff"))


def _read_workbook(path: Path, names: Sequence[str]) -> dict[str, list[Line]]:
    require("openpyxl", "excel")
    # openpyxl warns of styles and extensions that it would not write back.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            with pd.ExcelFile(file, engine="openpyxl") as book:
                frames = {name: _parse(book, name) for name in names or map(str, book.sheet_names)}
        except (BadZipFile, KeyError, SyntaxError) as error:
            raise ValueError(f"this is no intact workbook ({error}). Save it again as .xlsx.") from None
    tables = {
        name: [Line(number, tuple(map(_as_text, row))) for number, row in enumerate(frame.to_numpy(), 1)]
        for name, frame in frames.items()
    }
    tables = {name: lines for name, lines in tables.items() if _holds_levels(lines)}
    if not tables:
        raise ValueError(f"no sheet holds a table of numbers. Its sheets are {list(frames)}.")
    return tables


def _parse(book: Any, name: str) -> pd.DataFrame:
    if name not in book.sheet_names:
        raise ValueError(f"there is no sheet {name!r}. The sheets are {book.sheet_names}.")
    cells = book.book[name]
    if (cells.max_row or 0) * (cells.max_column or 0) > MAX_CELLS:
        raise ValueError(
            f"the sheet {name!r} spans {cells.calculate_dimension()}, and the limit is {MAX_CELLS:,} cells. "
            "Copy the table to a new workbook."
        )
    return pd.read_excel(book, name, header=None, dtype=object, na_filter=False)


def _as_text(value: Any) -> str:
    return value.isoformat() if isinstance(value, date) else normalize("NFC", str(value).strip())


def _holds_levels(lines: list[Line]) -> bool:
    """Tell a table from a sheet of remarks, in which no row has two numbers."""
    return any(sum(map(is_number, line.cells)) > 1 for line in lines)
