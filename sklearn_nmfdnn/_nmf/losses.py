"""What the output layer means: its link, its loss and the curvature of that loss."""

from abc import ABC, abstractmethod

import numpy as np

from .mlp import Array, namespace

# Squared, exp(30) is finite in float32, and exp(-30) is no denormal number, which would slow each step.
MAX_EXPONENT = 30.0
# The sigmoids of these are the last values below 1, by the bytes of a float.
MAX_LOGIT = {4: 16.0, 8: 36.0}
# Added to a vanishing curvature, so that a confident model takes a bounded step.
CURVATURE_FLOOR = 0.06


class Loss(ABC):
    """A negative log likelihood whose gradient in the output is ``predict(output) - target``."""

    #: Whether the targets are 0/1 indicators.
    classifies = False

    @abstractmethod
    def predict(self, output: Array) -> Array:
        """Map the output layer to probabilities or means."""

    def decide(self, output: Array) -> Array:
        """Return the 0/1 indicators that a classifier's output stands for."""
        return output > 0

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray:
        """Return the output that predicts this mean."""

    @abstractmethod
    def by_row(self, prediction: Array, target: Array) -> Array:
        """Return each row's loss."""

    @abstractmethod
    def curvature(self, prediction: Array) -> Array:
        """Return the diagonal of the loss's second derivative in the output, kept above zero."""


class SquaredError(Loss):
    """Half the squared error, with an identity link."""

    def predict(self, output: Array) -> Array:
        return output

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def by_row(self, prediction: Array, target: Array) -> Array:
        return ((prediction - target) ** 2).mean(-1) / 2

    def curvature(self, prediction: Array) -> Array:
        return 1.0


class Poisson(Loss):
    """Half the Poisson deviance, with a log link."""

    def predict(self, output: Array) -> Array:
        return namespace(output).exp(output.clip(-MAX_EXPONENT, MAX_EXPONENT))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean.clip(np.exp(-MAX_EXPONENT)))

    def by_row(self, prediction: Array, target: Array) -> Array:
        log_ratio = namespace(target).log(target.clip(1e-20) / prediction)
        return (target * log_ratio - target + prediction).mean(-1)

    def curvature(self, prediction: Array) -> Array:
        return prediction + CURVATURE_FLOOR


class _Probabilities(Loss):
    classifies = True

    def curvature(self, prediction: Array) -> Array:
        return prediction * (1 - prediction) + CURVATURE_FLOOR


class Logistic(_Probabilities):
    """Log loss of independent labels: one for a binary target, several for a multilabel one."""

    def predict(self, output: Array) -> Array:
        limit = MAX_LOGIT[output.dtype.itemsize]
        return 1 / (1 + namespace(output).exp(-output.clip(-limit, limit)))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log((mean + 1e-6) / (1 - mean + 1e-6))

    def by_row(self, prediction: Array, target: Array) -> Array:
        return -namespace(target).log(abs(1 - target - prediction).clip(1e-12)).sum(-1)


class Softmax(_Probabilities):
    """Log loss of one class among several."""

    def predict(self, output: Array) -> Array:
        xp = namespace(output)
        odds = xp.exp((output - xp.amax(output, -1)[..., None]).clip(-MAX_EXPONENT))
        return odds / odds.sum(-1)[..., None]

    def decide(self, output: Array) -> Array:
        return output == namespace(output).amax(output, -1)[..., None]

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean + 1e-6)

    def by_row(self, prediction: Array, target: Array) -> Array:
        return -namespace(target).log((target * prediction).sum(-1))


LOSSES: dict[str, Loss] = {
    "squared_error": SquaredError(),
    "poisson": Poisson(),
    "logistic": Logistic(),
    "softmax": Softmax(),
}
