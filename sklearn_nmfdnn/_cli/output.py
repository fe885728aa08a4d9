"""Where a result may be written without harming what is there."""

from pathlib import Path

# `--output *.csv` would take the first table for the output.
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".xls", ".xlsx", ".ods"}


def check_output(path: Path, inputs: list[Path]) -> None:
    """Refuse a path that is an input, a table, or no place for a file."""
    if not path.resolve().parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist.")
    if not path.exists():
        return
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten. Choose another --output.")
    if not path.is_file() or path.suffix.lower() in _TABLE_SUFFIXES:
        raise ValueError(f"{path} exists and is not a .bnet file. Choose another --output.")
