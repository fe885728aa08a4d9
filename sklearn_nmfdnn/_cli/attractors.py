"""``nmfdnn attractors``: what a network settles into."""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .output import to_csv
from .words import count, wrapped

if TYPE_CHECKING:
    import pandas as pd

    from ..dynamics import LogicProgram

STATES = ("off", "on", "oscillating")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.bnet", help="rules, as from `nmfdnn learn --output`")
    add(
        "--update",
        choices=["asynchronous", "synchronous"],
        default="asynchronous",
        help="default: %(default)s",
    )
    add("--hold", type=_held, action="append", default=[], metavar="GENE=0|1", help="hold a gene or an input")
    add("--csv", action="store_true", help="print the whole table as CSV")


def run(args: argparse.Namespace) -> None:
    """Print each attractor."""
    from ..dynamics._expression import listed

    program = load(args)
    if args.csv:
        print(to_csv(program.attractors(args.update, dict(args.hold))), end="")
        return
    table, doubts = with_doubts(program.attractors, args.update, dict(args.hold))
    lines = [f"{count(len(table), 'attractor')} under {args.update} updates: {kinds(table)}.", *doubts]
    for number, codes in enumerate(as_codes(table), 1):
        lines += ["", f"{number}. {'Oscillation' if 2 in codes else 'Steady state'}"]
        for code in (1, 0, 2):
            if genes := list(table.columns[codes == code]):
                lines.append(f"   {STATES[code]}: {listed(genes, len(genes))}")
    print(wrapped(lines))


def load(args: argparse.Namespace) -> LogicProgram:
    """Read the model."""
    from ..dynamics import LogicProgram

    return LogicProgram.from_bnet(args.model)


def with_doubts(
    search: Callable[..., pd.DataFrame], *arguments: Any, **options: Any
) -> tuple[pd.DataFrame, list[str]]:
    """Return a search's result, and what it warns of undecided rules."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        table = search(*arguments, **options)
    return table, [str(warning.message) for warning in caught or []]


def as_codes(table: pd.DataFrame) -> Any:
    """Return attractors as an array of places in ``STATES``."""
    return table.fillna(2).to_numpy(int)


def kinds(table: pd.DataFrame) -> str:
    """Count the steady states and the oscillations."""
    n_moving = int(table.isna().any(axis=1).sum())
    numbers = {"steady state": len(table) - n_moving, "oscillation": n_moving}
    return " and ".join(count(number, noun) for noun, number in numbers.items() if number)


def _held(text: str) -> tuple[str, int]:
    gene, _, value = text.rpartition("=")
    if not gene or value.strip() not in ("0", "1"):
        raise argparse.ArgumentTypeError(f"{text!r} is not GENE=0 or GENE=1")
    return gene.strip(), int(value)
