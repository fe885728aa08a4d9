"""Patience, and early stopping on a validation score."""

import numpy as np
import torch
from torch import Tensor

from ..._common.device import to_tensor
from ..columns.rows import chunks
from ..losses import Loss
from ..mlp import Layer, forward
from .dataset import Reader

# The average of the weights spans about one part in this many of the steps so far.
AVERAGE_SPAN = 8


class Patience:
    """Counts the epochs since each network's score last rose by more than `tol`."""

    def __init__(self, epochs: int | None, tol: float) -> None:
        self.epochs, self.tol = np.inf if epochs is None else epochs, tol
        self.best, self.idle = np.array(-np.inf), np.array(0)

    def is_spent(self, scores: np.ndarray) -> bool:
        """Note an epoch's scores, and tell whether all the networks have waited long enough."""
        self.idle = np.where(scores < self.best + self.tol, self.idle + 1, 0)
        self.best = np.maximum(self.best, scores)
        return bool((self.idle > self.epochs).all())


def validation_scores(layers: list[Layer], reader: Reader, loss: Loss) -> np.ndarray:
    """Return each network's weighted accuracy or R², as the estimator's `score` would."""
    data, device = reader.data, reader.device
    count = len(data.rows)
    given = np.ones(count) if data.weights is None else data.weights
    weights = to_tensor(given / given.sum(), device)[None]
    n_batches = len(list(chunks(count, max(bias.numel() for _, bias in layers), min_rows=1024)))
    errors, means, squares = (torch.zeros((), dtype=torch.float64, device=device) for _ in range(3))
    batches = reader.batches(np.arange(count)[None], n_batches)
    for (X, Y), weight in zip(batches, weights.tensor_split(n_batches, 1), strict=True):
        output = forward(layers, X)[-1]
        if loss.classifies:
            errors = errors + weight @ (loss.decide(output) != (Y > 0)).any(2, keepdim=True).double()
        else:
            errors = errors + weight @ (loss.predict(output) - Y).double().square()
            means, squares = means + weight @ Y.double(), squares + weight @ Y.double().square()
    if not loss.classifies:
        errors = errors / (squares - means.square()).clamp(min=1e-12)
    return 1 - errors.mean((1, 2)).cpu().numpy()


class BestAverage:
    """Keeps a running average of the weights, and each network's best by the validation score.

    Stopping early skips the slow last steps, whose smoothing the average stands in for.
    """

    def __init__(self, layers: list[Layer], reader: Reader, loss: Loss, *, trained: bool) -> None:
        self.reader, self.loss, self.steps = reader, loss, 0
        self.average, self.best = ([(W.clone(), b.clone()) for W, b in layers] for _ in range(2))
        self.best_scores = np.full(len(layers[0][0]), -np.inf)
        if trained:
            self.best_scores = validation_scores(layers, reader, loss)

    def follow(self, layers: list[Layer]) -> None:
        """Take in the weights after a step."""
        for mean, array in _pairs(self.average, layers):
            mean.lerp_(array, AVERAGE_SPAN / (AVERAGE_SPAN + self.steps))
        self.steps += 1

    def score(self) -> np.ndarray:
        """Score the average, and keep it where it is at least as good as the best."""
        scores = validation_scores(self.average, self.reader, self.loss)
        better = to_tensor(scores >= self.best_scores, self.reader.device)[:, None, None]
        for best, mean in _pairs(self.best, self.average):
            best.copy_(torch.where(better, mean, best))
        self.best_scores = np.fmax(self.best_scores, scores)
        return scores


def _pairs(left: list[Layer], right: list[Layer]) -> list[tuple[Tensor, Tensor]]:
    return [pair for layers in zip(left, right, strict=True) for pair in zip(*layers, strict=True)]
