"""``nmfdnn screen``: what each knock-out and over-expression does to the attractors."""

import argparse
from collections import defaultdict
from typing import TYPE_CHECKING

from . import attractors
from .attractors import STATES, as_codes, kinds, with_doubts
from .output import to_csv
from .words import HELD, wrapped

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    attractors.add_arguments(parser)
    parser.add_argument("--only", action="append", metavar="A,B", help="the genes to perturb (default: all)")


def run(args: argparse.Namespace) -> None:
    """Print each perturbation's attractors, beside those without it."""
    from ..dynamics._expression import quote
    from .knowledge import names

    program, held = attractors.load(args), dict(args.hold)
    chosen = names(args.only, program.variables) or None
    if args.csv:
        print(to_csv(program.screen(args.update, held, variables=chosen)), end="")
        return
    usual, doubts = with_doubts(program.attractors, args.update, held)
    table, _ = with_doubts(program.screen, args.update, held, variables=chosen)
    lines = [f"Unperturbed, under {args.update} updates: {kinds(usual)}.", *doubts, ""]
    for _, rows in table.groupby(["perturbed", "held_at"], sort=False):
        (gene, value), found = rows.iloc[0, :2], rows[program.variables]
        lines.append(f"{quote(gene)} {HELD[value]}: {kinds(found)}")
        lines += [f"   {line}" for line in _changes(usual.drop(columns=gene), found.drop(columns=gene))]
    print(wrapped(lines))


def _changes(usual: pd.DataFrame, found: pd.DataFrame) -> list[str]:
    """Say which genes can settle into other states than before."""
    from ..dynamics._expression import listed

    before, after, genes = as_codes(usual), as_codes(found), defaultdict(list)
    for gene, old, new in zip(usual.columns, before.T, after.T, strict=True):
        if set(old) != set(new):
            states = [STATES[code] for code in sorted(set(new))]
            genes[" or ".join(states) if states[1:] else f"always {states[0]}"].append(gene)
    if genes:
        return [f"now {states}: {listed(some, len(some))}" for states, some in genes.items()]
    is_same = set(map(tuple, before)) == set(map(tuple, after))
    return [
        "the other genes settle as before"
        if is_same
        else "the other genes keep their states, in other combinations"
    ]
