"""Imports that wait until they are needed."""

from importlib import import_module
from types import ModuleType
from typing import Any

# Those that PyPI knows by another name than their module's.
_PACKAGES = {"biodivine_aeon": "biodivine-aeon", "pysat": "python-sat"}


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say what to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        top = module.partition(".")[0]
        package = _PACKAGES.get(top, top)
        raise ImportError(
            f"This needs {package}, which is not installed. Run `pip install {package}`, "
            f'or `pip install ".[{extra}]"` in a clone of sklearn-nmfdnn.'
        ) from error


class _Pandas:
    """pandas from its first use. Its import is slow, and arrays of numbers don't need it."""

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(import_module("pandas"), name)
        return value


pd = _Pandas()
