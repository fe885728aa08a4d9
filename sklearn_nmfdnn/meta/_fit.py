"""From examples to a fitted network: predict the weights, then tune them."""

from typing import NamedTuple

import numpy as np
import torch

from .._common.blocks import Blocks, Layers
from .._common.device import check_device, to_tensors
from . import _paper
from ._examples import Examples, prepare
from ._fine_tune import fine_tune
from ._model import MetaModel
from ._predictor import batches, predict_weights

# Pairing targets with columns takes about 16 bytes a pair: this is 3 GB, or 4,400 variables at delay 10.
_MAX_PAIRS = 200_000_000


class Fitted(NamedTuple):
    network: Blocks
    epochs: int


def fit_network(
    model: MetaModel | None,
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    allowed: np.ndarray | None,
    max_epochs: int,
    seed: int,
    device: str,
) -> Fitted:
    """Fit a network to a 2-D y of 0, 1 and NaN. With no meta-model, start from random weights."""
    if X.shape[1] * y.shape[1] > _MAX_PAIRS:
        raise ValueError(
            f"{y.shape[1]:,} targets times {X.shape[1]:,} columns is past the limit of {_MAX_PAIRS:,}. "
            "Fit the targets in several parts, or shorten the delay."
        )
    check_device(device)
    with torch.no_grad():
        if model is not None and model.config["kind"] == "default":
            return _fit_default(model, prepare(X, y, weight, allowed), max_epochs, device)
        examples = prepare(X, y, weight, allowed, as_given=True)
        return _fit_as_in_paper(model, examples, max_epochs, np.random.default_rng(seed), device)


def _fit_default(model: MetaModel, examples: Examples, max_epochs: int, device: str) -> Fitted:
    parameters, groups, epochs = to_tensors(model.arrays, device), [], 0
    for batch in batches(examples, device):
        layers = predict_weights(parameters, model.config, batch)
        if max_epochs:
            layers, used = fine_tune(layers, batch, max_epochs)
            epochs = max(epochs, used)
        groups.append([part.numpy(force=True) for part in layers])
    back = np.argsort(examples.targets)
    inputs, *weights = (_join(parts)[back] for parts in zip(*groups, strict=True))
    return Fitted(Blocks._make([examples.columns[inputs], *weights, *examples.scaling]), epochs)


def _join(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    """Concatenate groups of blocks, padding the smaller ones with slots and units of zero weight."""
    shape = np.max([part.shape for part in parts], axis=0)
    padded = [np.pad(part, [(0, 0), *((0, n) for n in (shape - part.shape)[1:])]) for part in parts]
    return np.ascontiguousarray(np.concatenate(padded))


def _fit_as_in_paper(
    model: MetaModel | None, examples: Examples, max_epochs: int, rng: np.random.Generator, device: str
) -> Fitted:
    X, y, weight, allowed = (torch.tensor(part, device=device) for part in examples[:4])
    layers: Layers
    if model is None:
        layers = _paper.random_layers(X.shape[1], len(y), rng, device)
    else:
        n, k = model.config["n_variables"], model.config["delay"]
        if (X.shape[1], len(y)) != (n * k, n):
            raise ValueError(
                f"{model!r} needs {n * k} columns of X and {n} of y, but there are {X.shape[1]} and "
                f"{len(y)}. Train one for this size, or use meta_model='default'."
            )
        layers = _paper.predict_layers(to_tensors(model.arrays, device), model.config, X, weight.sum(0))
    layers, is_open = (layers, None) if allowed.all() else _paper.separate(layers, allowed)
    layers = _paper.train_plainly(layers, X, y, weight, max_epochs, rng, is_open)
    return Fitted(Blocks._make([*(part.numpy(force=True) for part in layers), *examples.scaling]), max_epochs)
