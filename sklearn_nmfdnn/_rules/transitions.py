"""Transitions as the engine reads them: what the columns mean, and which rows form a run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

_DELAYED_NAME = re.compile(r"(.*)\[-([1-9]\d*)\]", re.DOTALL)
# Noise is correlated within blocks of at most so many rows of a run; the cost grows with this.
_MAX_BLOCK = 32
# Gaps that differ from the usual one by less than this share say nothing of the rates.
_EVEN = 0.1

type Names = Sequence[str] | np.ndarray | None


@dataclass(frozen=True)
class Layout:
    """The users' names for the outputs and the inputs."""

    targets: list[str]
    atoms: list[tuple[str, int]]  # each column's variable and delay

    @cached_property
    def variables(self) -> list[str]:
        """Every name once: those of the columns, and then those of the other targets."""
        return list(dict.fromkeys([*(name for name, _ in self.atoms), *self.targets]))

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The variable of each column, and of each target."""
        place = {name: number for number, name in enumerate(self.variables)}
        of_columns = np.array([place[name] for name, _ in self.atoms])
        return of_columns, np.array([place[name] for name in self.targets])

    def find(self, atoms: Sequence[tuple[str, int]]) -> np.ndarray:
        """Return the column of each variable and delay, or -1 if there is none."""
        column_of = {atom: column for column, atom in enumerate(self.atoms)}
        return np.array([column_of.get(atom, -1) for atom in atoms], int)


def read_layout(n_columns: int, n: int, columns: Names, targets: Names, histories: bool) -> Layout:
    """Read the columns as ``gene[-k]`` if so named, else as variables x delay, else as plain inputs."""
    names = None if targets is None else [str(name) for name in targets]
    if columns is not None:
        matches = [(_DELAYED_NAME.fullmatch(name), name) for name in columns]
        atoms = [(match[1], int(match[2])) if match else (str(name), 1) for match, name in matches]
        variables = list(dict.fromkeys(name for name, _ in atoms))
        if names is None and len(variables) == n and histories:
            names = variables
    elif n_columns % n == 0 and histories:
        names = names or [f"x{i}" for i in range(n)]
        atoms = [(names[column % n], column // n + 1) for column in range(n_columns)]
    else:
        atoms = [(f"x{column}", 1) for column in range(n_columns)]
    return Layout(names or (["y"] if n == 1 else [f"y{i}" for i in range(n)]), atoms)


@dataclass(frozen=True)
class Transitions:
    """Histories and the states that follow them, with NaN for what was not observed."""

    X: np.ndarray  # (rows, columns)
    y: np.ndarray  # (rows, targets)
    layout: Layout
    gap: np.ndarray  # (rows,) time in units of the usual gap; infinite for a steady state
    weight: np.ndarray  # (rows,)
    allowed: np.ndarray  # (targets, columns)
    constants: dict[int, bool] = field(default_factory=dict)  # targets set aside, and whether each is high

    @cached_property
    def observed(self) -> list[int]:
        """The targets that are observed at all."""
        return np.flatnonzero(~np.isnan(self.y).all(axis=0)).tolist()

    @cached_property
    def own(self) -> np.ndarray:
        """The column of each target's last value, or -1."""
        return self.layout.find([(name, 1) for name in self.layout.targets])

    @cached_property
    def source(self) -> np.ndarray:
        """The target of which each column is a past value, or -1."""
        place = {name: target for target, name in enumerate(self.layout.targets)}
        return np.array([place.get(name, -1) for name, _ in self.layout.atoms], int)

    @cached_property
    def now(self) -> np.ndarray:
        """Each target's last value, (rows, targets)."""
        return np.where(self.own >= 0, self.X[:, self.own], np.nan)

    @cached_property
    def is_even(self) -> bool:
        """Whether all rows but the steady states span the usual gap."""
        return bool(np.allclose(self.gap[np.isfinite(self.gap)], 1, atol=_EVEN))

    @cached_property
    def follows(self) -> np.ndarray:
        """Whether each row starts in the state where the row above ended."""
        moved, timed = np.abs(self.now[1:] - self.y[:-1]), np.isfinite(self.gap)
        return np.r_[False, (moved == 0).any(axis=1) & ~(moved > 0).any(axis=1) & timed[1:] & timed[:-1]]

    @cached_property
    def runs(self) -> list[np.ndarray]:
        """The rows of each run."""
        return np.split(np.arange(len(self.X)), np.flatnonzero(~self.follows)[1:])

    @cached_property
    def blocks(self) -> np.ndarray:
        """The rows as a matrix padded with -1, whose lines hold whole runs where they fit."""
        pieces = [piece for run in self.runs for piece in np.array_split(run, -(-len(run) // _MAX_BLOCK))]
        size = max(map(len, pieces))
        lines: list[list[int]] = [[]]
        for piece in pieces:
            if len(lines[-1]) + len(piece) > size:
                lines.append([])
            lines[-1] += piece.tolist()
        return np.array([line + [-1] * (size - len(line)) for line in lines])

    @cached_property
    def apart(self) -> np.ndarray:
        """The time between any two rows of a block, (blocks, size, size); infinite across runs."""
        time = np.where(self.follows, np.roll(self.gap, 1), 0).cumsum()[self.blocks]
        run = np.where(self.blocks >= 0, (~self.follows).cumsum()[self.blocks], -1 - np.arange(time.shape[1]))
        return np.where(run[:, None] == run[..., None], np.abs(time[:, None] - time[..., None]), np.inf)

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> Transitions:
        """Apply a function to every level."""
        return replace(self, X=function(self.X), y=function(self.y))

    def without_constants(self) -> Transitions:
        """Set aside what never varies: such a target fits any model, and such a column explains nothing."""
        varies, moves = (
            np.fmin.reduce(part) < np.fmax.reduce(part) for part in (self.X, np.r_[self.now, self.y])
        )
        if not moves[self.observed].any():
            return self
        constants = {k: bool(np.fmax.reduce(self.y[:, k]) > 0.5) for k in self.observed if not moves[k]}
        y = np.where(moves, self.y, np.nan)
        return replace(self, y=y, allowed=self.allowed & varies, constants=constants)

    def shifted(self, lead: float) -> np.ndarray:
        """Return the columns as they were ``lead`` of a step later, or earlier if that is negative."""
        if not lead:
            return self.X
        if lead > 0:
            newer = self.layout.find([(name, delay - 1) for name, delay in self.layout.atoms])
            is_newest = (self.source >= 0) & (self.own[self.source] == np.arange(len(newer)))
            other = np.where(
                is_newest, self.y[:, self.source], np.where(newer >= 0, self.X[:, newer], np.nan)
            )
        else:
            other = np.where(self.follows[:, None], np.roll(self.X, 1, axis=0), np.nan)
        mixed = self.X + abs(lead) * (other - self.X)
        return np.where(np.isnan(other), self.X, np.where(np.isnan(self.X), other, mixed))

    def progress(self, kept: float | np.ndarray) -> np.ndarray:
        """Return how far each row gets towards a goal, in usual steps, if a usual step leaves ``kept``."""
        return (1 - np.power.outer(kept, self.gap)) / (1 - np.asarray(kept)[..., None])
