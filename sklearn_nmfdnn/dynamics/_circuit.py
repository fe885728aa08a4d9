"""The T_P operator as layers of AND gates on bit-packed rows, at a few numpy calls a layer."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np

from ._expression import Expression

# A wire is twice its node's number, plus one if it is negated. Node 0 is always false.
_FALSE, _TRUE = 0, 1


class Circuit:
    """Expressions over the columns of a history: all variables one step back, then two, and so on."""

    def __init__(self, expressions: Sequence[Expression], variables: Sequence[str], delay: int) -> None:
        self._place = {name: place for place, name in enumerate(variables)}
        self._n_columns = len(variables) * delay
        self._depths = [0] * (1 + self._n_columns)
        self._gates: dict[int, list[tuple[int, list[int]]]] = defaultdict(list)
        self._output_wires = [self._wire(expression) for expression in expressions]
        self._outputs = _unpack_wires(self._output_wires)
        self._layers = []
        for depth in sorted(self._gates):
            nodes, inputs = zip(*self._gates[depth], strict=True)
            starts = np.array([0, *accumulate(map(len, inputs[:-1]))])
            self._layers.append((np.array(nodes), starts, *_unpack_wires(list(chain(*inputs)))))

    def run(self, columns: np.ndarray) -> np.ndarray:
        """Map packed input columns, (columns, words), to packed outputs, (expressions, words)."""
        values = np.zeros((len(self._depths), columns.shape[1]), np.uint64)
        values[1 : 1 + self._n_columns] = columns
        for nodes, starts, sources, flips in self._layers:
            values[nodes] = np.bitwise_and.reduceat(values.take(sources, axis=0) ^ flips, starts)
        sources, flips = self._outputs
        return values.take(sources, axis=0) ^ flips

    def gates(self) -> tuple[list[tuple[int, list[int]]], list[int]]:
        """Return each gate's node and input wires, in the order of evaluation, and the output wires."""
        return [gate for depth in sorted(self._gates) for gate in self._gates[depth]], self._output_wires

    def iterate(
        self, start: np.ndarray, held: list[int], values: np.ndarray, updated: np.ndarray | None = None
    ) -> np.ndarray:
        """Continue packed states, (times, variables, words), for a step a row of ``values``.

        The variables ``held`` take the words in ``values`` in place of their outputs. If ``updated`` is
        given, packed like the states, only its bits follow their rules in each step.
        """
        n_steps, delay = len(values), self._n_columns // len(self._place)
        # Newest first, so that a history is a slice in the order of the columns.
        states = np.concatenate([np.empty((n_steps, *start.shape[1:]), np.uint64), start[::-1]])
        may_cycle = updated is None and bool((values == values[:1]).all())
        landmark, landmark_step = b"", 0
        for step in range(n_steps):
            row = n_steps - 1 - step
            history = states[row + 1 : row + 1 + delay]
            # Brent's cycle detection. Once on an attractor, the rest is a copy of its last period.
            if (seen := history.tobytes()) == landmark and may_cycle:
                states[: row + 1] = states[row + 1 + np.arange(-row - 1, 0) % (step - landmark_step)]
                break
            if step.bit_count() <= 1:
                landmark, landmark_step = seen, step
            states[row] = self.run(history.reshape(self._n_columns, start.shape[2]))
            if updated is not None:
                states[row] = states[row] & updated[step] | history[0] & ~updated[step]
            if held:
                states[row, held] = values[step, :, None]
        return states[::-1]

    def _wire(self, expression: Expression) -> int:
        match expression:
            case ("var", name, delay):
                return 2 * (1 + (delay - 1) * len(self._place) + self._place[name])
            case ("not", operand):
                return self._wire(operand) ^ 1
            case ("and", *operands):
                return self._and([self._wire(operand) for operand in operands])
            case ("or", *operands):
                return self._and([self._wire(operand) ^ 1 for operand in operands]) ^ 1
            case _:
                return self._at_least(expression[1], [self._wire(operand) for operand in expression[2:]])

    def _and(self, wires: list[int]) -> int:
        if not wires:
            return _TRUE
        node, depth = len(self._depths), 1 + max(self._depths[wire >> 1] for wire in wires)
        self._depths.append(depth)
        self._gates[depth].append((node, wires))
        return 2 * node

    def _at_least(self, k: int, wires: list[int]) -> int:
        # reached[j]: j or more of the wires so far are true.
        reached = [_TRUE] + [_FALSE] * k
        for wire in wires:
            for j in range(k, 0, -1):
                reached[j] = self._and([reached[j] ^ 1, self._and([reached[j - 1], wire]) ^ 1]) ^ 1
        return reached[k]


def _unpack_wires(wires: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return each wire's node, and the word that negates it or leaves it be."""
    codes = np.array(wires, np.int64)
    return codes >> 1, (-(codes & 1)).view(np.uint64)[:, None]


def pack(bits: np.ndarray) -> np.ndarray:
    """Pack the last axis of a Boolean array into 64-bit words."""
    *leading, n_bits = bits.shape
    packed = np.zeros((*leading, 8 * -(-n_bits // 64)), np.uint8)
    packed[..., : -(-n_bits // 8)] = np.packbits(bits, axis=-1)
    return packed.view(np.uint64)


def unpack(words: np.ndarray, n_bits: int) -> np.ndarray:
    """Undo :func:`pack`, to 0/1 in int8."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=n_bits).view(np.int8)
