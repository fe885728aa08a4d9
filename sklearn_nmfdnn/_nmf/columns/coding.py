"""Each column's kind, decided once, and the table of numbers that follows from it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from .categories import SLOTS, Categories
from .column import GAPS, Column
from .dates import Dates, has_trend, parsed
from .source import Source
from .table import Part, Table, chunks
from .tally import Labels
from .text import Words, is_text

type Coder = Categories | Dates | Words


@dataclass(frozen=True)
class Coding:
    """The table has the numeric columns first, and then what each coder makes of its column."""

    kinds: list[str]
    numeric: list[int] = field(default_factory=list)  # positions in X
    coders: list[tuple[int, Coder | None]] = field(default_factory=list)  # None: numbers that came late
    dirty: list[int] = field(default_factory=list)  # numeric columns in which any text is a gap
    textual: list[int] = field(default_factory=list)  # columns that came as text
    framed: bool = False  # X had separate columns
    single: bool = False  # its numbers were float32
    bounded: bool = False  # the rows are dated, and later ones should not be taken beyond the fitted range

    def owners(self) -> np.ndarray:
        """Return the position in X of each column of the table."""
        derived = ([at] * (1 if coder is None else coder.width) for at, coder in self.coders)
        return np.array([*self.numeric, *(at for owners in derived for at in owners)], np.int64)

    def read(self, source: Source) -> Table:
        """Return the table of rows to predict."""
        parts = [part for at, coder in self.coders for part in self._read(at, coder, source.column(at))]
        return Table(self._numbers(source), source.shape[0], None, parts)

    def _read(self, position: int, coder: Coder | None, column: Column) -> list[Part]:
        return [Part(numbers=[self._column(position, column)])] if coder is None else coder.read(column)

    def _column(self, position: int, column: Column) -> np.ndarray:
        numbers = column.numbers(lenient=position in self.dirty)
        if numbers.dtype.kind == "f" and np.isinf(numbers).any():
            raise _infinite(column.name)
        return numbers

    def _numbers(self, source: Source) -> Any:
        if source.matrix is None or len(self.numeric) < source.shape[1]:
            return [self._column(at, source.column(at)) for at in self.numeric]
        matrix = source.matrix
        if sparse.issparse(matrix):
            for position in matrix.indices[np.isinf(matrix.data)]:
                raise _infinite(int(position))
        elif matrix.dtype.kind == "f":
            for rows in chunks(*matrix.shape):
                if np.isinf(matrix[rows]).any():
                    raise _infinite(source.name(int(np.isinf(matrix[rows]).any(0).argmax())))
        return matrix


def _infinite(name: Any) -> ValueError:
    return ValueError(f"Input X contains infinity in column {name!r}. Use NaN for a value that is missing.")


def learn_coding(
    known: Coding | None,
    source: Source,
    index: np.ndarray,
    examples: Labels,
    *,
    categorical: Collection[int] | None,
    stream: bool,
) -> tuple[Coding, Table]:
    """Return the coding after the rows `index`, and their table. None for `categorical` goes by the types.

    A `stream` keeps room for later levels, and gives a column that has been empty its kind once it can.
    """
    kinds = known.kinds if known else ["ignored"] * source.shape[1]
    coding = replace(known, kinds=list(kinds), coders=list(known.coders)) if known else Coding(list(kinds))

    def taken(position: int) -> Column:
        return source.column(position).take(index)

    column, is_sparse = cache(taken), sparse.issparse(source.matrix)
    trends, n_known = [], len(coding.coders)
    undecided = [at for at, kind in enumerate(kinds) if kind == "ignored"] if stream or not known else []
    coders: list[Coder]
    for position in undecided:
        # A matrix is not read column by column, and a large frame's numbers are not copied.
        whole = None if source.columns is None else source.columns[position]
        declared = bool(whole and whole.declared) if categorical is None else position in categorical
        if not declared and (whole is None or (whole.distinct is None and not whole.is_time)):
            first = whole.data[index[0]] if whole else 0 if is_sparse else source.matrix[index[0], position]
            kind, coders = "ignored" if np.isnan(first) and taken(position).is_empty else "numeric", []
        else:
            kind, coders = _decide(column(position), examples, declared=declared, stream=stream)
            if any(isinstance(value, str) for value in column(position).distinct or ()):
                coding = replace(coding, textual=sorted({*coding.textual, position}))
            if kind == "numeric":
                coding = replace(coding, dirty=[*coding.dirty, position])
        coding.kinds[position] = kind
        if kind == "numeric" and known:
            coding.coders.append((position, None))
        elif kind == "numeric":
            coding.numeric.append(position)
        coding.coders.extend((position, coder) for coder in coders)
        if coders and isinstance(coders[0], Dates) and not coders[0].is_duration:
            trends.append(has_trend(parsed(column(position)) or column(position), examples))

    if not coding.numeric and not coding.coders:
        # With nothing to go by, the network gets one constant input, and learns the mean.
        coding.coders.append((0, Categories({}, 0, 0, True, None)))
    parts: list[Part] = []
    for at, (position, coder) in enumerate(coding.coders):
        if coder is None:
            parts += coding._read(position, None, column(position))
        else:
            coder, more = coder.learn(column(position), examples, admit=stream or at < n_known)
            coding.coders[at] = position, coder
            parts += more
    if trends and not stream:
        coding = replace(coding, bounded=not any(trends))
    table = Table(coding._numbers(source), len(index), index, parts)
    if not known:
        framed = source.names is not None or source.matrix is None
        coding = replace(coding, framed=framed, single=table.dtype == np.float32)
    return coding, table


def _decide(column: Column, examples: Labels, *, declared: bool, stream: bool) -> tuple[str, list[Coder]]:
    """Return a column's kind, and the coders of all but its plain numbers."""
    if column.is_empty:
        return "ignored", []
    if not declared and (times := parsed(column)) and not times.is_empty:
        return "datetime", [Dates.fit(times, examples, stream=stream)]
    levels = Categories.for_stream(examples) if stream else Categories.fit(column, examples)
    coders: list[Coder] = [levels] if levels.width else []
    if not declared:
        numbers = [level for level in column.levels if isinstance(level, int | float)]
        words = [level for level in column.levels if isinstance(level, str)]
        whole = all(isinstance(number, int) for number in numbers)
        # Whole numbers that are text for no reason, such as postcodes, are codes. With a reason they may be.
        unusual = sum(word.strip().lower() not in GAPS for word in words)
        if len(numbers) > max(2, 4 * unusual) and (words or not whole):
            return "numeric", coders if whole and len(numbers) > SLOTS else []
        if (
            len(words) > (0 if stream else SLOTS)
            and is_text(column)
            and (text := Words.fit(column, examples))
        ):
            return "text", [text, *coders]
    return "categorical" if coders else "ignored", coders
