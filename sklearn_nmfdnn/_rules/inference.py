"""The engine's run on one system: shortlist the regulators, search for rules, and weigh them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .bits import Bits
from .network import TargetFunction
from .observation import Observation
from .posterior import Posterior, weigh
from .regression import Regressions, regress
from .rivals import Rivals, find_rivals
from .sharing import share

# Beside the network's own inputs, synchronous rules may use the columns that correlate best, up to so many.
_MAX_COLUMNS = 128
# An edge that is less probable than this has no place in the best rule.
_UNLIKELY = 0.15


@dataclass(frozen=True)
class Inference:
    """What the transitions say of each observed target."""

    model: Observation
    targets: list[int]
    rivals: list[Rivals]
    posteriors: list[Posterior]

    def confidence(self, k: int, regulators: np.ndarray) -> float:
        """Return the probability that the k-th target reads all of its columns that are marked."""
        return float(self.posteriors[k].formulas @ self.rivals[k].reads[:, regulators].all(axis=1))


@dataclass(frozen=True)
class SeriesInference(Inference):
    """Where genes only tend to their rules, each edge also has a probability of its own."""

    regressions: Regressions
    edges: np.ndarray  # (targets, slots) of the shortlists
    is_calibrated: bool = False  # whether a meta-model gave them

    def confidence(self, k: int, regulators: np.ndarray) -> float:
        return float(self.edges[k, : len(regulators)][regulators].prod())

    def with_edges(self, edges: np.ndarray) -> Self:
        """Take a meta-model's probabilities of the edges, and replace the rules that need unlikely ones."""
        rivals = []
        for target, found, posterior, chances in zip(
            self.targets, self.rivals, self.posteriors, edges, strict=True
        ):
            barred = chances[: len(found.columns)] < _UNLIKELY
            if found.reads[posterior.formulas.argmax(), barred].any():
                found = find_rivals(self.model, target, found.columns, barred=barred)
            rivals.append(found)
        return replace(
            self, rivals=rivals, posteriors=weigh(rivals, self.model.shares), edges=edges, is_calibrated=True
        )


def infer(model: Observation) -> SeriesInference:
    """Search among the regulators that the regressions shortlist."""
    targets = model.data.observed
    said = regress(model.data, targets)
    rivals = [
        find_rivals(model, target, columns[is_open])
        for target, columns, is_open in zip(targets, said.columns, said.is_open, strict=True)
    ]
    posteriors, edges = weigh(rivals, model.shares), np.zeros(said.columns.shape)
    for row, found, posterior in zip(edges, rivals, posteriors, strict=True):
        read = posterior.formulas @ found.reads
        # The best formula with a column may be too unlikely to be among the rivals.
        row[: len(read)] = read + (1 - read) * posterior.formulas.max() * np.exp(-found.lag - 1)
    return SeriesInference(model, targets, rivals, posteriors, said, edges.clip(0, 1))


def infer_from_network(model: Bits, functions: dict[int, TargetFunction]) -> Inference:
    """Search from the functions of a network, which predicts the rules themselves if they are synchronous."""
    data, rivals = model.data, []
    targets = [target for target in data.observed if target in functions]
    for target in targets:
        columns, seen = np.flatnonzero(data.allowed[target]), ~np.isnan(data.y[:, target])
        if len(columns) > _MAX_COLUMNS:
            # A missing value counts as off here, where it only thins out the candidates.
            on, y = data.X[seen] == 1, data.y[seen, target]
            n_on = on.sum(axis=0)
            correlation = np.abs((y - y.mean()) @ on) / np.sqrt(n_on * (len(y) - n_on) + 1)
            correlation[data.own[target]] += np.inf if data.own[target] >= 0 else 0
            columns = columns[np.argsort(-correlation[columns], kind="stable")[:_MAX_COLUMNS]]
        function = functions[target]
        rivals.append(find_rivals(model, target, np.union1d(columns, function.columns), function))
    if not rivals:
        return Inference(model, [], [], [])
    rivals = share(model, targets, rivals, weigh(rivals, model.shares))
    return Inference(model, targets, rivals, weigh(rivals, model.shares))
