"""How long a call trains, and at what pace."""

import math
from dataclasses import dataclass

# The pace rises over this share of a call's steps.
WARM_UP = 0.07
# A model that goes on in short calls slows down once it has had this many steps.
MIN_HORIZON = 20
# When the training loss levels off, this share of the epochs so far is added to bring the pace to zero.
COOL_DOWN = 0.3


@dataclass(frozen=True)
class Plan:
    """One call's training."""

    epochs: int
    epoch_length: int  # rows drawn
    steps_per_epoch: int
    steps_before: int  # in earlier calls
    patience: int | None  # epochs without gain; None runs them all
    tol: float


class Schedule:
    """The pace of each step: a short rise, then a straight fall to zero.

    A later call has its own fall, from a peak that is lower the more the model has trained.
    """

    def __init__(self, plan: Plan) -> None:
        self.epochs = plan.epochs
        self.steps_per_epoch = plan.steps_per_epoch
        steps = plan.epochs * plan.steps_per_epoch
        horizon = max(steps, MIN_HORIZON)
        self.warm_up = WARM_UP * steps
        self.slope = math.sqrt(horizon / (horizon + plan.steps_before)) / steps

    def pace(self, step: int) -> float:
        """Return the pace of this step of the call."""
        return self.slope * (self.epochs * self.steps_per_epoch - step) * min(1, (step + 1) / self.warm_up)

    def cool_down(self, epochs_done: int) -> None:
        """End soon, from the present pace."""
        left = self.epochs - epochs_done
        extra = min(left, math.ceil(COOL_DOWN * epochs_done))
        if extra:
            self.slope *= left / extra
            self.epochs = epochs_done + extra
