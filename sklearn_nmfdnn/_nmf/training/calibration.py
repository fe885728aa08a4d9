"""The last touch to the output layer: how far it may stray from the baseline, and its level."""

from dataclasses import dataclass

import numpy as np

from ..losses import Loss
from ..mlp import Layer
from .dataset import Dataset
from .referee import mean_loss

# The candidate factors, and their log prior: most likely the networks are right, or there is no signal.
SCALES = np.linspace(0, 1.8, 19).clip(0.02)
LOG_PRIOR = np.r_[0.5, -abs(SCALES[1:] - 1) / 0.3]


@dataclass(frozen=True)
class Outputs:
    """The networks' mean output on some rows, with the rows' targets and weights."""

    output: np.ndarray
    Y: np.ndarray
    weights: np.ndarray

    @classmethod
    def on(cls, data: Dataset, rows: np.ndarray, output: np.ndarray) -> Outputs:
        """Look up the rows' targets and weights."""
        return cls(output, data.targets(rows), data.weights_of(rows))

    @classmethod
    def held_out(cls, data: Dataset, folds: list[np.ndarray], outputs: list[np.ndarray]) -> Outputs:
        """Pool the folds. Each has the mean output of the networks that held it out."""
        means = [np.mean(outputs[at :: len(folds)], axis=0) for at in range(len(folds))]
        return cls.on(data, np.concatenate(folds), np.concatenate(means))


def temperature(loss: Loss, rows: Outputs, centre: np.ndarray) -> float:
    """Return the posterior mean of the factor on the output's distance from its `centre`."""
    count = rows.weights.sum() ** 2 / np.square(rows.weights).sum()
    change = rows.output - centre
    losses = np.array(
        [mean_loss(loss, centre + scale * change, rows.Y, rows.weights) for scale in SCALES.tolist()]
    )
    # A regression's errors have an unknown spread, so its likelihood goes by their logarithm.
    costs = count * (losses if loss.classifies else loss.power * np.log(losses.clip(1e-12)) / 2) - LOG_PRIOR
    return float(np.average(SCALES, weights=np.exp(costs.min() - costs)))


def adjusted(layers: list[Layer], scale: float, shift: np.ndarray) -> list[Layer]:
    """Return the networks whose output is `scale` times theirs, plus `shift`."""
    weights, bias = layers[-1]
    return [*layers[:-1], (weights * scale, (bias * scale + shift).astype(bias.dtype))]
