"""A fit never ends far worse than predicting the mean."""

import torch
from torch import Tensor

from ..mlp import Layer, forward
from ..solvers import Problem

# A network has diverged if its training loss is this many times that of the mean.
DIVERGED = 1.5
# The rows on which that is judged, at most.
CHECKED_ROWS = 2048
# The shares of its output that a diverged network may keep.
SHARES = (1.0, 0.5, 0.25, 0.1, 0.03, 0.0)


def pull_back(layers: list[Layer], X: Tensor, Y: Tensor, problem: Problem) -> list[Layer]:
    """Shrink each diverged network's output towards the mean, as far as lowers its loss on these rows.

    It takes extreme settings: very few steps of a deep network under a log link, say.
    """
    loss, (weights, bias) = problem.loss, layers[-1]
    mean, shares = bias.new_tensor(loss.link(problem.target_mean)), bias.new_tensor(SHARES)
    excess = forward(layers, X)[-1] - mean
    losses = torch.stack([loss.by_row(loss.predict(mean + share * excess), Y).mean(1) for share in SHARES])
    diverged = losses[0] > DIVERGED * losses[-1]
    share = torch.where(diverged, shares[losses.argmin(0)], 1.0)[:, None, None]
    return [*layers[:-1], (weights * share, bias * share + mean * (1 - share))]
