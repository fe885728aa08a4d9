"""``nmfdnn learn``: from series to rules, edges, the next experiments and a report."""

import argparse
import codecs
import glob
from pathlib import Path

from .._common.optional import require
from .output import KINDS, check_outputs, to_csv, write

# Each is planned given all before it, and no laboratory plans further ahead.
_MAX_SUGGESTIONS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add(
        "series",
        nargs="+",
        type=Path,
        metavar="SERIES",
        help="CSV, TSV or .xlsx files of levels or 0/1 states",
    )
    add(
        "--steady-states",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="wild type and knock-outs, as further evidence; may be repeated",
    )
    add("--delay", type=int, default=1, metavar="K", help="steps that a rule may look back (default: 1)")
    add("-o", "--output", type=Path, metavar="FILE.bnet", help="write the rules for BoolNet")
    add("--edges", type=Path, metavar="FILE.csv", help="write each edge's probability for Cytoscape")
    add("--report", type=Path, metavar="FILE.html", help="write one page with everything, and pictures")
    add("--suggest", type=int, default=3, metavar="N", help="experiments to suggest (default: 3)")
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
    add(
        "--keep",
        action="append",
        default=[],
        metavar="NAME",
        help="a column that is a gene, whatever its name",
    )
    add("--ignore", action="append", default=[], metavar="NAME", help="a column to leave out")
    add(
        "--sheet",
        action="append",
        default=[],
        dest="sheets",
        metavar="NAME",
        help="a sheet to read (default: all)",
    )
    add("--decimal", choices=["auto", ".", ","], default="auto", metavar="MARK", help="'.' or ','")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="such as cp1252 or utf-16")

    add = parser.add_argument_group("from levels to on and off").add_argument
    add(
        "--binarize",
        choices=["kmeans", "median", "mean"],
        help="cut levels to bits first (default: learn from the levels)",
    )
    add(
        "--threshold",
        type=_threshold,
        action="append",
        default=[],
        metavar="GENE=LEVEL",
        help="set a gene's threshold",
    )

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
    if not 0 <= args.suggest <= _MAX_SUGGESTIONS:
        raise ValueError(f"--suggest must be from 0 to {_MAX_SUGGESTIONS}, not {args.suggest}.")
    args.series, args.steady_states = _expanded(args.series), _expanded(args.steady_states)
    paths = {kind: path for kind in KINDS if (path := getattr(args, kind.option))}
    check_outputs(paths, [*args.series, *args.steady_states, Path(args.meta_model)])
    if args.report:
        require("matplotlib", "plot")
    from .study import Study
    from .summary import sections

    study = Study(args)
    if args.output:
        write(args.output, study.program.to_bnet())
    if args.edges:
        write(args.edges, to_csv(study.edges))
    for number, section in enumerate(sections(study)):
        print("\n" * bool(number) + section, flush=True)
    if args.report:
        from .page import to_page

        write(args.report, to_page(study))
    if paths:
        print(f"\nWrote {', '.join(map(str, paths.values()))}")


def _expanded(paths: list[Path]) -> list[Path]:
    """Expand patterns such as ``*.csv``, which Windows' shells pass on as they are."""
    found = ([] if path.exists() else sorted(glob.glob(str(path))) for path in paths)
    return [Path(each) for path, matches in zip(paths, found, strict=True) for each in matches or [str(path)]]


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
