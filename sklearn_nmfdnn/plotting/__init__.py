"""Plots of fitted models, in scikit-learn's manner. They need matplotlib, the ``plot`` extra."""

from ._convergence import ConvergenceDisplay
from ._series import SeriesDisplay
from ._wiring import WiringDisplay

__all__ = ["ConvergenceDisplay", "SeriesDisplay", "WiringDisplay"]
