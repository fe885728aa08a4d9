"""The training loop of all meta-models. A step's data depends on the seed and the step's number alone,
so a resumed run ends where an unbroken one does."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch.nn.utils import clip_grad_norm_
from tqdm import tqdm

from .._common.device import to_tensors
from ._adam import Adam, Schedule
from ._cells import Parameters, initial_arrays
from ._episodes import Programs
from ._layout import array_shapes
from ._model import MetaModel, read_checkpoint, write_checkpoint
from ._objective import DefaultObjective
from ._paper import PaperObjective
from ._series import SeriesObjective

# Steps between saves of the progress: under a minute's work.
_SAVE_EVERY = 100
# The last layers start small, so that training starts from the weights that the decoder's formula gives.
_LAST_LAYERS, _LAST_LAYER_SCALE = ("decode_unit.weight", "decode_target.weight", "decoder3.weight"), 0.1
# A run from trained weights takes this share of the usual step, so that it forgets little.
_CONTINUED_RATE = 0.25
# The progress bar shows the loss averaged over about this many steps.
_LOSS_WINDOW = 100
_STATE = ("parameters", "means", "squares")


class Objective(Protocol):
    """What differs between the kinds of meta-model."""

    schedule: Schedule

    def backward(self, parameters: Parameters, rng: np.random.Generator) -> float:
        """Draw a batch, leave the gradients on the parameters, and return the loss."""


_OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "default": DefaultObjective,
    "series": SeriesObjective,
    "paper": PaperObjective,
}


def train(
    config: dict[str, Any],
    programs: Programs | None,
    start: MetaModel | None,
    path: str | os.PathLike[str] | None,
    device: str,
    verbose: bool,
) -> MetaModel:
    """Train the meta-model that ``config`` describes."""
    seed, n_steps = config["training"]["seed"], config["training"]["steps"]
    progress = None if path is None else Path(f"{os.fspath(path)}.resume")
    if progress and progress.exists():
        adam = _resume(progress, config, device)
    else:
        adam = Adam(to_tensors(start.arrays if start else _first_arrays(config, seed), device))
    objective = _OBJECTIVES[config["kind"]](config, programs, device, verbose)

    steps = tqdm(range(adam.steps, n_steps), "Training", n_steps, initial=adam.steps, disable=not verbose)
    losses: list[float] = []
    with steps, torch.enable_grad():
        for step in steps:
            losses = [*losses[-_LOSS_WINDOW:], objective.backward(adam.parameters, _stream(seed, step))]
            clip_grad_norm_(
                adam.parameters.values(), objective.schedule.max_gradient, error_if_nonfinite=True
            )
            adam.step(
                objective.schedule.rate((step + 0.5) / n_steps) * (_CONTINUED_RATE if start else 1),
                objective.schedule.decay,
            )
            steps.set_postfix_str(f"loss {np.mean(losses):.4f}", refresh=False)
            if progress and adam.steps % _SAVE_EVERY == 0:
                state = {f"{part}/{k}": v for part in _STATE for k, v in _arrays(getattr(adam, part)).items()}
                write_checkpoint(progress, config, {**state, "steps": np.array(adam.steps)})

    model = MetaModel(config, _arrays(adam.parameters))
    if path is not None and progress:
        model.save(path)
        progress.unlink(missing_ok=True)
    return model


def _stream(seed: int, step: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[step]))


def _first_arrays(config: dict[str, Any], seed: int) -> dict[str, np.ndarray]:
    arrays = initial_arrays(array_shapes(config), np.random.default_rng(seed))
    return {
        name: array * (_LAST_LAYER_SCALE if name in _LAST_LAYERS else 1) for name, array in arrays.items()
    }


def _arrays(tensors: Parameters) -> dict[str, np.ndarray]:
    return {name: value.numpy(force=True) for name, value in tensors.items()}


def _resume(path: Path, config: dict[str, Any], device: str) -> Adam:
    saved, arrays = read_checkpoint(path)
    if saved != config:
        raise ValueError(
            f"{path} holds the progress of a run with other settings, {saved}. "
            "Repeat those to finish it, or delete the file to start afresh."
        )
    parameters, means, squares = (
        to_tensors({name: arrays[f"{part}/{name}"] for name in array_shapes(config)}, device)
        for part in _STATE
    )
    return Adam(parameters, means, squares, int(arrays["steps"]))
