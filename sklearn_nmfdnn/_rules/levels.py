"""The observation model for levels: a gene relaxes towards its rule.

    next - now = progress(gap) (rate (rule - now) + offsets) + noise

Levels run from 0 (low) to 1 (high), and the rule is taken on a sigmoid of its inputs. Each gene's rate,
its two offsets and the size of its noise are integrated out. The noise is correlated along a run: an
error of measurement enters two steps, and a hidden input drifts over many.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .formulas import Formula, Values
from .scale import Scale
from .transitions import Transitions


class Settings(NamedTuple):
    """What the genes of a system share. The data chooses each from ``CHOICES``."""

    growth: float = 0.7  # the share of the noise that grows with the level
    lead: float = 0.5  # where in a step the inputs are read; negative if they act through a protein
    kept: float = 0.6  # the share of the way to its rule that a typical gene has left after a usual step
    drift: float = 0.0  # the variance of a hidden input, beside that of the other noise


CHOICES = {
    "growth": (0.0, 0.7, 0.95, 0.99),
    "lead": (-0.4, 0.0, 0.25, 0.5),
    "kept": (0.02, 0.3, 0.6, 0.9),
    "drift": (0.0, 0.15, 1.0),
}
# The share of the noise that is error of measurement, and the noise over the spread of a gene's offsets.
# Letting the data choose these two gains nothing.
_MEASURED, _FIRMNESS = 0.5, 0.8
# A hidden input forgets itself over about so many steps.
DRIFT_STEPS = 6.0
# The noise over the spread of a coefficient of which little is known.
_VAGUE = 0.1
# The model is never exact, so its evidence counts for this much.
TRUST = 0.7
# For the same reason this share of what a rule explains counts as noise. Otherwise, on clean series, further
# literals would be believed for fitting the model's own error.
_MISFIT = 0.05
# No rule explains the last share of the variance; single precision could not tell.
_UNEXPLAINED = 1e-4
# A step is clear if it is this many times the gene's usual one, or this share of the way from low to high.
_CLEAR_STEP, _WIDE_STEP = 1.25, 0.5
# Lower levels count as this, which has a logarithm.
_FAINTEST = 0.01


class Scaled(NamedTuple):
    """Transitions with 0 for each variable's low and 1 for its high."""

    data: Transitions
    scale: Scale  # of the variables
    log_slope: np.ndarray  # (rows, targets)


def rescale(data: Transitions, name: str) -> Scaled:
    """Put levels on a scale. All delays of a variable share its low and high."""
    of_columns, of_targets = data.layout.places
    delays, n = np.array([delay for _, delay in data.layout.atoms]), len(data.layout.variables)
    pooled = np.full((1 + delays.max(), len(data.X), n), np.nan)
    pooled[0][:, of_targets], pooled[delays, :, of_columns] = data.y, data.X.T
    # A blunder hits one sample, so a level that lasts for two is real, and so is a steady state.
    now, then = pooled[1], pooled[0]
    then[np.isinf(data.gap)] = now[np.isinf(data.gap)]
    sure = np.array([np.fmin.reduce(np.maximum(now, then)), np.fmax.reduce(np.minimum(now, then))])
    # A state in the middle of a run stands in both X and y, and must count once.
    repeated = np.ix_(data.follows | np.isinf(data.gap), of_targets[data.observed])
    for past in pooled[1:]:
        past[repeated] = np.nan
    scale = Scale.fit(np.concatenate(pooled), sure, name)
    X, y = (scale.of(places).read(part) for places, part in [(of_columns, data.X), (of_targets, data.y)])
    return Scaled(replace(data, X=X, y=y).without_constants(), scale, scale.of(of_targets).log_slope(data.y))


