"""The runs whose outcomes would best separate the rules that are still in the running.

A run is simulated under the likeliest rules. Each target's rivals then fall into groups that predict the
same at every step, and the entropy of the groups is what the run would tell, were there no noise.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from .formulas import Formula, Values, literal_of, substitute
from .inference import Inference

# A run is bred for some generations; the best few of each are the parents of the next.
_POPULATION, _PARENTS, _GENERATIONS = 96, 12, 10
# Variables that a child's start has flipped, in the mean, and the share of children that hold another gene.
_FLIPS, _REHELD = 2.5, 0.3
# Later steps of a run are too uncertain to plan for.
_MAX_STEPS = 3
# Where genes move at their own pace, the course is uncertain much sooner.
_MAX_SLOW_STEPS = 2
# The runs are planned for the targets whose rules are most in doubt; one run cannot suit many more.
_MAX_TARGETS = 64
# The posterior is flattened by this power, since the true rule is often a rival that it thinks little of.
_FLATTENING = 0.25
# Holding a gene is more work in the laboratory, so it must gain this many bits.
_COST_OF_HOLDING = 0.05
# Each gene that starts high is more work too, so a start has at most so many.
_MAX_HIGH = 16


def suggest(inference: Inference, n: int) -> pd.DataFrame:
    """Return n runs, each the best given those before it."""
    planner, rng, rows = _Planner(inference), np.random.default_rng(0), []
    variables = inference.model.data.layout.variables
    for _ in range(n):
        # A plan is a starting state, then the held variable or -1, and then its value.
        plans = np.c_[rng.integers(2, size=(_POPULATION, len(variables))), np.tile([-1, 0], (_POPULATION, 1))]
        for generation in range(_GENERATIONS):
            if generation:
                plans = _breed(plans[:_PARENTS], rng)
            planner.make_feasible(plans, rng)
            gains, groups = planner.gains(plans)
            order = np.argsort(_COST_OF_HOLDING * (plans[:, -2] >= 0) - gains, kind="stable")
            plans = plans[order]
        planner.groups = [group[:, order[0]] for group in groups]
        *start, held, value = plans[0].tolist()
        rows.append([*start, *((variables[held], value) if held >= 0 else (None, np.nan)), gains[order[0]]])
    table = pd.DataFrame([row[:-3] for row in rows], columns=variables)
    plan = pd.DataFrame([row[-3:] for row in rows], columns=["perturbed", "held_at", "gain"], dtype=object)
    return pd.concat([table, plan.astype({"held_at": float, "gain": float})], axis=1)


def _breed(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    children = parents[rng.integers(len(parents), size=_POPULATION - len(parents))]
    starts, n = children[:, :-2], parents.shape[1] - 2
    others = parents[rng.integers(len(parents), size=len(children)), :-2]
    starts[:] = np.where(rng.random(starts.shape) < rng.random((len(starts), 1)) / 2, others, starts)
    starts ^= rng.random(starts.shape) < min(_FLIPS / n, 0.5)
    anew = rng.random(len(children)) < _REHELD
    children[anew, -2:] = rng.integers([-1, 0], [n, 2], (anew.sum(), 2))
    return np.r_[parents, children]


class _Doubt(NamedTuple):
    """The rivals for one target's rule."""

    variable: int
    formulas: list[Formula]  # on the columns of X
    chances: np.ndarray


class _Planner:
    """Knows which of each target's rivals the runs chosen so far would leave together."""

    def __init__(self, inference: Inference) -> None:
        data, doubts = inference.model.data, []
        self.layout = data.layout
        # The least and the most that each variable may start at. One that never varied stays where it was.
        seen = np.zeros((2, len(data.layout.variables)), bool)
        least, most = np.fmin.reduce(data.X), np.fmax.reduce(data.X)
        np.logical_or.at(seen.T, data.layout.places[0], np.c_[~(least > 0.5), most > 0.5])
        self.bounds = ~seen[0] & seen[1], seen[1]
        timed = [len(run) for run in data.runs if np.isfinite(data.gap[run[0]])]
        longest = _MAX_STEPS if inference.model.name == "synchronous" else _MAX_SLOW_STEPS
        self.n_steps = min(round(np.median(timed or [1])), longest)
        for target, rivals, posterior in zip(
            inference.targets, inference.rivals, inference.posteriors, strict=True
        ):
            order = np.argsort(-posterior.formulas, kind="stable")
            chances = (posterior.formulas[order] + np.finfo(float).tiny) ** _FLATTENING
            literals = [*map(literal_of, rivals.columns.tolist())]
            formulas = [substitute(rivals.formulas[rival], literals) for rival in order]
            doubts.append(_Doubt(data.layout.places[1][target], formulas, chances / chances.sum()))
        self.rules = {doubt.variable: doubt.formulas[0] for doubt in doubts}
        self.doubts = sorted(doubts, key=lambda doubt: -entr(doubt.chances).sum())[:_MAX_TARGETS]
        self.groups = [np.zeros(len(doubt.chances), int) for doubt in self.doubts]

    def make_feasible(self, plans: np.ndarray, rng: np.random.Generator) -> None:
        """Change the plans' starts in place, to ones that a laboratory could set up."""
        starts, (least, most) = plans[:, :-2], self.bounds
        turn = np.where(starts & most & ~least, rng.random(starts.shape), np.inf)
        starts[:] = least | (np.isfinite(turn) & (turn.argsort().argsort() < _MAX_HIGH))
        (holding,) = np.nonzero(plans[:, -2] >= 0)
        starts[holding, plans[holding, -2]] = plans[holding, -1]

    def gains(self, plans: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return each plan's gain in bits, and each target's groups after it, (rivals, plans)."""
        values, gains, all_groups = Values(self._histories(plans)), np.zeros(len(plans)), []
        for (variable, formulas, chances), before in zip(self.doubts, self.groups, strict=True):
            outcomes = values.of(formulas) @ (1 << np.arange(self.n_steps)) * (plans[:, -2] != variable)
            groups = (np.unique(before, return_inverse=True)[1][:, None] << self.n_steps) + outcomes
            size = groups.max() + 1
            masses = np.bincount((groups + size * np.arange(len(plans))).ravel(), chances.repeat(len(plans)))
            (used,) = np.nonzero(masses)
            gains += np.bincount(used // size, entr(masses[used])) - entr(np.bincount(before, chances)).sum()
            all_groups.append(groups)
        return gains.clip(min=0) / np.log(2), all_groups

    def _histories(self, plans: np.ndarray) -> np.ndarray:
        """Run the likeliest rules from each plan, and return the columns of X, (columns, plans, steps)."""
        delays, histories = np.array([delay for _, delay in self.layout.atoms]), []
        states = np.tile(plans[:, :-2].T.astype(np.int8), (delays.max(), 1, 1))
        (holding,) = np.nonzero(plans[:, -2] >= 0)
        for _ in range(self.n_steps):
            histories.append(states[delays - 1, self.layout.places[0]])
            states = np.r_[states[:1], states[:-1]]
            states[0, list(self.rules)] = Values(histories[-1]).of(self.rules.values())
            states[0, plans[holding, -2], holding] = plans[holding, -1]
        return np.stack(histories, 2)
