"""Synchronous attractors, which aeon does not search, from the SAT solver Glucose.

The method is Dubrova and Teslenko's (2011): ask for a run that has not reached a known cycle after so many
steps, and follow it to its cycle. When there is no such run, all cycles are known.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from ..._common.optional import require
from .._circuit import Circuit
from .._expression import FALSE, TRUE, Expression, literals

# Conflicts after which the solver comes back, so that the clock is read.
_CONFLICTS_A_TURN = 5_000


def search(
    expressions: Mapping[str, Expression], cases: Sequence[Mapping[str, int]], limit: int, seconds: float
) -> Iterator[np.ndarray]:
    """Yield each case's attractors, or raise ``OverflowError`` or ``TimeoutError`` at a limit."""
    solvers = require("pysat.solvers", "attractors")
    names = list(expressions)
    delay = max((delay for each in expressions.values() for _, delay, _ in literals(each)), default=1)
    for case in cases:
        held = {**expressions, **{name: TRUE if value else FALSE for name, value in case.items()}}
        circuit, found = Circuit(list(held.values()), names, delay), []
        with solvers.Glucose4() as solver:
            for cycle in _Runs(solver, circuit, len(names) * delay, time.monotonic() + seconds).cycles():
                states = cycle[:, : len(names)]
                found.append(np.where((states == states[0]).all(axis=0), states[0], np.nan))
                if len(found) > limit:
                    raise OverflowError
        yield np.array(found)


class _Runs:
    """All runs of some length, as clauses. A history is its bits in the order of the circuit's columns."""

    def __init__(self, solver: Any, circuit: Circuit, n_columns: int, deadline: float) -> None:
        self._solver, self._circuit, self._deadline = solver, circuit, deadline
        self._fresh = count(1)
        self._false = next(self._fresh)
        solver.add_clause([-self._false])
        self._last = [next(self._fresh) for _ in range(n_columns)]  # the literals of a run's last history
        self._n_steps = 0
        self._on_cycles: set[bytes] = set()

    def cycles(self) -> Iterator[np.ndarray]:
        """Yield the histories on each cycle."""
        while (history := self._unsettled()) is not None:
            if cycle := self._new_cycle_after(history):
                self._on_cycles.update(cycle)
                self._forbid(cycle)
                yield np.array([list(history) for history in cycle])
            else:
                for _ in range(1 + self._n_steps // 2):
                    self._add_step()
                self._forbid(sorted(self._on_cycles))

    def _unsettled(self) -> bytes | None:
        """Return the last history of a run that has not reached a known cycle."""
        exists = None
        while exists is None:
            self._check_clock()
            self._solver.conf_budget(_CONFLICTS_A_TURN)
            exists = self._solver.solve_limited(expect_interrupt=True)  # which leaves Ctrl-C to Python
        true = set(self._solver.get_model()) if exists else set()
        return (
            bytes(each in true if each > 0 else -each not in true for each in self._last) if exists else None
        )

    def _new_cycle_after(self, history: bytes) -> list[bytes]:
        visited: dict[bytes, int] = {}
        while history not in visited:
            if history in self._on_cycles:
                return []
            self._check_clock()
            visited[history] = len(visited)
            words = self._circuit.run(np.frombuffer(history, np.uint8).astype(np.uint64)[:, None])
            history = ((words & 1).astype(np.uint8).tobytes() + history)[: len(history)]
        return list(visited)[visited[history] :]

    def _add_step(self) -> None:
        self._check_clock()
        gates, outputs = self._circuit.gates()
        nodes = dict(enumerate([self._false, *self._last]))

        def literal_of(wire: int) -> int:
            return -nodes[wire >> 1] if wire & 1 else nodes[wire >> 1]

        for node, wires in gates:
            nodes[node] = gate = next(self._fresh)
            inputs = list(map(literal_of, wires))
            self._solver.append_formula(
                [[gate, *(-each for each in inputs)], *([-gate, each] for each in inputs)]
            )
        self._last = [*map(literal_of, outputs), *self._last][: len(self._last)]
        self._n_steps += 1

    def _forbid(self, histories: list[bytes]) -> None:
        for history in histories:
            self._solver.add_clause(
                [-each if bit else each for each, bit in zip(self._last, history, strict=True)]
            )

    def _check_clock(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError
