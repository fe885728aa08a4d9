"""Delayed Boolean systems: logic programs, measured series and the transitions between their states."""

from typing import TYPE_CHECKING, Any

from ._cross_validation import cross_validate_series
from ._knowledge import regulator_mask
from ._program import LogicProgram
from ._random import random_program
from ._rule import Evidence, Rule
from ._scoring import brier_scorer
from ._series.read import read_series
from ._series.steady import read_steady_states
from ._transitions import make_transitions

if TYPE_CHECKING:
    from ._binarizer import Binarizer

__all__ = [
    "Binarizer",
    "Evidence",
    "LogicProgram",
    "Rule",
    "brier_scorer",
    "cross_validate_series",
    "make_transitions",
    "random_program",
    "read_series",
    "read_steady_states",
    "regulator_mask",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that reading and simulating do not wait for scikit-learn.
    if name != "Binarizer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._binarizer import Binarizer

    return Binarizer


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
