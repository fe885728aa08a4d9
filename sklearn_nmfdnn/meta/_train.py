"""The entry to meta-training. It checks the request before torch is imported or any time is spent."""

import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from ..dynamics import LogicProgram
from ._episodes import Programs
from ._layout import DEFAULT_PROGRAMS, DEFAULT_SIZES, DEFAULT_STEPS
from ._model import MetaModel


def train_meta_model(
    path: str | os.PathLike[str] | None = None,
    *,
    kind: str = "default",
    programs: Programs | Sequence[LogicProgram] | None = None,
    start: MetaModel | None = None,
    n_steps: int | None = None,
    n_variables: int = 10,
    delay: int = 10,
    n_programs: int | None = None,
    n_transitions: int = 8000,
    run_length: int = 1,
    random_state: int = 0,
    device: str = "cpu",
    verbose: bool = False,
) -> MetaModel:
    """Train a meta-model on synthetic programs, or on your own.

    With no argument but ``kind``, these are the settings that made the shipped weights of that kind.

    Parameters
    ----------
    path : str or path-like, optional
        Where to save the result. Progress is kept in ``path + ".resume"``, and the same call carries
        on from there after an interruption, to the same result.
    kind : {"default", "series", "paper"}, default="default"
        ``"default"`` predicts an MLP for bits, and ``"series"`` weighs the edges of levels and of
        asynchronous bits. Both serve any number of variables and any delay. ``"paper"`` is Phua and Inoue's
        meta-model, which serves one size.
    programs : callable or sequence of LogicProgram, optional
        A function from a ``numpy.random.Generator`` to a program, or programs to draw from.
    start : MetaModel, optional
        Carry on from this meta-model's weights. From ``MetaModel.default()``, a few hundred steps
        adapt it to another kind of program.
    n_steps : int, optional
        Steps of Adam: by default 6,000 for ``"default"``, 9,000 for ``"series"`` and 7,200 for ``"paper"``.
    n_variables, delay : int, default=10
        The size that the meta-model serves. Only for ``"paper"``.
    n_programs : int, optional
        The systems to learn from: by default 6,000 for ``"series"`` and 45 for ``"paper"``. They are
        prepared before the first step, and again on resuming. ``"default"`` draws new ones at every step.
    n_transitions : int, default=8000
        Transitions of each program. Only for ``"paper"``.
    run_length : int, default=1
        Transitions in each run; 1 gives uniform histories. Only for ``"paper"``.
    random_state : int, default=0
    device : str, default="cpu"
        A torch device.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    MetaModel

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import random_program
    >>> from sklearn_nmfdnn.meta import MetaModel, train_meta_model
    >>> def genes(rng):
    ...     return random_program(12, kind="gene", random_state=rng)
    >>> train_meta_model(programs=genes, start=MetaModel.default(), n_steps=1)
    MetaModel(kind='default', state=48, rounds=4, inputs=24, terms=24)
    """
    if kind not in DEFAULT_STEPS:
        raise ValueError(f"kind must be 'default', 'series' or 'paper', not {kind!r}.")
    training = {"steps": _count(DEFAULT_STEPS[kind] if n_steps is None else n_steps, "n_steps")}
    training |= {"seed": _count(random_state, "random_state", 0), "own_programs": programs is not None}
    sizes = DEFAULT_SIZES.get(kind, {})
    if kind in DEFAULT_PROGRAMS:
        training["n_programs"] = _count(
            DEFAULT_PROGRAMS[kind] if n_programs is None else n_programs, "n_programs"
        )
    if kind == "paper":
        sizes = {"n_variables": _count(n_variables, "n_variables"), "delay": _count(delay, "delay")}
        counts = {"n_transitions": n_transitions, "run_length": run_length}
        training |= {name: _count(value, name) for name, value in counts.items()}
    config: dict[str, Any] = {"kind": kind, **sizes, "training": training | {"continued": start is not None}}
    if start is not None and {**start.config, "training": None} != {**config, "training": None}:
        raise ValueError(f"start is {start!r}, but this call trains kind={kind!r} with {sizes}.")
    if path is not None and (Path(path).is_dir() or not Path(path).parent.is_dir()):
        raise ValueError(f"{path}: the checkpoint needs a file name in a folder that exists.")

    from .._common.device import check_device, own_torch_settings
    from ._loop import train

    with own_torch_settings(check_device(device)):
        return train(config, _as_function(programs), start, path, device, verbose)


def _count(value: Any, name: str, least: int = 1) -> int:
    return int(check_scalar(value, name, Integral, min_val=least))


def _as_function(programs: Programs | Sequence[LogicProgram] | None) -> Programs | None:
    if programs is None or callable(programs):
        return programs
    listed = [programs] if isinstance(programs, LogicProgram) else list(programs)
    if not listed or not all(isinstance(program, LogicProgram) for program in listed):
        raise ValueError("programs must be a function that returns a LogicProgram, or one or more of them.")

    def draw(rng: np.random.Generator) -> LogicProgram:
        return listed[rng.integers(len(listed))]

    return draw