def activity(levels: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Return Hill functions of levels, (..., rows). A curve is a midpoint and the exponent's logarithm."""
    midpoint, log_exponent = np.moveaxis(curves.astype(np.float32), -1, 0)[..., None]
    active = expit(
        np.exp(log_exponent) * np.log(np.maximum(levels, _FAINTEST) / np.maximum(midpoint, 2 * _FAINTEST))
    )
    return np.where(np.isnan(active), np.float32(0.5), active)


@dataclass(frozen=True)
class Relaxation:
    """Levels that relax towards their rules."""

    scaled: Scaled
    settings: Settings
    curves: np.ndarray  # (variables, 2)

    name = "relaxation"
    # One kind of noise; a constant; a gene that follows only itself.
    shares = np.array([0.7, 0.05, 0.25])

    @property
    def data(self) -> Transitions:
        """The transitions on the scale."""
        return self.scaled.data

    @cached_property
    def _read(self) -> np.ndarray:
        return self.data.shifted(self.settings.lead).T.astype(np.float32)

    def levels(self, target: int, columns: np.ndarray) -> np.ndarray:
        """Return these columns as the target reads them, (columns, rows)."""
        levels = self._read[columns]
        # A gene's own next level is what is to be explained.
        levels[columns == self.data.own[target]] = self.data.now[:, target]
        return levels

    def likelihood(self, target: int, columns: np.ndarray, held: np.ndarray) -> _LevelLikelihood:
        """See :class:`Observation`."""
        inputs = activity(self.levels(target, columns), self.curves[self.data.layout.places[0][columns]])
        return _LevelLikelihood(self, target, np.concatenate([inputs, held]))

    def covariance(self, now: np.ndarray, then: np.ndarray) -> np.ndarray:
        """Return the covariance of one target's noise in each block of rows, up to a factor."""
        data, settings, size = self.data, self.settings, now.shape[1]
        left, progress = settings.kept ** data.gap[data.blocks], data.progress(settings.kept)[data.blocks]
        before, after = (1 - settings.growth + 3 * settings.growth * x.clip(0, 1) ** 2 for x in (now, then))
        within = (1 - _MEASURED) * (1 - left**2) / (1 - settings.kept**2) * (before + after) / 2
        error = _MEASURED * left * before
        covariance = (
            settings.drift * np.exp(-data.apart / DRIFT_STEPS) * progress[:, None] * progress[..., None]
        )
        diagonal = np.arange(size)
        covariance[:, diagonal, diagonal] += within + _MEASURED * after + left * error
        # Only the lower triangle is read.
        covariance[:, diagonal[1:], diagonal[:-1]] -= (error * data.follows[data.blocks])[:, 1:]
        return covariance


class _LevelLikelihood:
    """Generalised least squares. The priors on the coefficients are further rows, with a target of zero."""

    def __init__(self, model: Relaxation, target: int, inputs: np.ndarray) -> None:
        data, blocks, firm = model.data, model.data.blocks, _FIRMNESS
        now = data.now[:, target] if data.own[target] >= 0 else np.zeros(len(data.X))
        seen = (blocks >= 0) & ~np.isnan(now + data.y[:, target])[blocks]
        now, then = (np.where(seen, level[blocks], 0) for level in (now, data.y[:, target]))
        covariance = np.where(
            seen[:, None] & seen[..., None], model.covariance(now, then), np.eye(now.shape[1])
        )
        root = np.linalg.cholesky(covariance)
        whiten = np.linalg.inv(root) * seen[:, None]
        progress = data.progress(model.settings.kept)[blocks]
        self._n = int(seen.sum())
        self._base = model.scaled.log_slope[blocks, target][seen].sum() - np.log(root.diagonal(0, 1, 2)).sum()
        self._plain = (whiten @ np.stack([progress, progress * now, then - now], 2)).reshape(-1, 3)

        # The first further row ties the rule's coefficient to minus that of the level, and the second ties
        # the offset to 0.
        basis, triangle = np.linalg.qr(
            np.r_[self._plain, [[0, firm, 0], [firm, 0, 0], [0, _VAGUE, 0], [0, 0, _UNEXPLAINED]]]
        )
        self._of_rules = self._evidence(triangle) + np.log(firm**2 * _VAGUE)
        self._whiten = (whiten * progress[:, None]).mT.astype(np.float32)
        self._project = (
            (self._whiten @ basis[:-4].reshape(*blocks.shape, 3)).reshape(-1, 3).astype(np.float32)
        )
        self._offset, self._tie = (firm * basis[-4]).astype(np.float32), firm**2 + _VAGUE**2
        self._upward = float(np.sign(triangle[2, 2]))

        self.values = Values(inputs[:, blocks.ravel()].astype(np.float32))
        # Only a clear step shows where the gene is heading. Without a past, the level itself is the step.
        step = then - np.where(data.own[target] >= 0, now, 0.5)
        usual = np.sqrt(np.square(step[seen]).sum() / max(self._n, 1))
        self.changes = (seen & (np.abs(step) > min(_CLEAR_STEP * usual, _WIDE_STEP))).ravel()
        self.shown = np.where(self.changes, step.ravel() > 0, np.nan)

    def _evidence(self, triangle: np.ndarray) -> float:
        """Return a regression's log evidence, but for its prior, from the QR factor of design and target."""
        *design, residual = np.log(np.abs(triangle.diagonal()))
        return float(self._base - sum(design) - self._n * residual)

    def _gain(self, dots: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """Return what rules add to the evidence, from their whitened norms and products with the basis."""
        first, second, third = (dots[..., k] + self._offset[k] for k in range(3))
        spread = np.maximum(norms + self._tie - first**2 - second**2, _VAGUE**2)
        explained = np.minimum(np.maximum(self._upward * third, 0) ** 2 / spread, 1 - _UNEXPLAINED)
        return -(self._n * np.log1p((_MISFIT - 1) * explained) + np.log(spread)) / 2

    def _in_blocks(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), *self._whiten.shape[:2]).swapaxes(0, 1)

    @cached_property
    def _with_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The whitening and the projection, each times the constant 1 and times every input."""
        inputs = np.r_[self.values.literals[1:2], self.values.literals[2::2]]
        whiten = self._in_blocks(inputs).mT[..., None] * self._whiten[:, :, None]
        project = inputs.T[..., None] * self._project[:, None]
        return whiten.reshape(*whiten.shape[:2], -1), project.reshape(len(project), -1)

    def of_edits(self, low: np.ndarray, change: np.ndarray) -> np.ndarray:
        # A negated input gives low + change - change * input, so it needs no products of its own.
        whiten, project = self._with_inputs
        added = (self._in_blocks(change) @ whiten).reshape(len(whiten), len(low), -1, whiten.shape[1])
        start = self._in_blocks(low) @ self._whiten
        starts = np.stack([start, start + added[:, :, 0]], 3)
        turn = np.array([1, -1], np.float32)
        norms = (
            np.einsum("bhls,bhls->hs", starts, starts)[:, None]
            + 2 * turn * (added @ starts).sum(axis=0)
            + np.einsum("bhkl,bhkl->hk", added, added)[..., None]
        )
        along = (change @ project).reshape(len(low), -1, 3)
        dots = (low @ self._project)[:, None, None] + np.stack([along, along[:, :1] - along], 2)
        gains = self._gain(dots, norms)
        # The constant 1 and its negation come in the other order than literals do.
        gains[:, 0] = gains[:, 0, ::-1]
        return TRUST * gains.reshape(len(low), -1)

    def of_formulas(self, formulas: list[Formula]) -> np.ndarray:
        return self.of_values(self.values.of(formulas))[:, None]

    def of_values(self, values: np.ndarray) -> np.ndarray:
        """Return the log likelihood of rules that have these values on the blocks' rows."""
        norms = np.square(self._in_blocks(values) @ self._whiten).sum(axis=(0, 2))
        return TRUST * (self._of_rules + self._gain(values @ self._project, norms).astype(float))

    def without_rule(self) -> np.ndarray:
        triangle = np.linalg.qr(np.r_[self._plain, np.diag([_VAGUE, _VAGUE, _UNEXPLAINED])]).R
        return TRUST * np.array([-np.inf, self._evidence(triangle) + 2 * np.log(_VAGUE)])
