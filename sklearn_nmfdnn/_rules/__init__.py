"""From a fitted network to readable rules.

``reading`` turns each target's function into a short formula. Given the data, ``rivals`` searches from
there for formulas that compete with it, ``posterior`` weighs them under ``prior`` and ``noise``, and
``verdict`` names the rule and its ties, and says whether it is decided.
"""

from .network import FittedNetwork
from .program import extract_program
from .regulators import rank_regulators

__all__ = ["FittedNetwork", "extract_program", "rank_regulators"]
