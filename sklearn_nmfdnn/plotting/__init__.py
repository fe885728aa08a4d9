"""Plots of fitted models, in scikit-learn's manner. They need matplotlib, the ``plot`` extra."""

from ._series import SeriesDisplay
from ._wiring import WiringDisplay

__all__ = ["SeriesDisplay", "WiringDisplay"]
