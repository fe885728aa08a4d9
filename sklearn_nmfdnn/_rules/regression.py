"""Linear models of each target's change, in several views of the series.

They need no rule, and so pick the few regulators worth a search among thousands. Where regulation is
graded and not Boolean they also say more than the rules do, and the series meta-model reads both.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from .levels import DRIFT_STEPS, Settings
from .transitions import Transitions


class View(NamedTuple):
    lead: float  # where in a step the regulators are read
    # The variance of a hidden input. Of several, each gene in each run takes its own.
    drifts: tuple[float, ...]
    # Whether to take the levels as they are, with the steady states. Otherwise a square root evens out their
    # noise, and only the series count: a knock-out lies far beyond where a response is linear.
    plain: bool = False


PILOT_VIEW = View(0.25, (0.0,))
VIEWS = (
    View(0.5, (0.0,), plain=True),
    View(0.0, (0.0,)),
    View(0.25, (0.1, 3.0)),
    View(-0.25, (0.1, 3.0)),
    View(-0.6, (0.5,)),
)
# Candidate regulators of a target. The cost of their triples grows with the cube of this.
SHORTLIST = 24
# A regulator may show only once this many others are accounted for.
_FORWARD_STEPS = 3
# The prior precision of a standardised coefficient, in units of the noise: of a regulator, and of the rest.
_PRECISION, _VAGUE = 2.0, 1e-3
# Added to a level before its root, whose slope at 0 would blow up the noise.
_ROOT_OFFSET = 0.05
# Targets that are worked on at once, times rows; it bounds the memory.
_AT_ONCE = 1 << 14


class Regressions(NamedTuple):
    """For each target, its shortlist, and what each view says of it."""

    columns: np.ndarray  # (targets, slots)
    is_open: np.ndarray  # (targets, slots) False for a column that is not allowed
    alone: np.ndarray  # (targets, slots, views) t statistic beside the target's own past
    jointly: np.ndarray  # (targets, slots, views) the same beside the other likely regulators
    included: np.ndarray  # (targets, slots, views) posterior among the models of up to three regulators
    evidence: np.ndarray  # (targets, views) log Bayes factor of those models against none
    response: np.ndarray  # (targets, slots, 2) to the column's knock-out: raw and in deviations; or NaN


def standardised(values: np.ndarray) -> np.ndarray:
    """Give each column a mean of 0 and a variance of 1, and a missing value the mean."""
    seen = ~np.isnan(values)
    count = seen.sum(axis=0).clip(min=1)
    centred = np.where(seen, values - np.nansum(values, axis=0) / count, 0)
    return centred / np.sqrt(np.square(centred).sum(axis=0) / count + np.finfo(np.float32).eps)


def regress(data: Transitions, targets: list[int], views: tuple[View, ...] = VIEWS) -> Regressions:
    """Shortlist the regulators of these targets, and weigh them in each view."""
    designs, response = [_Design(data, view) for view in views], _responses(data)
    groups = []
    for group in np.array_split(targets, -(-len(targets) * data.blocks.size // _AT_ONCE)):
        if not len(group):
            continue
        scores = np.nan_to_num(np.abs(response[group, :, 1]))
        if scores.shape[1] > SHORTLIST:
            scores = np.max([scores, *(design.screen(group) for design in designs[::3])], axis=0)
        is_own = np.arange(scores.shape[1]) == data.own[group, None]
        scores = np.where(data.allowed[group], np.where(is_own, np.inf, scores), -1)
        columns = np.argsort(-scores, axis=1, kind="stable")[:, :SHORTLIST]
        is_open = np.take_along_axis(data.allowed[group], columns, 1)
        by_view = zip(*(design.weigh(group, columns, is_open) for design in designs), strict=True)
        groups.append(
            [columns, is_open, *(np.stack(part, -1) for part in by_view), response[group[:, None], columns]]
        )
    return Regressions(*map(np.concatenate, zip(*groups, strict=True)))


def _responses(data: Transitions) -> np.ndarray:
    """Return how far each target's steady state moves if a column's gene is held, (targets, columns, 2)."""
    response = np.full((*data.allowed.shape, 2), np.nan, np.float32)
    states = data.y[np.isinf(data.gap)][:, data.observed]
    is_held = np.isnan(states)
    if is_held.any():
        held = np.zeros((len(states), len(data.own) + 1))
        held[:, data.observed] = is_held / is_held.sum(axis=1, keepdims=True).clip(min=1) ** 2
        # Most knock-outs leave a gene alone, so its median stands in for a wild type, and steadies one.
        usual = np.ma.median(np.ma.masked_invalid(states), axis=0).filled(0)
        wild = states[~is_held.any(axis=1)]
        moves = np.nan_to_num(states - (usual + wild.sum(axis=0)) / (1 + len(wild)))
        noise = np.median(np.abs(moves), axis=0) + np.abs(moves).mean() / 4 + np.finfo(np.float32).eps
        # A gene that is held low acts against its sign, and one that is held high with it.
        side = np.where(data.X[np.isinf(data.gap)] > 0.5, 1, -1) * held[:, data.source]
        count = np.abs(side).sum(axis=0)
        mean = moves.T @ side / np.where(count, np.maximum(count, 1), np.nan)
        response[data.observed] = np.stack([mean, mean / noise[:, None]], 2)
    return response


class _Design:
    """The regressors of one view, in blocks of rows."""

    def __init__(self, data: Transitions, view: View) -> None:
        if not view.plain:
            is_read = np.isfinite(data.gap)[:, None] | np.isinf(data.gap).all()
            data = data.map(
                lambda levels: np.where(is_read, np.sqrt(levels.clip(min=0) + _ROOT_OFFSET), np.nan)
            )
        self.data, blocks = data, data.blocks
        weight = (blocks >= 0) * np.sqrt(data.weight)[blocks]
        self.weight, self.progress = weight, data.progress(Settings().kept)[blocks]
        self.inputs = standardised(data.shifted(view.lead)).T[:, blocks].astype(np.float32)
        self.past = standardised(data.shifted(-1.0))
        kernel = np.exp(-data.apart / DRIFT_STEPS)
        self.roots = np.linalg.cholesky(np.eye(blocks.shape[1]) + np.multiply.outer(view.drifts, kernel))
        self.whiten = np.linalg.inv(self.roots).astype(np.float32)

    def _own(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the constant, two past levels and the change, (targets, blocks, size, 4), and weights."""
        data, has_past = self.data, self.data.own[group] >= 0
        now = data.now[:, group]
        change = data.y[:, group] - np.where(has_past, now, 0)
        parts = [np.ones_like(now), standardised(now), self.past[:, data.own[group]] * has_past, change]
        own = np.nan_to_num(np.stack(parts, 2)).swapaxes(0, 1)[:, data.blocks]
        own[..., :3] *= self.progress[..., None]
        weight = ~np.isnan(change).T[:, data.blocks] * self.weight
        return (own * weight[..., None]).astype(np.float32), (weight * self.progress).astype(np.float32)

    def screen(self, group: np.ndarray) -> np.ndarray:
        """Return each column's largest t statistic in a forward selection, (targets, columns)."""
        own, weight = self._own(group)
        own = (self.whiten[0] @ own).reshape(len(group), -1, 4)
        inputs = self.inputs * (self.weight * self.progress).astype(np.float32)
        inputs = (self.whiten[0] @ inputs.transpose(1, 2, 0)).reshape(own.shape[1], -1)
        seen = weight.reshape(len(group), -1) > 0
        spread, rest = seen.astype(np.float32) @ inputs**2 + _PRECISION, own[..., 3]
        (best, score), barred = np.zeros((2, *spread.shape), spread.dtype), ~self.data.allowed[group]
        basis: list[np.ndarray] = []
        for step in range(3 + _FORWARD_STEPS):
            new = own[..., step] if step < 3 else inputs.T[np.where(barred, 0, score).argmax(axis=1)]
            new = new * seen
            for old in basis:
                new = new - old * np.vecdot(old, new)[:, None]
            basis.append(new / np.sqrt(np.vecdot(new, new) + _VAGUE)[:, None])
            rest = rest * seen - basis[-1] * np.vecdot(basis[-1], rest)[:, None]
            spread = np.maximum(spread - (basis[-1] @ inputs) ** 2, _PRECISION)
            variance = (np.vecdot(rest, rest) + _VAGUE**2) / seen.sum(axis=1).clip(min=1)
            score = np.abs(rest @ inputs) / np.sqrt(spread * variance[:, None])
            best = np.maximum(best, score * (step >= 2))
        return best

    def weigh(self, group: np.ndarray, columns: np.ndarray, is_open: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return this view's part of :class:`Regressions`."""
        own, weight = self._own(group)
        is_open = is_open & (columns != self.data.own[group, None])
        inputs = self.inputs[columns].transpose(0, 2, 3, 1) * weight[..., None] * is_open[:, None, None]
        whitened = self.whiten[:, None] @ np.concatenate([own, inputs], 3)
        n_rows = np.square(weight / self.progress).sum(axis=(1, 2))
        n_candidates = self.data.allowed[group].sum(axis=1)
        *said, residual = _weigh(whitened.mean(axis=0), n_rows, n_candidates, is_open)
        if len(whitened) > 1:
            squares = np.square(whitened @ residual[:, None, :, None])[..., 0].sum(axis=3)
            variance = squares[-1].sum(axis=1, keepdims=True) / n_rows.clip(min=1)[:, None] + _VAGUE**2
            cost = squares / variance / 2 + np.log(self.roots.diagonal(0, 2, 3)).sum(axis=2)[:, None]
            chosen = np.take_along_axis(whitened, cost.argmin(axis=0)[None, :, :, None, None], 0)[0]
            *said, _ = _weigh(chosen, n_rows, n_candidates, is_open)
        return tuple(said)


@cache
def _sets(n: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return all sets of a size, (size, sets), and their members as a matrix, (sets, n)."""
    sets = np.array([*combinations(range(n), size)], int).reshape(-1, size)
    return sets.T, np.eye(n)[sets].sum(axis=1)


def _weigh(
    table: np.ndarray, n_rows: np.ndarray, n_candidates: np.ndarray, is_open: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Regress the fourth column of each table on the first three and on sets of the others.

    The last result is the combination of the columns that is the residual.
    """
    table = table.reshape(len(table), -1, table.shape[3]).astype(float)
    n = is_open.shape[1]
    full = table.mT @ table + np.diag([_VAGUE, _VAGUE, 2 * _PRECISION, _VAGUE**2] + [_PRECISION] * n)
    on_own = np.linalg.solve(full[:, :3, :3], full[:, :3, 3:])
    gram = full[:, 3:, 3:] - full[:, 3:, :3] @ on_own
    total, gain, gram, n_rows = gram[:, :1, 0], gram[:, 0, 1:], gram[:, 1:, 1:], n_rows[:, None]

    logs, members = [np.zeros_like(total)], [np.zeros((1, n))]
    for size in range(1, min(n, 3) + 1):
        sets, member = _sets(n, size)
        # Gaussian elimination on all sets at once.
        rows = [
            [gram[:, one, other] for other in sets[: k + 1]] + [gain[:, one]] for k, one in enumerate(sets)
        ]
        explained, volume = 0.0, 1.0
        for k, (*_, pivot, along) in enumerate(rows):
            explained, volume = explained + along**2 / pivot, volume * pivot / _PRECISION
            for j in range(k + 1, size):
                for i in range(k + 1, j + 1):
                    rows[j][i] = rows[j][i] - rows[j][k] * rows[i][k] / pivot
                rows[j][-1] = rows[j][-1] - rows[j][k] * along / pivot
        log = -(n_rows * np.log1p(-np.minimum(explained / total, 1 - _VAGUE**2)) + np.log(volume)) / 2
        log -= np.log(comb(n_candidates, size).clip(min=1))[:, None]
        logs.append(np.where(is_open[:, sets].all(axis=1), log, -np.inf))
        members.append(member)
    joint = np.hstack(logs)
    odds = np.exp(joint - joint.max(axis=1, keepdims=True))
    included = (odds @ np.vstack(members) / odds.sum(axis=1, keepdims=True)).clip(0, 1)
    evidence = joint.max(axis=1) + np.log(odds.sum(axis=1))

    # Each regulator is shrunk by how unlikely it is; its own t statistic does not depend on that.
    shrinkage = _PRECISION / (included + _VAGUE) - _PRECISION
    inverse = np.linalg.inv(gram + shrinkage[:, None] * np.eye(n))
    coefficients, variances = (inverse @ gain[..., None])[..., 0], inverse.diagonal(0, 1, 2)
    noise = (total - np.vecdot(coefficients, gain)[:, None]).clip(min=_VAGUE**2) / n_rows.clip(min=1)
    jointly = coefficients / variances / np.sqrt((1 / variances - shrinkage).clip(min=_VAGUE) * noise)
    alone = gain / np.sqrt(gram.diagonal(0, 1, 2) * total / n_rows.clip(min=1))
    rest = np.c_[np.ones(len(gain)), -coefficients]
    return alone, jointly, included, evidence, np.c_[-(on_own @ rest[..., None])[..., 0], rest]
