"""The data's choice among the observation models, by their evidence after rough searches."""

from dataclasses import replace
from itertools import islice

import numpy as np

from .bits import Bits
from .curves import fit_curves, usual_curves
from .levels import CHOICES, Relaxation, Settings, rescale
from .observation import Observation
from .posterior import weigh
from .regression import PILOT_VIEW, regress
from .rivals import Draft, Rivals, draft_rules, find_rivals
from .scale import SCALES
from .transitions import Transitions

# The targets that choose what all genes share, and the columns that a rough search may read.
_PILOT_TARGETS, _PILOT_COLUMNS = 8, 12
# Genes that wait for their turn change less often than independent bits would, by at least this factor.
_LIVELY = 0.85
# Synchronous rules need no rival model if their errors are under this share of the changes.
_FEW_ERRORS = 0.1
# The log odds of synchronous updates beforehand. They are the simpler model, and keep a tie.
_FOR_SYNCHRONOUS = 5.0
# Several genes may update between two samples, so that an input which changed is read at either value.
_LEADS = (0.0, 0.4)
# Levels relax on the linear scale unless another has this much more log evidence for each target.
_FOR_LINEAR = 1.5
# Genes that switch fully between two samples.
_SWITCHING = Settings(lead=0.0, kept=0.02)
# Each curve is fitted with the others fixed, so they take this many passes to agree.
_CURVE_PASSES = 2

type Shortlists = dict[int, np.ndarray]


def choose_for_bits(data: Transitions, update: str) -> Bits:
    """Return the model of bits that ``update`` names, or for ``"auto"`` the one that fits best."""
    synchronous = Bits(data, "synchronous")
    if update == "synchronous" or (update == "auto" and _is_lively(data)):
        return synchronous
    data = data.without_constants()
    pilots, trials = _first(_shortlists(data)), []
    for model in [synchronous] * (update == "auto") + [Bits(data, "asynchronous", lead) for lead in _LEADS]:
        found = [find_rivals(model, target, columns) for target, columns in pilots.items()]
        evidence = sum(posterior.log_evidence for posterior in weigh(found, model.shares))
        if model is synchronous and _explains_nearly_all(found):
            return model
        trials.append((model, evidence + _FOR_SYNCHRONOUS * (model is synchronous)))
    return max(trials, key=lambda trial: trial[1])[0]


def _is_lively(data: Transitions) -> bool:
    seen = ~np.isnan(data.now + data.y) * (data.weight * np.isfinite(data.gap))[:, None]
    now, then = np.nan_to_num(data.now), np.nan_to_num(data.y)
    total, before, after, both = ((seen * part).sum(axis=0) for part in (1, now, then, now * then))
    by_chance = before + after - 2 * before * after / np.where(total, total, 1)
    return bool((before + after - 2 * both).sum() >= _LIVELY * by_chance.sum())


def _explains_nearly_all(found: list[Rivals]) -> bool:
    best = [(rivals, rivals.joint.max(axis=1).argmax()) for rivals in found]
    errors = sum(rivals.settled[k, 0] - rivals.right[k, 0] for rivals, k in best)
    return errors <= _FEW_ERRORS * sum(rivals.settled[k, 1] for rivals, k in best)


def choose_for_levels(data: Transitions, thresholds: np.ndarray) -> Relaxation:
    """Return the model of levels that fits best. ``thresholds`` has a raw level or NaN for each variable."""
    model = _choose_scale(data, thresholds)
    found, midpoints = _search(model, _shortlists(model.data)), model.scaled.scale.apply(thresholds)
    for _ in range(_CURVE_PASSES):
        model = replace(model, curves=fit_curves(model, found, midpoints))
    for name, values in CHOICES.items():
        model = _choose_setting(model, _voters(data, found), name, values)[0]
    return model


def _choose_scale(data: Transitions, thresholds: np.ndarray) -> Relaxation:
    trials: list[tuple[Relaxation, float]] = []
    pilots, settings = None, Settings()
    for name in SCALES:
        scaled = rescale(data, name)
        midpoints, pilots = scaled.scale.apply(thresholds), pilots or _voters(data, _shortlists(scaled.data))
        model = Relaxation(scaled, settings, usual_curves(midpoints))
        model, found = (model, _search(model, pilots)) if trials else _choose_pace(model, pilots)
        settings, model = model.settings, replace(model, curves=fit_curves(model, found, midpoints))
        # Noise that grows with the level is even on another scale, so the two are chosen together. On a bent
        # scale the steepest growth would win just by imitating noise that is even on the linear one.
        growths = CHOICES["growth"] if name == "linear" else CHOICES["growth"][:-1]
        model, evidence = _choose_setting(model, found, "growth", growths)
        trials.append((model, evidence + _FOR_LINEAR * len(pilots) * (name == "linear")))
    return max(trials, key=lambda trial: trial[1])[0]


def _choose_pace(model: Relaxation, pilots: Shortlists) -> tuple[Relaxation, dict[int, Draft]]:
    """Rules that were found at a wrong pace vouch for that pace, so the search starts from both extremes."""
    trials = []
    for settings in (model.settings, _SWITCHING):
        trial = replace(model, settings=settings)
        found = _search(trial, pilots)
        for name in ("lead", "kept"):
            trial, evidence = _choose_setting(trial, found, name, CHOICES[name])
        trials.append((evidence, trial, found, settings))
    _, model, found, start = max(trials, key=lambda trial: trial[0])
    return model, found if model.settings == start else _search(model, pilots)


def _choose_setting(
    model: Relaxation, found: dict[int, Draft], name: str, values: tuple[float, ...]
) -> tuple[Relaxation, float]:
    """Return the model with the best value of one setting, and the evidence of the rules under it."""
    trials = [replace(model, settings=model.settings._replace(**{name: value})) for value in values]
    evidence = np.zeros(len(trials))
    for target, draft in found.items():
        evidence += [np.logaddexp.reduce(draft.joint(trial, target)[:, 0]) for trial in trials]
    return trials[evidence.argmax()], evidence.max()


def _shortlists(data: Transitions) -> Shortlists:
    """Return each target's likeliest regulators. The targets that these explain best come first."""
    said = regress(data, data.observed, (PILOT_VIEW,))
    is_own = said.columns == data.own[data.observed, None]
    strength = np.where(is_own, np.inf, np.abs(said.jointly[..., 0]) + np.abs(said.alone[..., 0]))
    slots = np.argsort(-strength, axis=1, kind="stable")
    return {
        data.observed[k]: said.columns[k, slots[k][said.is_open[k, slots[k]]][:_PILOT_COLUMNS]]
        for k in np.argsort(-said.evidence[:, 0], kind="stable")
    }


def _voters[T](data: Transitions, by_target: dict[int, T]) -> dict[int, T]:
    """Return the pilots for levels. A gene that mostly repeats its level has no noise to judge by."""
    repeats = (data.y == data.now)[np.isfinite(data.gap)].sum(axis=0)
    is_noisy = 2 * repeats < (~np.isnan(data.y[np.isfinite(data.gap)])).sum(axis=0)
    return _first({target: each for target, each in by_target.items() if is_noisy[target]} or by_target)


def _first[T](by_target: dict[int, T]) -> dict[int, T]:
    return dict(islice(by_target.items(), _PILOT_TARGETS))


def _search(model: Observation, shortlists: Shortlists) -> dict[int, Draft]:
    return {target: draft_rules(model, target, columns) for target, columns in shortlists.items()}
