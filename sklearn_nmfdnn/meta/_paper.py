"""The meta-model of Phua and Inoue, sections 3 and 4, and the plain MLP that it serves.

An LSTM reads one history, oldest state first, and its last output predicts the next state. A decoder
maps its state to the weights of an MLP with n ReLU units, and learns to match MLPs fitted to programs.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss
from tqdm import tqdm

from .._common.blocks import WEIGHTS, Layers
from ..dynamics import random_program
from ._adam import Adam, Schedule
from ._cells import Parameters, dense, lstm_step
from ._descent import BITS, Lesson, descend
from ._episodes import Programs, draw_runs
from ._layout import PAPER_STATE

# Section 4: batches of 50, Adam at its default step size, and dropout in the LSTM.
_BATCH, _RATE, _DROPOUT = 50, 1e-3, 0.2
# The paper does not say how long each program's MLP is trained.
_TEACHER_EPOCHS = 10


def random_layers(n_columns: int, n_targets: int, rng: np.random.Generator, device: str) -> Layers:
    """Return the paper's MLP with Glorot's uniform weights: as many hidden units as outputs."""

    def glorot(inputs: int, outputs: int) -> Tensor:
        weights = rng.uniform(-1, 1, (1, inputs, outputs)) * (6 / (inputs + outputs)) ** 0.5
        return torch.tensor(weights, dtype=torch.float32, device=device)

    first_bias, second_bias = torch.zeros(2, 1, n_targets, dtype=torch.float32, device=device)
    inputs = torch.arange(n_columns, device=device)[None]
    return Layers(inputs, glorot(n_columns, n_targets), first_bias, glorot(n_targets, n_targets), second_bias)


def predict_layers(parameters: Parameters, config: Mapping[str, Any], X: Tensor, weight: Tensor) -> Layers:
    """Return the MLP whose weights are the mean of those predicted from each history."""
    n, k = config["n_variables"], config["delay"]
    _, code = _read(parameters, X.view(-1, k, n))
    # The last layer is linear, so the mean can be taken before it.
    vector = dense(parameters, "decoder3", weight @ code / weight.sum())
    first, first_bias, second, second_bias = vector[None].split([n * k * n, n, n * n, n], 1)
    inputs = torch.arange(n * k, device=X.device)[None]
    return Layers(inputs, first.view(1, n * k, n), first_bias, second.view(1, n, n), second_bias)


def separate(layers: Layers, allowed: Tensor) -> tuple[Layers, Tensor]:
    """Give each target a copy of the hidden layer on its allowed inputs, and return which slots are open."""
    is_open, inputs = allowed.byte().sort(dim=1, descending=True, stable=True)
    width = max(1, int(allowed.sum(1).max()))
    inputs, is_open = inputs[:, :width], is_open[:, :width, None]
    first_bias = layers.first_bias.repeat(len(allowed), 1)
    second = layers.second.permute(2, 1, 0)
    return Layers(
        inputs, layers.first[0, inputs] * is_open, first_bias, second, layers.second_bias.T
    ), is_open


def train_plainly(
    layers: Layers, lesson: Lesson, epochs: int, rng: np.random.Generator, is_open: Tensor | None = None
) -> Layers:
    """Minimise the loss with Adam, as the paper does."""
    adam = Adam({name: getattr(layers, name).clone() for name in WEIGHTS})
    for _ in range(epochs):
        list(descend(adam, layers.inputs, is_open, lesson, _BATCH, _RATE, rng))
    return layers._replace(**{name: value.detach() for name, value in adam.parameters.items()})


class PaperObjective:
    """Fits an MLP to each program first, and then regresses its weights on single histories."""

    schedule = Schedule(_RATE, rise=0, fall=0)

    def __init__(self, config: dict[str, Any], programs: Programs | None, device: str, verbose: bool) -> None:
        n, k, settings = config["n_variables"], config["delay"], config["training"]
        rng = np.random.default_rng([settings["seed"], n, k])
        # From different starts the hidden units would come in unrelated orders, and no weight be predictable.
        start = random_layers(n * k, n, rng, device)
        rows, steps = settings["n_transitions"], settings["run_length"]
        histories, states, vectors = [], [], []
        for _ in tqdm(range(settings["n_programs"]), "Fitting MLPs", disable=not verbose):
            program = programs(rng) if programs else random_program(n, k, random_state=rng)
            if (len(program.variables), program.delay) != (n, k):
                raise ValueError(
                    f"A program has {len(program.variables)} variables and delay {program.delay}, "
                    f"but the paper's meta-model is being trained for n_variables={n} and delay={k}."
                )
            runs = draw_runs(rng, program, -(-rows // steps), steps)
            X, y = (torch.tensor(part, device=device).flatten(0, 1)[:rows] for part in runs)
            lesson = Lesson(X.float(), y.T.float(), torch.ones_like(y.T), BITS)
            fitted = train_plainly(start, lesson, _TEACHER_EPOCHS, rng)
            histories.append(X.view(-1, k, n))
            states.append(y)
            vectors.append(torch.cat([part.flatten() for part in fitted[1:]]))
        self.histories, self.states, self.vectors = map(torch.stack, (histories, states, vectors))

    def backward(self, parameters: Parameters, rng: np.random.Generator) -> float:
        drawn = rng.integers(self.states.shape[:2], size=(_BATCH, 2))
        program, row = torch.tensor(drawn.T, device=self.states.device)
        next_state, code = _read(parameters, self.histories[program, row].float(), rng)
        loss = mse_loss(dense(parameters, "decoder3", code), self.vectors[program])
        loss = loss + binary_cross_entropy_with_logits(next_state, self.states[program, row].float())
        loss.backward()
        return loss.item()


def _read(
    parameters: Parameters, histories: Tensor, rng: np.random.Generator | None = None
) -> tuple[Tensor, Tensor]:
    """Return the logits of the next state and the decoder's last hidden layer; ``rng`` turns on dropout."""
    h1 = c1 = h2 = c2 = histories.new_zeros(len(histories), PAPER_STATE)
    for state in reversed(histories.unbind(1)):
        h1, c1 = lstm_step(parameters, "lstm1", state, h1, c1)
        kept = 1.0 if rng is None else h1.new_tensor(rng.random(h1.shape) >= _DROPOUT) / (1 - _DROPOUT)
        h2, c2 = lstm_step(parameters, "lstm2", h1 * kept, h2, c2)
    code = dense(parameters, "decoder2", dense(parameters, "decoder1", h2, c2).relu()).relu()
    return dense(parameters, "next_state", h2), code
