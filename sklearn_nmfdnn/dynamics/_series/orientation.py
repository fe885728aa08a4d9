"""Whether the genes are in rows or in columns."""

from collections.abc import Iterator

import numpy as np

from . import names
from .cells import is_number, is_text
from .sheet import Sheet

# Rows from which the first column is judged.
_SAMPLE_ROWS = 100


def genes_are_in_rows(sheet: Sheet) -> bool:
    """Tell the orientation from the header and the first column, or refuse to guess."""
    corner, *across = sheet.header
    across = [name for name in across if not names.is_summary(name)]
    down = [label for label in sheet.column(0)[:_SAMPLE_ROWS] if not names.is_summary(label)] or [corner]
    times_across, times_down = _are_times(across), _are_times(down)
    names_down = is_text(down) and not times_down
    _refuse_edges(sheet, names_down)
    if names_down and times_across:
        return True
    is_timed = any(names.is_time(name) or names.is_pseudotime(name) for name in sheet.header)
    # After the names of genes or samples, a short name for the time may stand anywhere.
    is_described = names.is_run(corner) or any(map(names.heads_genes, sheet.header))
    leading = sheet.header if is_described else sheet.header[: 1 + names_down]
    if not times_across and (is_timed or any(map(names.may_be_time, leading))):
        return False
    if names.heads_genes(corner) and (is_text(down) or times_across):
        return True
    if any(names.is_time(label) or names.is_pseudotime(label) for label in down):
        return True
    if is_timed or names.may_be_time(corner) or names.heads_knockouts(corner):
        return False
    if (names.is_run(corner) or names.is_run_if_text(corner)) and len(set(down)) < len(down):
        return False
    # Under an empty corner, numbers that do not start like row numbers may be the genes' identifiers.
    counts_rows = is_text(across) and not is_text(down) and (corner or down[0] in ("0", "1"))
    if not names_down and (counts_rows or not times_across):
        return False
    if is_number(corner):
        raise sheet.error(0, 0, "is a number where a header should be. Put a gene's name above each column.")
    raise sheet.error(
        1,
        0,
        f"could be a gene or a time point, and so could {[*across, corner][0]!r} in the header. "
        "Say where the genes are: genes='rows' or 'columns' (--genes on the command line).",
    )


def _are_times(cells: list[str]) -> bool:
    are_samples = names.split_sample_labels(cells, need_units=True) is not None
    return are_samples or 2 * sum(map(names.is_time_label, cells)) > len(cells)


def _refuse_edges(sheet: Sheet, names_down: bool) -> None:
    if len(sheet.header) == 3 and names_down and (both := set(sheet.column(0)) & set(sheet.column(1)) - {""}):
        row = 1 + sheet.column(1).index(min(both))
        raise sheet.error(row, 1, "is in the first column too, so this is a list of edges and not a series.")


def transposed_blocks(sheet: Sheet) -> Iterator[Sheet]:
    """Yield each block of genes in rows, turned so that its genes are in columns."""
    genes = sheet.cells[:, 0]
    starts = np.flatnonzero(sheet.follows_break & (genes == genes[1]))
    for rows in np.split(np.arange(1, len(genes)), starts[starts > 1] - 1):
        block = sheet.select(rows).transpose()
        # A block may be shorter than the header that all of them share.
        last = max((row for row, cells in enumerate(block.cells) if any(cells[1:])), default=0)
        yield block.select(np.arange(1, last + 1))
