"""What the default meta-model minimises: the error of the MLP it predicts, on unseen transitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from .._common.blocks import run, select, standardise
from ._adam import Schedule
from ._cells import Parameters
from ._episodes import Episode, Programs, draw_episode
from ._examples import prepare
from ._predictor import batches, predict_weights

# Systems are drawn until a step has this many targets.
_TARGETS_A_STEP = 48
# The loss is the Brier score and this much log loss, which keeps small probabilities honest.
_LOG_LOSS_SHARE = 0.2
# Errors shrink as examples grow, so an episode counts by the root of its examples over these, up to twice.
_TYPICAL_EXAMPLES = 25


@dataclass
class DefaultObjective:
    """Episodes are drawn as training runs, and none is seen twice."""

    config: dict[str, Any]
    programs: Programs | None
    device: str
    verbose: bool

    # The gradient is cut at about three times its usual norm.
    schedule = Schedule(3e-3, max_gradient=0.3)

    def backward(self, parameters: Parameters, rng: np.random.Generator) -> float:
        total, n_targets = 0.0, 0
        while n_targets < _TARGETS_A_STEP:
            losses = self._losses(parameters, draw_episode(rng, self.programs))
            (losses.sum() / _TARGETS_A_STEP).backward()
            total, n_targets = total + losses.sum().item(), n_targets + len(losses)
        return total / n_targets

    def _losses(self, parameters: Parameters, episode: Episode) -> Tensor:
        """Return the loss of each target in the episode's first group."""
        examples = prepare(episode.X, episode.y, allowed=episode.allowed)
        batch = next(batches(examples, self.device))
        layers, _ = predict_weights(parameters, self.config, batch)
        queries = batch.z.new_tensor(standardise(episode.queries, *examples.scaling)[:, examples.columns])
        answers = batch.z.new_tensor(episode.answers.T[examples.targets[: len(batch.y)]])
        logit = run(layers, select(layers.inputs, queries))[0][..., 0]
        log_loss = binary_cross_entropy_with_logits(logit, answers, reduction="none")
        importance = np.clip((len(episode.X) / _TYPICAL_EXAMPLES) ** 0.5, 1, 2)
        return ((logit.sigmoid() - answers).square() + _LOG_LOSS_SHARE * log_loss).mean(1) * importance
