"""``nmfdnn learn``: from series to rules, their held-out error and a .bnet file."""

import argparse
import codecs
import warnings
from pathlib import Path
from typing import Any

from .._common.files import replacing
from .output import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("series", nargs="+", type=Path, metavar="SERIES", help="CSV or TSV files of levels or 0/1 states")
    add("--delay", type=int, default=1, metavar="K", help="steps that a rule may look back (default: 1)")
    add("-o", "--output", type=Path, metavar="FILE.bnet", help="write the rules for BoolNet")
    add(
        "--folds",
        type=int,
        default=5,
        metavar="N",
        help="folds of the held-out error; 0 skips it (default: 5)",
    )
    add("--meta-model", default="default", metavar="FILE", help="a checkpoint from `nmfdnn train-meta`")

    add = parser.add_argument_group("reading, where the file does not tell").add_argument
    add("--genes", choices=["auto", "rows", "columns"], default="auto", help="where the genes are")
    add("--time", type=_column, default="auto", metavar="NAME", help="the column of times, or 'none'")
    add("--run", type=_column, default="auto", metavar="NAME", help="the column of runs, or 'none'")
    add("--decimal", choices=["auto", ".", ","], default="auto", metavar="MARK", help="'.' or ','")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="such as cp1252 or utf-16")

    add = parser.add_argument_group("from levels to on and off").add_argument
    add("--binarize", choices=["kmeans", "median", "mean"], default="kmeans", help="default: kmeans")
    add("--threshold", type=_threshold, action="append", metavar="GENE=LEVEL", help="set a gene's threshold")

    add = parser.add_argument_group(
        "prior knowledge",
        "Each may be repeated. Without TARGET=, a list is for every gene. RUN is a run's name, its file, "
        "its number from 1, or 'all'.",
    ).add_argument
    add("--allow", action="append", metavar="[TARGET=]A,B", help="the only regulators that may be used")
    add("--exclude", action="append", metavar="[TARGET=]A,B", help="regulators that may not be used")
    add("--knockout", nargs=2, action="append", metavar=("GENE", "RUN"), help="a gene held off in a run")
    add("--overexpress", nargs=2, action="append", metavar=("GENE", "RUN"), help="a gene held on in a run")
    add("--input", action="append", metavar="A,B", help="external inputs, which get no rule")


def run(args: argparse.Namespace) -> None:
    """Learn, write and report. Everything that can be refused is refused before the slow imports."""
    if args.folds < 0 or args.folds == 1:
        raise ValueError(f"--folds must be 0, or 2 or more, not {args.folds}.")
    if args.output:
        check_output(args.output, [*args.series, Path(args.meta_model)])
    from .. import dynamics
    from . import knowledge, report

    options = {name: getattr(args, name) for name in ("genes", "time", "run", "decimal", "encoding")}
    levels = dynamics.read_series(args.series, **options)
    genes = list(levels[0].columns)
    known: dict[str, Any] = {
        "perturbed": knowledge.perturbations(args.knockout, args.overexpress, levels),
        "inputs": knowledge.names(args.input, genes),
    }
    try:
        dynamics.make_transitions(levels, args.delay, **known)
    except ValueError as error:
        raise ValueError(f"{args.series[0]}: {error}") from None
    mask = knowledge.mask(args.allow, args.exclude, genes, args.delay)

    from .. import WeightPredictedMLP

    binarizer = dynamics.Binarizer(args.binarize, thresholds=dict(args.threshold or []))
    X, y = dynamics.make_transitions(binarizer.fit_transform(levels), args.delay, **known)
    model = WeightPredictedMLP(meta_model=args.meta_model, allowed_inputs=mask, random_state=0)
    program = model.fit(X, y).extract_program(X, y)
    if args.output:
        with replacing(args.output) as file:
            file.write(program.to_bnet().encode())
    print(report.of_data(levels, len(X), binarizer), report.of_rules(program), sep="\n\n", flush=True)
    if args.folds:
        try:
            scores = dynamics.cross_validate_series(
                model, levels, args.delay, binarizer=binarizer, n_splits=args.folds, **known
            )
        except ValueError as error:
            warnings.warn(f"No held-out error: {error}", stacklevel=1)
        else:
            print(f"\n{report.of_scores(scores, sum(len(run) > args.delay for run in levels))}")
    if args.output:
        print(f"\nWrote {args.output}")


def _column(text: str) -> str | None:
    return None if text.lower() == "none" else text


def _encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _threshold(text: str) -> tuple[str, float]:
    gene, _, level = text.rpartition("=")
    try:
        return gene.strip(), float(level)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not GENE=LEVEL, such as CDC20=0.5") from None
