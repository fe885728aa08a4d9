"""A fitted network as a logic program in the users' names."""

import numpy as np

from ..dynamics import LogicProgram, Rule
from .formulas import to_expression
from .network import FittedNetwork, TargetFunction
from .posterior import weigh
from .reading import read_rule
from .rivals import find_rivals
from .verdict import judge


def extract_program(
    network: FittedNetwork, X: np.ndarray | None = None, y: np.ndarray | None = None
) -> LogicProgram:
    """Read a rule for each target and, given the transitions, weigh it against its rivals there."""
    if (X is None) != (y is None):
        raise ValueError("extract_program takes both X and y, or neither.")
    targets, atoms = network.layout
    functions, rules = network.functions(), {}
    if X is not None and y is not None:
        if len(levels := X[(X != 0) & (X != 1) & ~np.isnan(X)]):
            raise ValueError(f"X holds {levels[0]:g}, and rules need 0 and 1. Binarise it with Binarizer.")
        rules = _checked_rules(network, functions, X.astype(np.float32), y.astype(np.float32))
    for target in functions.keys() - rules.keys():
        rules[target] = Rule(targets[target], to_expression(read_rule(functions[target]), atoms))
    variables = list(dict.fromkeys([*(name for name, _ in atoms), *targets]))
    delay = max(steps for _, steps in atoms)
    return LogicProgram({targets[target]: rules[target] for target in functions}, variables, delay)


def _checked_rules(
    network: FittedNetwork, functions: dict[int, TargetFunction], X: np.ndarray, y: np.ndarray
) -> dict[int, Rule]:
    """Return the rules, with their evidence, of the targets that ``y`` observes."""
    targets, atoms = network.layout
    column_of = {atom: column for column, atom in enumerate(atoms)}
    rivals = {}
    for target, function in functions.items():
        if not np.isnan(y[:, target]).all():
            allowed = np.ones(len(atoms), bool) if network.allowed is None else network.allowed[target]
            rivals[target] = find_rivals(
                function, X, y[:, target], allowed, column_of.get((targets[target], 1))
            )
    posteriors = weigh(list(rivals.values()), *X.shape) if rivals else []
    return {
        target: Rule(targets[target], *judge(rivals[target], posterior, atoms))
        for target, posterior in zip(rivals, posteriors, strict=True)
    }
