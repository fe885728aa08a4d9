"""What the default meta-model minimises: the error of the MLP it predicts, on unseen transitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from .._common.blocks import run, select, standardise
from ._cells import Parameters
from ._examples import prepare
from ._predictor import batches, predict_weights
from ._tasks import Programs, Task, draw_task

# Systems are drawn until a step has this many targets.
_TARGETS_A_STEP = 48
# The step size rises to its peak, stays, and falls to zero over the last part of the run.
_PEAK_RATE, _RISE, _FALL = 3e-3, 0.01, 0.8
# The loss is the Brier score and this much log loss, which keeps small probabilities honest.
_LOG_LOSS_SHARE = 0.2
# Errors shrink as examples grow, so a task counts by the root of its examples over these, up to twice.
_TYPICAL_EXAMPLES = 25
# About three times the usual norm of the gradient.
_MAX_GRADIENT = 0.3


@dataclass
class DefaultObjective:
    """Tasks are drawn as training runs, and none is seen twice."""

    config: dict[str, Any]
    programs: Programs | None
    device: str

    def rate(self, progress: float) -> float:
        return _PEAK_RATE * min(progress / _RISE, 1, (1 - progress) / _FALL)

    def backward(self, parameters: Parameters, rng: np.random.Generator) -> float:
        total, n_targets = 0.0, 0
        while n_targets < _TARGETS_A_STEP:
            losses = self._losses(parameters, draw_task(rng, self.programs))
            (losses.sum() / _TARGETS_A_STEP).backward()
            total, n_targets = total + losses.sum().item(), n_targets + len(losses)
        torch.nn.utils.clip_grad_norm_(parameters.values(), _MAX_GRADIENT, error_if_nonfinite=True)
        return total / n_targets

    def _losses(self, parameters: Parameters, task: Task) -> Tensor:
        """Return the loss of each target in the task's first group."""
        examples = prepare(task.X, task.y, allowed=task.allowed)
        batch = next(batches(examples, self.device))
        layers = predict_weights(parameters, self.config, batch)
        queries = batch.z.new_tensor(standardise(task.queries, *examples.scaling)[:, examples.columns])
        answers = batch.z.new_tensor(task.answers.T[examples.targets[: len(batch.y)]])
        logit = run(layers, select(layers.inputs, queries))[0][..., 0]
        log_loss = binary_cross_entropy_with_logits(logit, answers, reduction="none")
        importance = np.clip((len(task.X) / _TYPICAL_EXAMPLES) ** 0.5, 1, 2)
        return ((logit.sigmoid() - answers).square() + _LOG_LOSS_SHARE * log_loss).mean(1) * importance
