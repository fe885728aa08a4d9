"""Files of steady states."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._arguments import as_list
from .._transitions import KNOCKOUT
from . import names
from .cells import is_missing, is_text
from .files import Source, open_sheets
from .read import same_genes
from .sheet import Sheet


def read_steady_states(
    path: Source | Sequence[Source],
    *,
    ignore: Sequence[str] = (),
    decimal: str = "auto",
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read steady states of the wild type and of knock-outs, with a row a state and a column a gene.

    A column ``knockout`` names the gene, or several as ``a+b``, and is empty or ``WT`` for the wild type.
    Without it, a single row is the wild type, and row i of a square table has gene i knocked out. A
    table that has a column ``WT`` and its genes in rows is turned.

    Parameters
    ----------
    path : path, open text file, or a list of them
    ignore, decimal, encoding
        As in :func:`read_series`.

    Returns
    -------
    DataFrame
        The column ``knockout``, with ``""`` for the wild type, and then the genes. Pass it to
        :func:`make_transitions` as ``steady_states``.

    Examples
    --------
    >>> from io import StringIO
    >>> from sklearn_nmfdnn.dynamics import read_steady_states
    >>> read_steady_states(StringIO("a,b\\n0,0.9\\n0.2,0\\n"))
      knockout    a    b
    0        a  0.0  0.9
    1        b  0.2  0.0
    """
    tables: list[pd.DataFrame] = []
    for origin, sheet in open_sheets(path, decimal, encoding):
        with origin.in_errors():
            table = _read_sheet(sheet.without_units().without_totals(), as_list(ignore))
            table.attrs["file"] = origin.file
            tables.append(same_genes(table, tables[0]) if tables else table)
    return pd.concat(tables, ignore_index=True)


def _read_sheet(sheet: Sheet, ignore: list[str]) -> pd.DataFrame:
    corner, *across = sheet.header
    is_turned = (not corner or names.heads_genes(corner)) and any(map(names.is_wild_type, across))
    sheet = sheet.transpose() if is_turned else sheet
    header = [KNOCKOUT, *sheet.header[1:]] if is_turned else sheet.header
    if times := [index for index, name in enumerate(header) if names.is_time(name) and name not in ignore]:
        raise sheet.error(0, times[0], "holds times, so this is a series and not a table of steady states.")
    labels = [index for index, name in enumerate(header) if names.heads_knockouts(name)]
    if not labels and not header[0] and is_text(sheet.column(0)):
        labels = [0]
    unused = {*labels, *([] if header[0] else [0])}
    table = sheet.levels(
        [
            i
            for i, name in enumerate(header)
            if i not in unused and name not in ignore and not names.is_note(name)
        ],
        f"Call it {KNOCKOUT!r} if it names the knocked-out genes, or name it with ignore= (--ignore).",
    )
    if labels:
        cells = sheet.column(labels[0])
        is_wild = [c not in table.columns and (is_missing(c) or names.is_wild_type(c)) for c in cells]
        knockouts = np.where(is_wild, "", cells).tolist()
    else:
        knockouts = _implied_knockouts(table)
    return pd.concat([pd.Series(knockouts, name=KNOCKOUT), table], axis=1)


def _implied_knockouts(table: pd.DataFrame) -> list[str]:
    if len(table) == 1:
        return [""]
    advice = f"Add a column {KNOCKOUT!r} that names each row's gene, and is empty for the wild type."
    if len(table) != table.shape[1]:
        raise ValueError(f"there are {len(table)} rows for {table.shape[1]} genes. {advice}")
    if 4 * (np.diagonal(table) > table.median()).sum() > len(table):
        raise ValueError(f"gene i is often high in row i, so that cannot be its knock-out. {advice}")
    return list(table.columns)
