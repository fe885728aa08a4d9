"""The formulas that compete to explain one target's transitions."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from .formulas import FALSE, TRUE, Formula, Values, inputs, leaves, literal_of, substitute
from .network import TargetFunction, uniform_probes
from .observation import Observation, still_runs
from .prior import Prior
from .reading import read_draft
from .search import MAX_LAG, search
from .transitions import Transitions

# The most rivals that are weighed. With four times as many, the rules are hardly better.
_MAX_RIVALS = 100
# Uniform histories on which formulas are compared with each other and with the network.
_N_PROBES = 1024
# A run is reported as a knock-out from this probability up.
_LIKELY = 0.8
# The rule must point the other way in this share of the run; one that oscillates does so in only half.
_AGAINST = 0.3
# The formulas that a rough search keeps.
_DRAFTS = 8


@dataclass(frozen=True)
class Rivals:
    """Distinct formulas for one target, with their priors and their fit to the data."""

    columns: np.ndarray  # of X, which are the formulas' inputs
    formulas: list[Formula]
    stand_ins: list[int]  # the two that name no regulator: the target's commoner value, and its last one
    joint: np.ndarray  # (formulas, kinds of noise) log prior plus log likelihood
    without_rule: np.ndarray  # the log evidence of the explanations that need no formula
    fit: np.ndarray  # (formulas,) log likelihood as the search sees it
    lag: np.ndarray  # (columns,) how far the best edit that brings each in lags behind the best formula
    right: np.ndarray  # (formulas, 2) rows that it gets right: of all, and of those where the target changes
    settled: np.ndarray  # (formulas, 2) rows on which it is tested, likewise
    held: tuple[tuple[int, int], ...]  # the first row and the value of runs where the target is likely held
    network_on_probes: np.ndarray | None

    @cached_property
    def reads(self) -> np.ndarray:
        """Which columns each formula reads, (formulas, columns)."""
        reads = np.zeros((len(self.formulas), len(self.columns)), bool)
        for row, formula in zip(reads, self.formulas, strict=True):
            row[list(inputs(formula))] = True
        return reads

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of literals in each formula."""
        return np.array([len(leaves(formula)) for formula in self.formulas])

    @cached_property
    def effects(self) -> np.ndarray:
        """How far raising each column moves each formula on uniform histories, (formulas, columns)."""
        n = len(self.columns)
        raised = Values((1 + np.eye(n, n + 1)) / 2).of(self.formulas)
        return 2 * (raised[:, :n] - raised[:, n:])

    def on_probes(self) -> np.ndarray:
        """Return each formula's value on uniform histories."""
        return _probes(len(self.columns)).of(self.formulas)

    def fits_as_well(self, rival: int) -> np.ndarray:
        """Mark the formulas that fit no worse than this one, but for rounding."""
        return (self.fit > self.fit[rival]) | np.isclose(self.fit, self.fit[rival], atol=1e-3)

    def is_redundant(self, rival: int) -> bool:
        """Tell whether a shorter formula, on some of the same inputs, fits as well."""
        shorter = (self.sizes < self.sizes[rival]) & self.fits_as_well(rival)
        return not self.reads[shorter][:, ~self.reads[rival]].any(axis=1).all()


class Draft(NamedTuple):
    """The best few formulas of a rough search, on the columns that any of them reads."""

    columns: np.ndarray
    formulas: list[Formula]
    log_prior: np.ndarray
    held: np.ndarray  # (marks, rows) the inputs that follow the columns

    def joint(self, model: Observation, target: int) -> np.ndarray:
        """Return the log prior plus the log likelihood, (formulas, kinds of noise)."""
        likelihood = model.likelihood(target, self.columns, self.held)
        return likelihood.of_formulas(self.formulas) + self.log_prior[:, None]


def draft_rules(model: Observation, target: int, columns: np.ndarray) -> Draft:
    """Search just far enough to fit the observation model's own parameters."""
    marks = still_runs(model.data, target)[1]
    likelihood = model.likelihood(target, columns, marks)
    prior = _prior(model.data, target, columns, len(marks))
    found = search(likelihood.values, likelihood.of_edits, prior, repeats=False, patience=1).formulas
    formulas = list(islice(found, _DRAFTS))
    read = np.array(sorted(frozenset().union(*map(inputs, formulas))), int)
    literals = {place: literal_of(j) for j, place in enumerate(read.tolist())}
    return Draft(
        columns[read[read < len(columns)]],
        [substitute(formula, literals) for formula in formulas],
        np.array([prior(formula) for formula in formulas]),
        marks[read[read >= len(columns)] - len(columns)],
    )


