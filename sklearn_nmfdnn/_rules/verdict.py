"""Choose a target's rule among its rivals, and say whether the data decides it."""

import numpy as np

from ..dynamics import Evidence, Rule
from ..dynamics._expression import FALSE, TRUE, to_text
from .formulas import to_expression
from .inference import Inference, SeriesInference
from .minimise import simplify
from .posterior import Posterior
from .rivals import Rivals

# The rule should be close to the network's function and to the rivals' vote, mixed in this proportion.
_NETWORK_SHARE = 0.4
# A rule that is e times less probable must be this much closer to them, as a share of all states.
_ERRORS_PER_NAT = 0.003
# A rule is decided when its regulators are all true with this probability. That keeps the promised 95%
# though the search misses some rivals. The series meta-model's probabilities allow for those, so its bar is
# lower: most rules that pass lie well above it.
_DECIDED, _DECIDED_IN_SERIES = 0.97, 0.9
# The model fits a gene if its rules beat having none with this probability, and the best predicts so many of
# its changes and such a share of them. Any two genes that switch once fit each other, and a gene that merely
# keeps pace with the target gets half of its changes right.
_HAS_RULE, _MIN_CHANGES, _MIN_SHARE_OF_CHANGES = 0.9, 3, 0.7
# It fits the series if it fits this share of the genes, which is more than chance gives.
_MIN_SHARE_OF_GENES = 0.1
# A rival with this share of the rule's posterior ties with it.
_TIED = 0.2
_MAX_ALTERNATIVES = 5


def judge(inference: Inference) -> dict[int, Rule]:
    """Return each target's rule, with its evidence."""
    pairs = list(zip(inference.rivals, inference.posteriors, strict=True))
    chosen = [closest(*pair) for pair in pairs]
    fits = np.array([_fits(*pair, best) for pair, best in zip(pairs, chosen, strict=True)], bool)
    if inference.model.name != "synchronous":
        # A gene that flips by chance, or jitters about one level, looks just like G = !G.
        own = inference.model.data.own[inference.targets]
        fits &= [
            r.reads[best, r.columns != j].any()
            for r, best, j in zip(inference.rivals, chosen, own, strict=True)
        ]
    fits &= fits.sum() >= _MIN_SHARE_OF_GENES * len(fits)
    bar = (
        _DECIDED_IN_SERIES if isinstance(inference, SeriesInference) and inference.is_calibrated else _DECIDED
    )
    layout, rules = inference.model.data.layout, {}
    for k, (target, (rivals, posterior), best) in enumerate(
        zip(inference.targets, pairs, chosen, strict=True)
    ):
        tied, regulators = _ties(rivals, _merit(rivals, posterior), best), rivals.reads[best]
        confidence = min(inference.confidence(k, regulators), 1.0) if regulators.any() else 0.0
        # Where the edges' probabilities allow for every rival, a tie matters only if it drops a regulator.
        is_open = (
            not rivals.reads[tied][:, regulators].all() if isinstance(inference, SeriesInference) else tied
        )
        names = [layout.atoms[column] for column in rivals.columns]
        rule, *alternatives = (
            to_expression(simplify(rivals.formulas[rival]), names)
            for rival in [best, *tied[:_MAX_ALTERNATIVES]]
        )
        evidence = Evidence(
            support=int(rivals.right[best, 0]),
            n_transitions=int(rivals.settled[best, 0]),
            confidence=confidence,
            decided=bool(confidence >= bar and fits[k] and not is_open and best not in rivals.stand_ins),
            alternatives=tuple(map(to_text, alternatives)),
            fits=bool(fits[k]),
            held=rivals.held if fits[k] else (),
        )
        rules[target] = Rule(layout.targets[target], rule, evidence)
    for target, is_high in inference.model.data.constants.items():
        evidence = Evidence(support=0, n_transitions=0, confidence=0.0, decided=False, fits=False)
        rules[target] = Rule(layout.targets[target], TRUE if is_high else FALSE, evidence)
    return rules


def closest(rivals: Rivals, posterior: Posterior) -> int:
    """Return the formula with the fewest expected errors. Where no formula is likely, the network decides."""
    predictions, merit = rivals.on_probes().astype(np.float32), _merit(rivals, posterior)
    if rivals.network_on_probes is None:
        consensus = merit @ predictions + (1 - merit.sum()) / 2
    else:
        votes = (1 - _NETWORK_SHARE) * posterior.formulas
        consensus = votes @ predictions + (1 - votes.sum()) * rivals.network_on_probes
    expected_errors = predictions @ (1 - 2 * consensus) / len(consensus)
    loss = expected_errors - _ERRORS_PER_NAT * np.log(merit + np.finfo(float).tiny)
    return next(int(rival) for rival in np.argsort(loss, kind="stable") if not rivals.is_redundant(rival))


def _merit(rivals: Rivals, posterior: Posterior) -> np.ndarray:
    """A coin is best written as its commoner side, and a slow coin as G = G."""
    merit = posterior.formulas.copy()
    np.add.at(merit, rivals.stand_ins, [posterior.coin, posterior.slow_coin])
    return merit


def _fits(rivals: Rivals, posterior: Posterior, best: int) -> bool:
    needed = max(_MIN_CHANGES, _MIN_SHARE_OF_CHANGES * rivals.settled[:, 1].max())
    return posterior.formulas.sum() >= _HAS_RULE and rivals.right[best, 1] >= needed


def _ties(rivals: Rivals, merit: np.ndarray, best: int) -> list[int]:
    # Whatever the prior prefers, the data cannot rule out a rival that is as short and fits as well.
    is_as_good = rivals.fits_as_well(best) & (rivals.sizes <= rivals.sizes[best])
    is_tied = is_as_good | (merit > _TIED * merit[best])
    order = np.lexsort([-merit, ~is_as_good])
    return [int(rival) for rival in order[is_tied[order]] if rival != best and not rivals.is_redundant(rival)]
