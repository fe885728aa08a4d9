"""Which columns hold times, runs and genes, in a sheet that has its genes in columns.

A column's name gives it its role, unless the name is so short that a gene may bear it: see ``doubts``.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import names
from .cells import is_text
from .doubts import Doubts
from .names import Role, Roles
from .sheet import Sheet

# Few gene symbols are longer than this, and none of those is a word for a role.
_SHORT_NAME = 5
# The columns that sample labels are split into.
_SPLIT = "sample name", "time of sample"


class Given(NamedTuple):
    """What the user says of the columns. ``time`` and ``run`` are a name, ``"auto"``, or ``None``."""

    time: str | None
    run: str | None
    keep: list[str]
    ignore: list[str]


def find_roles(sheet: Sheet, given: Given) -> Roles:
    """Sort the columns by their role."""
    for role, name in (("time", given.time), ("run", given.run)):
        if name not in (None, "auto", *sheet.header):
            raise ValueError(f"there is no {role} column {name!r}. The names begin {sheet.header[:5]}.")
    roles: Roles = defaultdict(list)
    doubts: Roles = defaultdict(list)
    for index, name in enumerate(sheet.header):
        role, is_sure = _proposed(sheet, index, name, given)
        (roles if is_sure else doubts)[role].append(index)
    if roles[Role.NAMES]:
        # No column of a long table is a gene, and its levels may well be called Mean.
        for role, columns in doubts.items():
            roles[Role.GENE if role == Role.TOTALS else role] += columns
    elif doubts:
        Doubts(sheet, roles, doubts).settle()
    _choose_times(sheet, roles, given)
    if roles[Role.TIME] and given.run == "auto":
        _drop_sample_names(sheet, roles)
    roles[Role.GENE].sort()
    roles[Role.RUN].sort()
    return roles


def with_labels_split(sheet: Sheet) -> Sheet:
    """Turn a first column of labels such as ``WT_2h`` into a run and a time column, if there are none."""
    labels = sheet.column(0)
    is_long = names.heads_genes(sheet.header[0]) and not sheet.transposed
    if is_long or not is_text(labels) or all(map(names.is_time_label, labels)):
        return sheet
    for index, name in enumerate(sheet.header[1:], 1):
        is_own = (
            names.is_time(name) or names.is_pseudotime(name) or names.is_run(name) or names.may_be_time(name)
        )
        if is_own and (not _may_be_gene(name) or name == "t" or is_text(sheet.column(index))):
            return sheet
    if (parts := names.split_sample_labels(labels)) is None:
        return sheet
    twice = np.r_[0, np.arange(len(sheet.header))]
    cells = sheet.cells[:, twice]
    cells[:, :2] = [_SPLIT, *parts]
    return replace(sheet, cells=cells, lines=sheet.lines[:, twice], columns=sheet.columns[:, twice])


def _proposed(sheet: Sheet, index: int, name: str, given: Given) -> tuple[Role, bool]:
    """Return the role that a column's name or text gives it, and whether that settles it."""
    seek_time, seek_run = given.time == "auto", given.run == "auto"
    if name in given.keep or name in given.ignore:
        return Role.GENE if name in given.keep else Role.IGNORED, True
    if name == given.run and not seek_run:
        return Role.RUN, True
    if index == 0 and (sheet.transposed or not name) and name not in (given.time, _SPLIT[0]):
        return _role_of_labels(sheet.column(0), seek_run), True
    if names.is_pseudotime(name):
        return Role.PSEUDOTIME if seek_time or name == given.time else Role.SPARE, True
    if names.is_time(name) if seek_time else name == given.time:
        return Role.TIME, True
    if names.is_note(name):
        return Role.LABELS, True
    if index and not names.may_have_role(name):
        return Role.GENE, True
    cells = sheet.column(index)
    holds_text, repeats = is_text(cells), len(set(cells)) < len(cells)
    is_sure = holds_text or not _may_be_gene(name) or (index, name) == (0, "t")
    if holds_text and names.heads_genes(name) and not sheet.transposed:
        return Role.NAMES, True
    if seek_time and names.may_be_time(name):
        return Role.TIME, is_sure
    names_runs = names.is_run(name) or (holds_text and names.is_run_if_text(name))
    if seek_run and names_runs and (repeats or not (index == 0 and holds_text)):
        return Role.RUN if repeats else Role.LABELS, is_sure
    if index == 0 and holds_text:
        return _role_of_labels(cells, seek_run), True
    if names.is_row_number(name) and not holds_text:
        return Role.COUNTER, is_sure
    return (Role.TOTALS, is_sure) if names.is_summary(name) else (Role.GENE, True)


