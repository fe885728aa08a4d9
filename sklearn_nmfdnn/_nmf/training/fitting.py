"""One call of training from end to end: choose the rows that check it, train, and calibrate."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import computing_on, to_device
from ..losses import Pinball
from ..mlp import Layer, mapped
from ..rows import hold_out
from .calibration import Outputs, adjusted, temperature
from .dataset import Dataset
from .job import Job
from .loop import Result

# A fit checks itself on this share of its rows, up to this many. More would measure no better.
CHECK_SHARE, MAX_CHECK_ROWS = 0.1, 3000
# Where that is fewer rows than this, further networks hold out further folds.
MIN_CHECK_ROWS = 50
# Calibrating quantiles takes more rows, for which a small table gives up to this share.
MIN_QUANTILE_ROWS, MAX_QUANTILE_SHARE = 150, 0.25
# Fewer rows than this can't check anything, and are learned by heart.
MIN_ROWS = 12
# Levelling the output costs no more than this share of the rows that training drew, or this many rows.
LEVEL_SHARE, MIN_LEVEL_ROWS = 1 / 8, 2000
# A rare class is learned by heart, so its level on the training rows is too low for new ones. The held-out
# rows, which are noisier, get up to this say in it, if they have so many of each class.
HELD_OUT_SAY, MIN_OF_A_CLASS = 0.75, 3


def own_folds(y: np.ndarray, seed: int, *, quantiles: bool, several: bool) -> list[np.ndarray]:
    """Return the folds on which a fit checks itself, if it has the rows. It may use `several`."""
    if len(y) < MIN_ROWS:
        return []
    share = min(CHECK_SHARE, MAX_CHECK_ROWS / len(y))
    if quantiles:
        share = min(max(share, 2 * MIN_QUANTILE_ROWS / len(y)), MAX_QUANTILE_SHARE)
    # Where nearly all rows are of one class, it is the others that tell.
    telling = min(len(y), 4 * (len(y) - np.bincount(y).max()) or len(y)) if y.dtype.kind == "i" else len(y)
    wanted = math.ceil((MIN_QUANTILE_ROWS if quantiles else MIN_CHECK_ROWS) / (share * telling))
    return hold_out(y, share, min(wanted, int(1 / share)) if several else 1, seed)


def calibrate(result: Result, data: Dataset, validation: Dataset, job: Job, *, is_new: bool) -> Result:
    """Set the temperature by the held-out rows, and the level so that predictions add up to the targets.

    The best state of explicit early stopping stays as it was scored, unless it gives quantiles.
    """
    loss, check, layers = job.problem.loss, job.check, result.networks.layers
    held = check and Outputs.held_out(validation, check.folds, result.held_outputs)
    if held and isinstance(loss, Pinball) and not (check and check.rejoin):
        layers = adjusted(layers, 1.0, loss.offset(held.output, held.Y, held.weights))
    elif not (check and check.explicit):
        seen = _training_outputs(layers, data, job)
        centre = np.average(seen.output, axis=0, weights=seen.weights).astype(np.float32)
        scale = 1.0
        if held:
            scale = temperature(loss, held, centre)
        elif is_new:  # rows that were trained on can show only that a network has diverged
            scale = min(1.0, 1.25 * temperature(loss, seen, centre))
        shift = (1 - scale) * centre
        level = loss.offset(scale * seen.output + shift, seen.Y, seen.weights)
        if held and check and (say := _held_out_say(data.y, check.folds)):
            level += say * (loss.offset(scale * held.output + shift, held.Y, held.weights) - level)
        layers = adjusted(layers, scale, shift + level)
    return replace(result, networks=replace(result.networks, layers=layers))


def _held_out_say(y: np.ndarray, folds: list[np.ndarray]) -> float:
    """Return it by how far one class prevails. Only with several folds do networks finish without them."""
    if y.dtype.kind != "i" or len(folds) < 2:
        return 0.0
    counts = np.bincount(y[np.concatenate(folds)], minlength=y.max() + 1)
    return HELD_OUT_SAY * max(0, 2 * counts.max() / counts.sum() - 1) * (counts.min() >= MIN_OF_A_CLASS)


def _training_outputs(layers: list[Layer], data: Dataset, job: Job) -> Outputs:
    count = max(MIN_LEVEL_ROWS, LEVEL_SHARE * len(data) * job.plan.epochs * min(1, job.plan.epochs / 8))
    rows = np.arange(len(data))
    if count < len(data):  # spread evenly over y, so that the sample has its mean
        rows = np.argsort(data.y.reshape(len(data), -1)[:, 0], kind="stable")
        rows = rows[((np.arange(int(count)) + 0.5) * len(data) / int(count)).astype(int)]
    with computing_on(data.device):
        on_device = mapped(lambda array: to_device(array, data.device), layers)
        return Outputs.on(data, rows, data.outputs(on_device, rows).mean(0))
