"""What the output layer means: its link, its loss, and the slope and curvature of that loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from .arrays import Array, namespace

# Squared, exp(30) is finite in float32, and exp(-30) is no denormal number, which would slow each step.
MAX_EXPONENT = 30.0
# Added to a vanishing curvature, so that a confident model takes a bounded step.
CURVATURE_FLOOR = 0.06
# In y's usual spread. An outlier does not move a quantile, so it must not drown the measure of its fit.
MAX_DISTANCE = 10.0


def observed(values: Array, Y: Array) -> Array:
    """Return the values, with 0 where the target is missing."""
    xp = namespace(values)
    return xp.where(xp.isnan(Y), 0.0, values)


class Loss(ABC):
    """A loss, as a function of the prediction."""

    #: Whether the targets are 0/1 indicators.
    classifies = False
    #: The loss to this power grows as the variance of the errors.
    power = 1

    @abstractmethod
    def predict(self, output: Array) -> Array:
        """Map the output layer to probabilities, means or quantiles."""

    @abstractmethod
    def link(self, prediction: np.ndarray) -> np.ndarray:
        """Return the output that predicts this."""

    @abstractmethod
    def terms(self, prediction: Array, Y: Array) -> Array:
        """Return the loss of each row and output."""

    def residual(self, prediction: Array, Y: Array) -> Array:
        """Return the loss's downward slope in the output."""
        return Y - prediction

    def curvature(self, prediction: Array, Y: Array) -> Array:
        """Return the diagonal of the loss's expected second derivative in the output, kept above zero."""
        return 1.0

    def offset(self, output: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the shift of each output that makes its predictions add up to the targets."""
        weights = weights[:, None] * ~np.isnan(Y)
        weights /= weights.sum(0) + 1e-30
        goal, shift = self.link((weights * np.nan_to_num(Y)).sum(0)), np.zeros(output.shape[1])
        for _ in range(10):
            step = goal - self.link((weights * self.predict(output + shift.astype(output.dtype))).sum(0))
            shift += step
            if abs(step).max() < 1e-3:
                break
        return shift


class SquaredError(Loss):
    """Half the squared error."""

    def predict(self, output: Array) -> Array:
        return output

    def link(self, prediction: np.ndarray) -> np.ndarray:
        return prediction

    def terms(self, prediction: Array, Y: Array) -> Array:
        return (prediction - Y) ** 2 / 2


class Pinball(SquaredError):
    """The loss of each of several quantiles."""

    power = 2

    def __init__(self, quantiles: Sequence[float]) -> None:
        self.quantiles = np.array(quantiles, np.float32)
        scores = ndtri(self.quantiles.astype(float))
        # The density at each quantile, times the median distance from it, were the errors normal.
        self.densities = (np.exp(-(scores**2) / 2) * np.hypot(0.27, 0.4 * scores)).astype(np.float32)

    def terms(self, prediction: Array, Y: Array) -> Array:
        return self.residual(prediction, Y) * (Y - prediction).clip(-MAX_DISTANCE, MAX_DISTANCE)

    def residual(self, prediction: Array, Y: Array) -> Array:
        xp = namespace(Y)
        return xp.asarray(self.quantiles, device=Y.device, copy=True) - xp.astype(prediction > Y, xp.float32)

    def curvature(self, prediction: Array, Y: Array) -> Array:
        xp = namespace(Y)
        distances = xp.sort(observed(abs(Y - prediction), Y), axis=1)
        # Near the median, yet above zero where half of the targets are missing or exactly met.
        middle = distances[:, Y.shape[1] // 2 :][:, :1] + 0.1 * distances[:, Y.shape[1] * 9 // 10 :][:, :1]
        return xp.asarray(self.densities, device=Y.device, copy=True) / (middle + 1e-6)

    def offset(self, output: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the shift of each output that leaves its share of the targets below it."""
        errors, shifts = Y - output, []
        for error, quantile in zip(errors.T, np.broadcast_to(self.quantiles, errors.shape[1]), strict=True):
            known = ~np.isnan(error)
            # Split conformal prediction: a new row makes one more, so the ranks lean outwards.
            share = min(max(quantile + (quantile - 0.5) / max(known.sum(), 1), 0), 1)
            options = {"weights": weights[known], "method": "inverted_cdf"}
            shifts.append(np.quantile(error[known], share, **options) if known.any() else 0.0)
        return np.array(shifts)


class Poisson(Loss):
    """Half the Poisson deviance, with a log link."""

    def predict(self, output: Array) -> Array:
        xp = namespace(output)
        return xp.exp(xp.clip(output, -MAX_EXPONENT, MAX_EXPONENT))

    def link(self, prediction: np.ndarray) -> np.ndarray:
        return np.log(prediction.clip(np.exp(-MAX_EXPONENT)))

    def terms(self, prediction: Array, Y: Array) -> Array:
        return Y * namespace(Y).log(Y.clip(1e-20) / prediction) - Y + prediction

    def curvature(self, prediction: Array, Y: Array) -> Array:
        return prediction + CURVATURE_FLOOR


class Gamma(Poisson):
    """Half the gamma deviance, with a log link."""

    def terms(self, prediction: Array, Y: Array) -> Array:
        ratio = Y.clip(1e-20) / prediction
        return ratio - 1 - namespace(Y).log(ratio)

    def residual(self, prediction: Array, Y: Array) -> Array:
        return Y / prediction - 1

    def curvature(self, prediction: Array, Y: Array) -> Array:
        # The larger of the expected and the observed one, so that a far target takes a bounded step.
        return observed(Y / prediction, Y).clip(1.0)


class Logistic(Loss):
    """Log loss of independent labels: one for a binary target, several for a multilabel one."""

    classifies = True

    def predict(self, output: Array) -> Array:
        xp = namespace(output)
        limit = 16.0 if output.dtype == xp.float32 else 36.0  # whose sigmoid is the last value below 1
        return 1 / (1 + xp.exp(-xp.clip(output, -limit, limit)))

    def link(self, prediction: np.ndarray) -> np.ndarray:
        return np.log((prediction + 1e-6) / (1 - prediction + 1e-6))

    def terms(self, prediction: Array, Y: Array) -> Array:
        return -namespace(Y).log(abs(1 - Y - prediction).clip(1e-12))

    def curvature(self, prediction: Array, Y: Array) -> Array:
        return prediction * (1 - prediction) + CURVATURE_FLOOR


class Softmax(Logistic):
    """Log loss of one class among several."""

    def predict(self, output: Array) -> Array:
        xp = namespace(output)
        odds = xp.exp(xp.clip(output - xp.max(output, axis=-1, keepdims=True), -MAX_EXPONENT, 0.0))
        return odds / xp.sum(odds, axis=-1, keepdims=True)

    def link(self, prediction: np.ndarray) -> np.ndarray:
        return np.log(prediction + 1e-6)

    def terms(self, prediction: Array, Y: Array) -> Array:
        return -Y * namespace(Y).log(prediction)


LOSSES: dict[str, Loss] = {
    "squared_error": SquaredError(),
    "poisson": Poisson(),
    "gamma": Gamma(),
    "logistic": Logistic(),
    "softmax": Softmax(),
}
