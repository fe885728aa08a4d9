"""The network's edges, ranked."""

import pandas as pd

from .network import FittedNetwork

# An input that moves the probability by less than this is the network's rounding, not an edge.
_MIN_STRENGTH = 1e-4


def rank_regulators(network: FittedNetwork) -> pd.DataFrame:
    """List regulator, target, delay, sign and strength, strongest first.

    The strength is how far flipping the regulator moves the target's probability, in the mean over
    uniform histories. The sign is 1 if it mostly moves up with the regulator, and -1 otherwise.
    """
    targets, atoms = network.layout
    edges = [
        (atoms[column][0], targets[target], atoms[column][1], 1 if change >= 0 else -1, strength)
        for target, function in network.functions().items()
        for column, strength, change in zip(function.columns, *function.influence(), strict=True)
        if strength >= _MIN_STRENGTH
    ]
    table = pd.DataFrame(edges, columns=["regulator", "target", "delay", "sign", "strength"])
    table = table.astype({"delay": int, "sign": int, "strength": float})
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
