"""What the targets of a synchronous system tell each other, where no meta-model weighs the edges.

A variable that regulates others is likelier to regulate this one. And where several targets contradict an
input, it was probably misread. Each target takes these from the others alone, so that nothing counts twice.
"""

from dataclasses import replace

import numpy as np

from .bits import Bits
from .posterior import Posterior
from .rivals import Rivals

# Every column starts with this many targets to its credit, so only a real hub stands out.
_HUB_PRIOR_WEIGHT = 4.0
# Misread inputs are looked for if the targets' rules get at least this share of the rows wrong.
_NOISY = 0.01
# A target speaks through its likeliest few formulas.
_SPEAKERS = 12


def share(model: Bits, targets: list[int], found: list[Rivals], posteriors: list[Posterior]) -> list[Rivals]:
    """Return the rivals with their priors and likelihoods in the light of the other targets."""
    data, pairs = model.data, list(zip(found, posteriors, strict=True))
    credit, others = np.full(data.X.shape[1], _HUB_PRIOR_WEIGHT), []
    for target, (rivals, posterior) in zip(targets, pairs, strict=True):
        others.append(rivals.reads & (rivals.columns != data.own[target]))
        credit[rivals.columns] += posterior.formulas @ others[-1]
    joints = []
    for (rivals, posterior), reads in zip(pairs, others, strict=True):
        own = posterior.formulas @ reads
        odds = (credit[rivals.columns] - own) / (credit.mean() - own.sum() / len(credit))
        joints.append(rivals.joint + (reads @ np.log(odds))[:, None])

    right, settled = (
        sum(getattr(r, name)[p.formulas.argmax(), 0] for r, p in pairs) for name in ("right", "settled")
    )
    if right < (1 - _NOISY) * settled:
        total, said = np.zeros(data.X.T.shape, np.float32), []
        for target, (rivals, posterior) in zip(targets, pairs, strict=True):
            best = np.argsort(-posterior.formulas)[:_SPEAKERS]
            likelihood = model.likelihood(target, rivals.columns, np.zeros((0, len(data.X))))
            places, doubts = likelihood.doubts([rivals.formulas[k] for k in best], posterior.formulas[best])
            total[rivals.columns[places]] += doubts
            said.append((places, doubts))
        for target, rivals, joint, (places, doubts) in zip(targets, found, joints, said, strict=True):
            likelihood, heard = (
                model.likelihood(target, rivals.columns, np.zeros((0, len(data.X)))),
                total[rivals.columns],
            )
            heard[places] -= doubts
            joint += likelihood.of_formulas(rivals.formulas, heard) - likelihood.of_formulas(rivals.formulas)
    return [replace(rivals, joint=joint) for rivals, joint in zip(found, joints, strict=True)]
