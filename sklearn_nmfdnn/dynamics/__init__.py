"""Delayed Boolean systems: logic programs, measured series and the transitions between their states."""

from ._program import LogicProgram
from ._random import random_program
from ._rule import Evidence, Rule
from ._scoring import brier_scorer
from ._transitions import make_transitions

__all__ = ["Evidence", "LogicProgram", "Rule", "brier_scorer", "make_transitions", "random_program"]
