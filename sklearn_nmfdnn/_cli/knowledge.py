"""Prior knowledge as typed on the command line, in the library's terms."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..dynamics import regulator_mask
from ..dynamics._knowledge import EVERY_TARGET


def names(lists: list[str] | None, genes: list[str]) -> list[str]:
    """Split ``A,B`` lists. A gene whose own name has a comma is given alone."""
    parts = [part for text in lists or [] for part in ([text] if text in genes else text.split(","))]
    return [part.strip() for part in parts if part.strip()]


def mask(
    allow: list[str] | None, exclude: list[str] | None, genes: list[str], delay: int
) -> np.ndarray | None:
    """Return the ``allowed_inputs`` for ``--allow`` and ``--exclude``."""

    def by_target(options: list[str] | None) -> dict[str, list[str]]:
        regulators: dict[str, list[str]] = {}
        for option in options or []:
            target, _, listed = option.rpartition("=")
            regulators.setdefault(target.strip() or EVERY_TARGET, []).extend(names([listed], genes))
        return regulators

    if not allow and not exclude:
        return None
    return regulator_mask(genes, delay, allowed=by_target(allow), excluded=by_target(exclude))


def perturbations(
    knockouts: list[list[str]] | None, overexpressed: list[list[str]] | None, runs: list[pd.DataFrame]
) -> list[dict[str, int]]:
    """Return the genes that are held in each run, for ``--knockout`` and ``--overexpress``."""
    held: list[dict[str, int]] = [{} for _ in runs]
    for value, pairs in enumerate([knockouts, overexpressed]):
        for gene, label in pairs or []:
            for number in _runs_called(label, runs):
                if held[number].setdefault(gene, value) != value:
                    raise ValueError(f"{gene!r} is both knocked out and overexpressed in run {label!r}.")
    return held


def _runs_called(label: str, runs: list[pd.DataFrame]) -> list[int]:
    """Match the names in a run column first, so that a run called 2 is not taken for the second."""
    labels: list[list[list[str | None]]] = [
        [[run.attrs.get("run")] for run in runs],
        [[str(Path(run.attrs["file"])), Path(run.attrs["file"]).name] for run in runs],
        [["all", None if "run" in run.attrs else str(number)] for number, run in enumerate(runs, 1)],
    ]
    for kind in labels:
        if numbers := [number for number, own in enumerate(kind) if label in own or str(Path(label)) in own]:
            return numbers
    known = dict.fromkeys(run_label(number, runs) for number in range(len(runs)))
    raise ValueError(f"There is no run {label!r}. The runs are {', '.join(list(known)[:20])}.")


def run_label(number: int, runs: list[pd.DataFrame]) -> str:
    """Return what ``--knockout`` calls a run."""
    return runs[number].attrs.get("run", str(number + 1))
