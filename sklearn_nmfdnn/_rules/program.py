"""Rules as a logic program, and edges as a table, in the users' names."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..dynamics import LogicProgram, Rule
from .formulas import to_expression
from .inference import SeriesInference
from .network import TargetFunction
from .reading import read_rule
from .transitions import Layout

# An edge that is less probable than this is not listed.
_MIN_PROBABILITY = 1e-4


class Edges(NamedTuple):
    """Each target's candidate regulators. All are (targets, slots), and a slot that is not used has zeros."""

    columns: np.ndarray
    probability: np.ndarray
    effect: np.ndarray | None = None  # the signed strength, if the network's own would not tell it


def to_program(layout: Layout, rules: dict[int, Rule], functions: dict[int, TargetFunction]) -> LogicProgram:
    """Collect the rules. A target that has a function and no rule yet gets the rule read from it."""
    read = {
        target: Rule(layout.targets[target], to_expression(read_rule(function), layout.atoms))
        for target, function in functions.items()
        if target not in rules
    }
    by_name = {rule.target: rule for _, rule in sorted((rules | read).items())}
    return LogicProgram(by_name, layout.variables, max(delay for _, delay in layout.atoms))


def collect_edges(inference: SeriesInference) -> Edges:
    """Return the shortlisted edges, with their effects in the mean over the rivals."""
    said = inference.regressions
    shape = (len(inference.model.data.own), said.columns.shape[1])
    columns, probability, effect = np.zeros(shape, int), np.zeros(shape), np.zeros(shape)
    columns[inference.targets], probability[inference.targets] = said.columns, inference.edges
    # Where no rival reads a regulator, the regressions give the sign.
    effect[inference.targets] = np.sign(said.jointly.sum(axis=2)) * np.finfo(np.float32).tiny
    for target, rivals, posterior in zip(
        inference.targets, inference.rivals, inference.posteriors, strict=True
    ):
        effect[target, : len(rivals.columns)] += posterior.formulas @ rivals.effects
    return Edges(columns, probability, effect)


def rank_regulators(layout: Layout, edges: Edges, functions: dict[int, TargetFunction]) -> pd.DataFrame:
    """List regulator, target, delay, sign, strength and probability, likeliest first."""
    rows = []
    for target, function in functions.items():
        columns, probability = edges.columns[target], edges.probability[target]
        if edges.effect is None:
            strength, effect = function.influence()
            # An input cannot move the target, in the mean, by more than its chance of being a regulator.
            probability = np.maximum((function.columns[:, None] == columns) @ probability, strength)
            columns = function.columns
        else:
            strength, effect = np.abs(edges.effect[target]), edges.effect[target]
        for column, change, size, chance in zip(columns, effect, strength, probability, strict=True):
            if chance >= _MIN_PROBABILITY:
                regulator, delay = layout.atoms[column]
                rows.append((regulator, layout.targets[target], delay, -1 if change < 0 else 1, size, chance))
    types = {"delay": int, "sign": int, "strength": float, "probability": float}
    table = pd.DataFrame(rows, columns=["regulator", "target", *types]).astype(types)
    return table.sort_values(["probability", "strength"], ascending=False, kind="stable", ignore_index=True)
