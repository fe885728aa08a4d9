"""``nmfdnn train-meta``: a thin layer over ``train_meta_model``."""

import argparse
from pathlib import Path

# Options that pass straight through, with the function's own defaults.
_PASSED = ("kind", "n_steps", "random_state", "device", "n_programs", "n_variables", "delay")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options. With none, the command repeats the run that made the shipped weights."""
    parser.epilog = "After an interruption, the same command carries on from FILE.resume."
    add = parser.add_argument
    add("-o", "--output", type=Path, default="meta-model.npz", metavar="FILE", help="default: %(default)s")
    add("--force", action="store_true", help="replace FILE if it exists")
    add("--steps", dest="n_steps", type=int, metavar="N", help="steps of Adam (default: a full run)")
    add("--seed", dest="random_state", type=int, metavar="N", help="default: 0")
    add("--programs", type=Path, nargs="+", metavar="BNET", help="train on these .bnet files, not on ours")
    add("--start", metavar="FILE", help="carry on from a checkpoint, or from 'default'")
    add("--device", help="a torch device (default: cpu)")
    kinds = "'default' is for synchronous bits, 'series' for measured series, and 'paper' is Phua and Inoue's"
    add("--kind", choices=["default", "series", "paper"], help=kinds)
    add("--systems", dest="n_programs", type=int, metavar="N", help="to learn from, for 'series' and 'paper'")
    add("--variables", dest="n_variables", type=int, metavar="N", help="for --kind paper (default: 10)")
    add("--delay", type=int, metavar="K", help="for --kind paper (default: 10)")
    add("--quiet", action="store_true", help="show no progress bar")


def run(args: argparse.Namespace) -> None:
    """Train, and save the checkpoint."""
    if args.output.exists() and not args.force:
        raise ValueError(f"{args.output} exists. Choose another --output, or pass --force to replace it.")

    from ..dynamics import LogicProgram
    from ..meta import MetaModel, train_meta_model

    options = {name: value for name in _PASSED if (value := getattr(args, name)) is not None}
    if args.programs:
        options["programs"] = [LogicProgram.from_bnet(path) for path in args.programs]
    if args.start:
        is_shipped = args.start == "default"
        options["start"] = (
            MetaModel.default(args.kind or "default") if is_shipped else MetaModel.load(args.start)
        )
    train_meta_model(args.output, verbose=not args.quiet, **options)
    print(f"Saved {args.output}")
