import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn.dynamics import LogicProgram


class Laboratory:
    """A planted network, measured in ways that owe nothing to the meta-model's simulator."""

    program = LogicProgram({"a": "!d", "b": "a", "c": "a & !e", "d": "b | c", "e": "!f", "f": "c"})
    edges = frozenset((name, rule.target) for rule in program.rules.values() for name, _ in rule.regulators)

    def levels(self, seed=0, n_runs=12, times=tuple(range(12)), knocked_out=None):
        """Each gene heads for its rule on which genes are above one half. The first run has the knock-out."""
        rng, genes = np.random.default_rng(seed), self.program.variables
        x, rate, course = rng.random((n_runs, 6)), np.linspace(0.04, 0.08, 6), []
        for _ in range(8 * times[-1] + 1):
            x[0, np.equal(genes, knocked_out or "")] = 0
            course.append(x)
            x = x + rate * (self.program.step(x + rng.normal(0, 0.12, x.shape) > 0.5) - x)
        measured = (
            np.stack(course[::8], 1)[:, list(times)] + 0.1 + rng.normal(0, 0.015, (n_runs, len(times), 6))
        )
        index = pd.Index(times, name="time")
        return [pd.DataFrame(run * [1, 10, 100, 1, 10, 100], index, genes) for run in measured]

    def bits(self, seed=0, n_runs=30, chance=0.3):
        rng = np.random.default_rng(seed)
        course = [rng.integers(2, size=(n_runs, 6))]
        for _ in range(9):
            course.append(
                np.where(rng.random((n_runs, 6)) < chance, self.program.step(course[-1]), course[-1])
            )
        return [pd.DataFrame(run, columns=self.program.variables) for run in np.stack(course, 1)]

    def n_right(self, learned):
        """Count the rules that agree with the planted ones in every state."""
        states = np.array(list(np.ndindex((2,) * 6)))
        return (learned.step(states) == self.program.step(states)).all(axis=0).sum()


@pytest.fixture(scope="session")
def lab():
    return Laboratory()
