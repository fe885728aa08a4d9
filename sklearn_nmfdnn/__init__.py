"""Neural networks trained by matrix factorisation and by weight prediction, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._nmf.classifier import NMFMLPClassifier
    from ._nmf.regressor import NMFMLPRegressor
    from ._predicted.classifier import WeightPredictedMLP
    from ._predicted.regressor import WeightPredictedMLPRegressor

__all__ = ["NMFMLPClassifier", "NMFMLPRegressor", "WeightPredictedMLP", "WeightPredictedMLPRegressor"]
__version__ = "0.2.0"

# Imported on first use, so that `nmfdnn --help` does not wait for scikit-learn.
_HOMES = {
    "NMFMLPClassifier": "._nmf.classifier",
    "NMFMLPRegressor": "._nmf.regressor",
    "WeightPredictedMLP": "._predicted.classifier",
    "WeightPredictedMLPRegressor": "._predicted.regressor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _blank(module: str, name: str) -> Any:
    """Return an empty instance of a public class. Stored files call this, so it must never move."""
    return object.__new__(getattr(import_module(module), name))
