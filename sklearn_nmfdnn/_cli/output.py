"""Writing a result without harming what is there."""

import os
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


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that it is never half written."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
