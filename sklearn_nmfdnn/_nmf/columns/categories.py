"""A categorical column of any size: 0/1 columns for its common levels, and a target encoding of all."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from .column import Column, Level
from .table import Part
from .tally import MIN_ROWS, Labels, Tally

# At most this many levels get a 0/1 column, which lets the network combine them with other columns.
SLOTS = 32
# With more levels than that, a 0/1 column takes this share of the rows.
MIN_SHARE = 0.01
# From this many levels, a column is also target-encoded.
MANY_LEVELS = 13
# A stream remembers at most this many levels that are still too rare to keep, by a checksum.
MAX_PENDING = 200_000


@dataclass(frozen=True)
class Categories:
    """Codes the levels of one column."""

    codes: dict[Level, int]  # by each level's canonical form, and by the text that it came as
    size: int  # the number of levels
    slots: int  # the first codes each have a 0/1 column
    spare: bool  # all other levels share one more
    tally: Tally | None
    pending: dict[int, int] = field(default_factory=dict)  # the folds, as bits, in which a level has been

    @property
    def width(self) -> int:
        """The number of columns that it adds to the table."""
        return self.slots + self.spare + (0 if self.tally is None else self.tally.sums.shape[2])

    @classmethod
    def fit(cls, column: Column, examples: Labels) -> Categories:
        """Choose the levels. One that keeps none has no width."""
        counts: dict[Level, int] = {}
        each = np.bincount(column.factors[0], minlength=len(column.levels)).tolist()
        for level, count in zip(column.levels, each, strict=True):
            counts[level] = counts.get(level, 0) + count
        kept = [level for level, count in counts.items() if count >= MIN_ROWS]
        kept.sort(key=lambda level: (-counts[level], repr(level)))
        slots = len(kept)
        if len(kept) > SLOTS:
            slots = sum(counts[level] >= MIN_SHARE * len(column.data) for level in kept[:SLOTS])
        elif len(kept) == len(counts) <= 2:
            kept, slots = kept[::-1], len(kept) - 1  # an unknown level then counts as the commoner one
        tally = Tally.empty(examples) if len(kept) >= MANY_LEVELS else None
        spare = tally is None and 0 < len(kept) < len(counts)
        return cls({}, 0, slots, spare, tally)._with(kept, column)

    @classmethod
    def for_stream(cls, examples: Labels) -> Categories:
        """Keep room for the levels to come."""
        return cls({}, 0, SLOTS, False, Tally.empty(examples))

    def _with(self, new: list[Level], column: Column) -> Categories:
        codes = self.codes | {level: code for code, level in enumerate(new, self.size)}
        spelled = zip(column.factors[1], column.levels, strict=True)
        codes |= {
            str(text): codes[level] for text, level in spelled if isinstance(text, str) and level in codes
        }
        return replace(self, codes=codes, size=self.size + len(new))

    def _admit(self, column: Column, examples: Labels) -> Categories:
        """Add the new levels that have by now been in enough different rows."""
        unknown = self._look_up(column) < 0
        if not unknown.any() or (self.tally is None and self.size >= self.slots):
            return self
        seen = np.zeros(len(unknown), np.int64)
        np.bitwise_or.at(seen, column.factors[0], 1 << examples.folds.astype(np.int64))
        pending, new = dict(self.pending) if len(self.pending) < MAX_PENDING else {}, {}
        for at in np.flatnonzero(unknown & (seen > 0)):
            key = zlib.crc32(ascii(column.levels[at]).encode())
            pending[key] = pending.get(key, 0) | int(seen[at])
            if pending[key].bit_count() >= MIN_ROWS:
                new[column.levels[at]] = pending.pop(key)
        return replace(self._with(list(new), column) if new else self, pending=pending)

    def _look_up(self, column: Column) -> np.ndarray:
        """Return the code of each distinct value, or -1."""
        codes = [self.codes.get(value) for value in column.factors[1]]
        if None in codes:
            known = zip(codes, column.levels, strict=True)
            codes = [self.codes.get(level, -1) if code is None else code for code, level in known]
        return np.array(codes, np.int32)

    def learn(self, column: Column, examples: Labels, *, admit: bool) -> tuple[Categories, list[Part]]:
        """Return the coder after these rows, and their cross-fitted columns."""
        coder = self._admit(column, examples) if admit else self
        if coder.tally is None:
            return coder, coder.read(column)
        codes = coder._look_up(column)[column.factors[0]]
        rows = np.flatnonzero(codes >= 0)
        members = sparse.coo_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), coder.size))
        tally = coder.tally.add(members, examples, ~examples.held_out)
        parts = replace(coder, tally=tally).read(column, examples.folds)
        if examples.held_out.any():
            tally = tally.add(members, examples, examples.held_out)
        return replace(coder, tally=tally), parts

    def read(self, column: Column, folds: np.ndarray | None = None) -> list[Part]:
        """Return the column's part of the table. A row with a fold is encoded without that fold."""
        codes = self._look_up(column)
        slots, effects = self.by_code(codes, by_fold=folds is not None)
        rows = column.factors[0]
        numbers = [effect[rows, 0 if folds is None else folds] for effect in np.moveaxis(effects, 2, 0)]
        return [Part(slots[rows], self.slots + self.spare, numbers)]

    def by_code(self, codes: np.ndarray, *, by_fold: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the 0/1 column and the target encoding of each code."""
        slots = np.where(codes < 0, self.slots, np.minimum(codes, self.slots))
        if self.tally is None:
            return slots, np.empty((len(codes), 1, 0))
        known = self.tally.effects(codes[codes >= 0], by_fold=by_fold)
        effects = np.zeros((len(codes), *known.shape[1:]), np.float32)
        effects[codes >= 0] = known
        return slots, effects
