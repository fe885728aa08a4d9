"""Results on disk. One may replace only a file of its own kind."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._common.files import replacing

if TYPE_CHECKING:
    import pandas as pd

EDGE_COLUMNS = ["regulator", "target", "delay", "sign", "probability"]
PAGE_MARK = '<meta name="generator" content="nmfdnn">'
# A file's kind shows within so many characters, even after the comments on 10,000 renamed genes.
_HEAD = 1_000_000
# A spreadsheet runs a cell that starts with one of these as a formula.
_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r")


class Kind(NamedTuple):
    """A kind of result."""

    option: str
    name: str
    matches: Callable[[Path, str], bool]


def _is_network(path: Path, text: str) -> bool:
    from ..dynamics._bnet import has_header, read_bnet

    try:
        # Only the suffix tells a network without a header from a table of two columns of words.
        return has_header(text) or (path.suffix.lower() == ".bnet" and bool(read_bnet(text)))
    except ValueError:
        return False


def _is_edges(_: Path, text: str) -> bool:
    return text.partition("\n")[0] == ",".join(EDGE_COLUMNS)


KINDS = [
    Kind("output", "a .bnet file", _is_network),
    Kind("edges", "a table of edges", _is_edges),
    Kind("report", "a report", lambda _, text: text.startswith("<!doctype html>") and PAGE_MARK in text),
]


def check_outputs(paths: dict[Kind, Path], inputs: list[Path]) -> None:
    """Refuse a path that is an input, another output, a file of another kind, or no place for a file."""
    places: dict[Path, Kind] = {}
    for kind, path in paths.items():
        if (first := places.setdefault(path.resolve(), kind)) != kind:
            raise ValueError(
                f"{path} is both the --{first.option} and the --{kind.option}. Give each its own file."
            )
        if not path.resolve().parent.is_dir():
            raise ValueError(f"{path}: the folder {path.parent} does not exist.")
        if not path.exists():
            continue
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another --{kind.option}.")
        if not path.is_file() or (path.stat().st_size and not kind.matches(path, _head(path))):
            raise ValueError(
                f"{path} exists and is not {kind.name}, so it stays. Choose another --{kind.option}."
            )


def _head(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_HEAD)


def write(path: Path, text: str) -> None:
    """Replace a file in one step."""
    with replacing(path) as file:
        file.write(text.encode())


def to_csv(table: pd.DataFrame) -> str:
    """Write a table in which no name can run as a formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_STARTS_FORMULA) else cell

    return (
        table.map(as_text)
        .rename(columns=as_text)
        .to_csv(index=False, float_format="%.10g", lineterminator="\n")
    )