def _prior(
    data: Transitions, target: int, columns: np.ndarray, n_held: int, barred: np.ndarray | bool = False
) -> Prior:
    return Prior(columns == data.own[target], int(data.allowed[target].sum()), n_held, barred)


def find_rivals(
    model: Observation,
    target: int,
    columns: np.ndarray,
    function: TargetFunction | None = None,
    barred: np.ndarray | bool = False,
) -> Rivals:
    """Search the data for formulas on the columns that are not barred, from a network's function if given."""
    data, n = model.data, len(columns)
    place = {column: literal_of(j) for j, column in enumerate(columns.tolist())}
    runs, marks = still_runs(data, target)
    likelihood, own = model.likelihood(target, columns, marks), place.get(data.own[target])
    prior = _prior(data, target, columns, len(runs), barred)
    commoner = TRUE if np.nanmean(data.y[:, target]) > 0.5 else FALSE
    stand_ins = [commoner, own or commoner]
    drafts = [substitute(read_draft(function), place)] if function else []
    found, with_input = search(
        likelihood.values, likelihood.of_edits, prior, drafts, repeats=model.name == "synchronous"
    )
    top = max(found.values())
    best = [formula for formula, score in islice(found.items(), _MAX_RIVALS) if score >= top - MAX_LAG]

    probes, distinct = _probes(n + len(runs)), dict[bytes, Formula]()
    for formula in [*stand_ins, *best, *drafts]:
        distinct.setdefault(probes[formula].tobytes(), formula)
    formulas = list(distinct.values())
    joint = likelihood.of_formulas(formulas) + np.array([prior(formula) for formula in formulas])[:, None]
    scores = np.logaddexp.reduce(joint + np.log(model.shares[: joint.shape[1]]), axis=1)

    # A formula that marks a run as held stands for the rule that is left in the other runs.
    unheld, chance_held = [*place.values(), *[FALSE] * len(runs)], np.zeros(len(runs))
    rules: dict[bytes, tuple[Formula, list[int]]] = {}
    for number, (formula, chance) in enumerate(
        zip(formulas, np.exp(scores - np.logaddexp.reduce(scores)), strict=True)
    ):
        marked = [j - n for j in inputs(formula) if j >= n]
        formula = substitute(formula, unheld) if marked else formula
        for run in marked:
            # A mark may also just firm up a rule that already points the same way.
            is_against = np.abs(likelihood.values[formula] - runs[run][1]) > 0.5
            share = np.average(is_against, weights=likelihood.values[literal_of(n + run)])
            chance_held[run] += chance * (share > _AGAINST)
        rules.setdefault(probes[formula].tobytes(), (formula, []))[1].append(number)
    groups = [members for _, members in rules.values()]
    values = likelihood.values.of(formulas[max(members, key=scores.__getitem__)] for members in groups)
    is_settled = (values != 0.5) & ~np.isnan(likelihood.shown)
    counted = np.c_[np.ones_like(likelihood.changes), likelihood.changes].astype(int)
    kept = [formula for formula, _ in rules.values()]
    return Rivals(
        columns=columns,
        formulas=kept,
        stand_ins=[kept.index(formula) for formula in stand_ins],
        joint=np.logaddexp.reduceat(joint[np.concatenate(groups)], np.cumsum([0, *map(len, groups[:-1])])),
        without_rule=likelihood.without_rule(),
        fit=likelihood.of_edits(values, np.zeros_like(values))[:, FALSE],
        lag=top - with_input[:n],
        right=(is_settled & ((values > 0.5) == likelihood.shown)) @ counted,
        settled=is_settled @ counted,
        held=tuple(sorted(run for run, chance in zip(runs, chance_held, strict=True) if chance > _LIKELY)),
        network_on_probes=_network_on_probes(function, columns) if function else None,
    )


def _network_on_probes(function: TargetFunction, columns: np.ndarray) -> np.ndarray:
    return function(uniform_probes(_N_PROBES, len(columns))[:, columns.searchsorted(function.columns)])


def _probes(n_inputs: int) -> Values:
    return Values(uniform_probes(_N_PROBES, n_inputs).T)
