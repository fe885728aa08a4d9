"""Each regulator's response curve: the level at which it is half active, and how sharply it switches.

With a wrong curve, further literals fit the misfit and pass for regulators. So the curves are fitted to
the rules that were found, and the rules are searched again.
"""

from itertools import product

import numpy as np
from scipy.special import softmax

from .levels import Relaxation, activity
from .rivals import Draft

# The mean and the spread of the prior on a midpoint and on the logarithm of Hill's exponent.
USUAL, _SPREAD = np.array([0.47, np.log(3.5)]), np.array([0.16, 0.55])
_GRID = np.array([*product(np.linspace(0.15, 0.78, 10), np.log([1.7, 2.8, 4.5, 8.0]))])


def usual_curves(thresholds: np.ndarray) -> np.ndarray:
    """Return each variable's curve before any rule is known. A midpoint that is not given is NaN."""
    return np.where(
        np.isnan(thresholds)[:, None], USUAL, np.c_[thresholds, np.full_like(thresholds, USUAL[1])]
    )


def fit_curves(model: Relaxation, found: dict[int, Draft], thresholds: np.ndarray) -> np.ndarray:
    """Return each curve's posterior mean, with the other curves as they are."""
    data, rows = model.data, model.data.blocks.ravel()
    grids = np.tile(_GRID, (len(thresholds), 1, 1))
    grids[..., 0] = np.where(np.isnan(thresholds)[:, None], grids[..., 0], thresholds[:, None])
    log = -np.square((grids - USUAL) / _SPREAD).sum(axis=2) / 2
    for target, draft in found.items():
        if not (n := len(draft.columns)):
            continue
        likelihood = model.likelihood(target, draft.columns, draft.held)
        variables = data.layout.places[0][draft.columns]
        tried = activity(model.levels(target, draft.columns)[:, None, rows], grids[variables])
        # A formula is linear in each input, so its values at 0 and at 1 give those on every curve.
        low, high = likelihood.values.ends(draft.formulas, np.arange(n))
        uses = (low != high).any(axis=2)
        values = low[uses][:, None] + (high - low)[uses][:, None] * tried[uses.nonzero()[1]]
        fits = np.tile(likelihood.of_formulas(draft.formulas)[..., None], (1, n, len(_GRID)))
        fits[uses] = likelihood.of_values(values.reshape(-1, len(rows))).reshape(-1, len(_GRID))
        np.add.at(log, variables, np.logaddexp.reduce(fits + draft.log_prior[:, None, None]))
    return np.einsum("vg,vgp->vp", softmax(log, axis=1), grids)
