"""Measures a group of networks on held-out rows as it trains, and keeps its best state."""

import numpy as np

from ..losses import Loss
from ..mlp import Layer, mapped, select
from .dataset import Dataset
from .job import Check

# The average of the weights spans about one part in this many of the steps so far.
AVERAGE_SPAN = 8
# Unless the user asked for the best score, a later state wins within this share of the chance variation.
LENIENCE = 0.3


def mean_loss(loss: Loss, output: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted mean over the rows of their loss, summed over the outputs that are observed."""
    terms = np.where(np.isnan(Y), 0, loss.terms(loss.predict(output), Y))
    return float((weights @ terms).sum() / weights.sum())


class Referee:
    """It judges a running average of the weights, whose smoothing stands in for the slow last steps."""

    def __init__(self, check: Check, data: Dataset, loss: Loss, layers: list[Layer], first: int) -> None:
        self.check, self.data, self.loss = check, data, loss
        self.folds = [check.folds[(first + at) % len(check.folds)] for at in range(len(layers[0][0]))]
        #: The share by which a loss on so many rows varies by chance.
        self.chance = sum(map(len, check.folds)) ** -0.5
        self.average = self.best = mapped(lambda array: array + 0, layers)
        self.steps = self.best_steps = 0
        self.best_score = -np.inf
        self.best_outputs: list[np.ndarray] = []
        self.history: list[tuple[int, float]] = []  # steps and score

    def follow(self, layers: list[Layer], steps: int) -> None:
        """Take in the weights after this many steps."""
        share = 1 - (self.steps / steps) ** AVERAGE_SPAN
        for old, new in zip(self.average, layers, strict=True):
            for mean, array in zip(old, new, strict=True):
                mean += (array - mean) * share
        self.steps = steps

    def judge(self) -> float:
        """Score the average, keep it if it is as good as any so far, and return its loss."""
        outputs, losses, scores = [], [], []
        for at, rows in enumerate(self.folds):
            network = select(self.average, slice(at, at + 1))
            outputs.append(self.data.outputs(network, rows)[0])
            losses.append(
                mean_loss(self.loss, outputs[-1], self.data.targets(rows), self.data.weights_of(rows))
            )
            scores.append(self.check.scorer(network, outputs[-1], rows) if self.check.scorer else -losses[-1])
        loss, score = float(np.mean(losses)), float(np.mean(scores))
        self.history.append((self.steps, score))
        self.best_score = np.fmax(self.best_score, score)
        # A score that can't be computed on these rows stops nothing.
        if not score < self.best_score - (
            0 if self.check.scorer or self.check.explicit else LENIENCE * self.chance * loss
        ):
            self.best, self.best_steps = mapped(lambda array: array + 0, self.average), self.steps
            self.best_outputs = outputs
        return loss

    def gain_since(self, steps: float) -> float:
        """Return by how much the best score since this many steps beats the best before."""
        before = [score for at, score in self.history if at <= steps]
        since = [score for at, score in self.history if at > steps]
        return max(since) - max(before) if before and since else np.inf
