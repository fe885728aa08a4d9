"""A trained meta-model, and its checkpoint file."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import Any, Self

import numpy as np

from .._common.files import replacing
from .._common.storage import Versioned, public
from ._layout import SETTINGS, array_shapes

CHECKPOINT_VERSION = 1
SHIPPED = {kind: Path(__file__).with_name(f"{kind}.npz") for kind in ("default", "series")}

# What numpy and zipfile raise on a file that is cut short, corrupt or something else altogether.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    RuntimeError,
    OSError,
    SyntaxError,
    TokenError,
)


@public("sklearn_nmfdnn.meta")
class MetaModel(Versioned):
    """An LSTM that predicts the weights of an MLP: its configuration and its arrays.

    Get one from :func:`train_meta_model`, :meth:`load` or :meth:`default`, and pass it to
    ``WeightPredictedMLP(meta_model=...)``.

    Parameters
    ----------
    config : mapping
        ``"kind"`` is ``"default"``, ``"series"`` or ``"paper"``; the sizes of that kind follow, and
        ``"training"`` records how it was trained.
    arrays : mapping of str to ndarray
        The weight and the bias of every layer.

    Examples
    --------
    >>> from sklearn_nmfdnn.meta import MetaModel
    >>> MetaModel.default().config["kind"]
    'default'
    """

    def __init__(self, config: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        _check(config, arrays)
        self.config = deepcopy(dict(config))
        self.arrays = {name: np.array(array, np.float32) for name, array in arrays.items()}

    @classmethod
    def default(cls, kind: str = "default") -> Self:
        """Return a meta-model that ships with the package.

        Parameters
        ----------
        kind : {"default", "series"}, default="default"
            The one that predicts an MLP for bits, or the one that weighs the edges of measured series.

        Examples
        --------
        >>> from sklearn_nmfdnn.meta import MetaModel
        >>> MetaModel.default().config["training"]["seed"]
        0
        """
        if kind not in SHIPPED:
            raise ValueError(
                f"The shipped meta-models are of the kinds 'default' and 'series', not {kind!r}."
            )
        return cls(*_read_shipped(kind))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a checkpoint. No code in the file is run.

        Parameters
        ----------
        path : str or path-like

        Examples
        --------
        >>> import tempfile
        >>> from sklearn_nmfdnn.meta import MetaModel
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     MetaModel.default().save(f"{folder}/meta.npz")
        ...     MetaModel.load(f"{folder}/meta.npz") == MetaModel.default()
        True
        """
        config, arrays = read_checkpoint(path)
        try:
            return cls(config, arrays)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint, in numpy's ``.npz`` format. See :meth:`load` for an example.

        Parameters
        ----------
        path : str or path-like
        """
        write_checkpoint(path, self.config, self.arrays)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, MetaModel)
            and self.config == other.config
            and all(np.array_equal(array, other.arrays[name]) for name, array in self.arrays.items())
        )

    def __repr__(self) -> str:
        shown = ("kind", *SETTINGS[self.config["kind"]])
        return f"MetaModel({', '.join(f'{name}={self.config[name]!r}' for name in shown)})"


def write_checkpoint(
    path: str | os.PathLike[str], config: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write a configuration and arrays as one file."""
    header = json.dumps({"version": CHECKPOINT_VERSION, "config": config})
    with replacing(path) as file:
        np.savez(file, header=np.array(header), **arrays)


def read_checkpoint(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the configuration and the arrays of a file, which are not yet checked against each other."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = {name: np.asarray(array) for name, array in archive.items()}
        except _DAMAGE as error:
            raise ValueError(f"{path}: the checkpoint is damaged, or is no .npz file ({error}).") from None
    try:
        header = json.loads(str(arrays.pop("header")))
        version, config = header["version"], dict(header["config"])
    except KeyError, TypeError, ValueError:
        raise ValueError(f"{path}: not a meta-model checkpoint, as it has no readable header.") from None
    if version != CHECKPOINT_VERSION:
        raise ValueError(
            f"{path}: the checkpoint has format version {version!r}, and this release reads version "
            f"{CHECKPOINT_VERSION}. Upgrade sklearn-nmfdnn to open it."
        )
    return config, arrays


@cache
def _read_shipped(kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    return read_checkpoint(SHIPPED[kind])


def _check(config: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    if (kind := config.get("kind")) not in list(SETTINGS):
        raise ValueError(f"the kind of a meta-model is 'default', 'series' or 'paper', not {kind!r}.")
    for name, most in SETTINGS[config["kind"]].items():
        if not isinstance(size := config.get(name), int) or not 1 <= size <= most:
            raise ValueError(f"the setting {name!r} must be a whole number from 1 to {most}, not {size!r}.")
    shapes = array_shapes(config)
    if odd := sorted(shapes.keys() ^ arrays.keys()):
        raise ValueError(f"the array {odd[0]!r} is {'missing' if odd[0] in shapes else 'of no known layer'}.")
    for name, array in arrays.items():
        if array.shape != shapes[name]:
            raise ValueError(f"the array {name!r} has shape {array.shape}, and should have {shapes[name]}.")
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ValueError(f"the array {name!r} holds values that are not finite numbers.")