def _may_be_gene(name: str) -> bool:
    return name.isalpha() and len(name) <= _SHORT_NAME and not names.is_time(name)


def _role_of_labels(cells: list[str], seek_run: bool) -> Role:
    if all(map(names.is_time_label, cells)):
        return Role.COUNTER
    return Role.RUN if seek_run and len(set(cells)) < len(cells) and is_text(cells) else Role.LABELS


def _choose_times(sheet: Sheet, roles: Roles, given: Given) -> None:
    """Leave one kind of time, and find the gene names of a long table under any heading."""
    may_be_long = len(roles[Role.GENE]) <= 2 and not roles[Role.NAMES]
    texts = [index for index in roles[Role.GENE] if may_be_long and is_text(sheet.column(index))]
    if roles[Role.RUN][:1] == [0] and not names.may_have_role(sheet.header[0]) and given.run == "auto":
        texts.append(0)
    has_time = roles[Role.TIME] or roles[Role.PSEUDOTIME]
    if has_time and not roles[Role.NAMES] and len(texts) == 1 == len({*roles[Role.GENE]} - {*texts}):
        roles[Role.GENE if texts[0] in roles[Role.GENE] else Role.RUN].remove(texts[0])
        roles[Role.NAMES] = texts
    if given.time == "auto" and not has_time and sheet.transposed:
        _refuse_odd_sample(sheet)
    labels_are_times = sheet.transposed or roles[Role.NAMES]
    if given.time == "auto" and not has_time and labels_are_times and roles[Role.COUNTER][:1] == [0]:
        roles[Role.TIME].append(roles[Role.COUNTER].pop(0))
    # Of two, such as "day" and "time", the one that tells more rows apart orders them.
    times = sorted(roles[Role.TIME], key=lambda index: -len(set(sheet.column(index))))
    n_used = 0 if roles[Role.PSEUDOTIME] else 1
    roles[Role.TIME], roles[Role.SPARE] = times[:n_used], roles[Role.SPARE] + times[n_used:]


def _drop_sample_names(sheet: Sheet, roles: Roles) -> None:
    """Take a column for no run if none of its values spans two times, as with a name for each sample."""
    time, runs = roles[Role.TIME][0], roles[Role.RUN]
    if not runs:
        return
    codes = pd.DataFrame({index: pd.factorize(sheet.filled_down(index))[0] for index in [time, *runs]})
    for index in list(runs) if codes[time].any() else []:
        if len(codes[[time, index]].drop_duplicates()) == codes[index].max() + 1:
            runs.remove(index)
            roles[Role.LABELS].append(index)
            if len(codes[[time, *runs]].drop_duplicates()) <= codes[index].max():
                raise sheet.error(
                    0,
                    index,
                    "names samples, and several are of one time. Add a column 'run', or average them with "
                    "ignore= (--ignore).",
                )


def _refuse_odd_sample(sheet: Sheet) -> None:
    """Stop at a heading that is no time among those that are, such as a gene's length."""
    odd = [row for row, label in enumerate(sheet.column(0), 1) if not names.is_time_label(label)]
    if 0 < 2 * len(odd) < len(sheet.cells) - 1:
        raise sheet.error(
            odd[0],
            0,
            "is not a time, as the other headings are. Give it one, leave it out with ignore= (--ignore), or "
            "take the columns in their order with time=None (--time none).",
        )
