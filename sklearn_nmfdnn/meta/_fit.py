"""From examples to a fitted network: predict the weights, then tune them."""

from typing import NamedTuple

import numpy as np
import torch

from .._common.blocks import Blocks, Layers
from .._common.device import check_device, own_torch_settings, to_tensor, to_tensors
from .._rules.program import Edges
from . import _paper
from ._descent import BITS, LEVELS, Lesson
from ._examples import Examples, prepare
from ._fine_tune import fine_tune
from ._layout import GROUP_SIZE
from ._model import MetaModel
from ._predictor import batches, predict_weights


class Fitted(NamedTuple):
    network: Blocks
    epochs: int
    edges: Edges | None = None


class Training(NamedTuple):
    """The estimator's settings for training."""

    max_epochs: int
    seed: int
    device: str


def fit_to_bits(
    model: MetaModel | None,
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    allowed: np.ndarray | None,
    training: Training,
) -> Fitted:
    """Fit a network to a 2-D y of 0, 1 and NaN. With no meta-model, start from random weights."""
    with own_torch_settings(check_device(training.device)):
        if model is not None and model.config["kind"] == "default":
            return _fit_default(model, prepare(X, y, weight, allowed), training)
        examples = prepare(X, y, weight, allowed, as_given=True)
        z, y_, weight_, allowed_ = (to_tensor(part, training.device) for part in examples[:4])
        layers = _fit_as_in_paper(model, Lesson(z, y_, weight_, BITS), allowed_, training)
        return Fitted(Blocks._make([*_as_arrays(layers), *examples.scaling]), training.max_epochs)


def tune_to_levels(
    start: Layers | None,
    z: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    allowed: np.ndarray,
    training: Training,
) -> tuple[Layers, int]:
    """Tune MLPs, or else random weights, to levels (targets, rows). Return the epochs too."""
    with own_torch_settings(check_device(training.device)):
        z_, y_, weight_ = (to_tensor(part.astype(np.float32), training.device) for part in (z, y, weight))
        allowed_, groups, epochs = to_tensor(allowed, training.device), [], 0
        if start is None:
            layers = _fit_as_in_paper(None, Lesson(z_, y_, weight_, LEVELS), allowed_, training)
            return Layers._make(_as_arrays(layers)), training.max_epochs
        for first in range(0, len(y), GROUP_SIZE):
            some = slice(first, first + GROUP_SIZE)
            layers = Layers._make(to_tensor(part[some], training.device) for part in start)
            layers, used = fine_tune(
                layers, Lesson(z_, y_[some], weight_[some], LEVELS), allowed_[some], training.max_epochs
            )
            groups.append(_as_arrays(layers))
            epochs = max(epochs, used)
        return Layers._make(map(_join, zip(*groups, strict=True))), epochs


def _fit_default(model: MetaModel, examples: Examples, training: Training) -> Fitted:
    parameters, groups, epochs = to_tensors(model.arrays, training.device), [], 0
    for batch in batches(examples, training.device):
        predicted, mass = predict_weights(parameters, model.config, batch)
        layers, used = fine_tune(predicted, Lesson(*batch[:3], BITS), batch.allowed, training.max_epochs)
        groups.append(_as_arrays((predicted.inputs, mass, *layers)))
        epochs = max(epochs, used)
    back = np.argsort(examples.targets)
    shortlist, chances, inputs, *weights = (_join(parts)[back] for parts in zip(*groups, strict=True))
    network = Blocks._make([examples.columns[inputs], *weights, *examples.scaling])
    return Fitted(network, epochs, Edges(examples.columns[shortlist], chances.clip(0, 1)))


def _as_arrays(tensors: tuple[torch.Tensor, ...]) -> list[np.ndarray]:
    return [part.numpy(force=True) for part in tensors]


def _join(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    """Concatenate groups of blocks, padding the smaller ones with slots and units of zero weight."""
    shape = np.max([part.shape for part in parts], axis=0)
    padded = [np.pad(part, [(0, 0), *((0, n) for n in (shape - part.shape)[1:])]) for part in parts]
    return np.ascontiguousarray(np.concatenate(padded))


def _fit_as_in_paper(
    model: MetaModel | None, lesson: Lesson, allowed: torch.Tensor, training: Training
) -> Layers:
    rng, (n_targets, n_columns) = np.random.default_rng(training.seed), allowed.shape
    if model is None:
        layers = _paper.random_layers(n_columns, n_targets, rng, training.device)
    else:
        n, k = model.config["n_variables"], model.config["delay"]
        if (n_columns, n_targets) != (n * k, n):
            raise ValueError(
                f"{model!r} needs {n * k} columns of X and {n} of y, but there are {n_columns} and "
                f"{n_targets}. Train one for this size, or use meta_model='default'."
            )
        parameters = to_tensors(model.arrays, training.device)
        layers = _paper.predict_layers(parameters, model.config, lesson.z, lesson.weight.sum(0))
    layers, is_open = (layers, None) if allowed.all() else _paper.separate(layers, allowed)
    return _paper.train_plainly(layers, lesson, training.max_epochs, rng, is_open)
