"""What a pickle or joblib file of ours holds: builtins, numpy arrays, public classes and a version."""

from collections.abc import Callable
from typing import Any

from .. import _blank

FORMAT_VERSION = 2


def public[Class: type](module: str) -> Callable[[Class], Class]:
    """Have pickles name a class by its public import path, so that private modules can move."""

    def decorate(cls: Class) -> Class:
        def reduce(self: object, protocol: int) -> tuple[Any, ...]:
            usual = tuple(object.__reduce_ex__(self, max(protocol, 2)))
            return (_blank, (module, cls.__name__), *usual[2:]) if type(self) is cls else usual

        setattr(cls, "__reduce_ex__", reduce)  # noqa: B010 (mypy refuses the assignment)
        return cls

    return decorate


class Versioned:
    """Store ``__dict__`` with a format version, and refuse a file from a newer format.

    It goes before ``BaseEstimator`` in the bases: the state holds no scikit-learn object, so
    scikit-learn's own version stamp and its warning do not apply.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, and this release reads "
                f"formats up to {FORMAT_VERSION}. Upgrade sklearn-nmfdnn to open it."
            )
        self.__dict__.update(state if version == FORMAT_VERSION else self._migrate(state, version))

    def _migrate(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Return the state of an older format as this release stores it."""
        return state
