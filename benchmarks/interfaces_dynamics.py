"""Time what a user of the dynamics tools calls, beside its nearest peer, at three sizes.

    python benchmarks/interfaces_dynamics.py [DATA]

The inputs are generated, so DATA is not read. It needs R with BoolNet, and the extras.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from biodivine_aeon import BooleanNetwork
from rules import best_fit, observe

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import Binarizer, LogicProgram, make_transitions, random_program, read_series

COMMAND = [sys.executable, "-c", "import sys; from sklearn_nmfdnn._cli import main; sys.exit(main())"]
# Calls are repeated for this many seconds, and the fastest counts.
BUDGET = 0.3
R_TIMER = """
suppressMessages(library(BoolNet))
{setup}
calls <- 0
start <- Sys.time()
while ((seconds <- as.numeric(Sys.time() - start, units = "secs")) < {budget} || calls == 0) {{
  {call}
  calls <- calls + 1
}}
cat(seconds / calls)
"""


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    taken: list[float] = []
    while sum(taken) < BUDGET:
        start = time.perf_counter()
        call(*arguments, **options)
        taken.append(time.perf_counter() - start)
    return min(taken)


def seconds_in_r(call: str, setup: str = "") -> float:
    script = R_TIMER.format(setup=setup, call=call, budget=BUDGET)
    return float(subprocess.check_output(["Rscript", "-e", script]))


def seconds_of_process(*command: object) -> float:
    return seconds(subprocess.run, command, check=True, capture_output=True)


def show(interface: str, size: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"{interface:<18}{size:<24}{1000 * ours:>10.2f} ms   {peer:<28}{1000 * theirs:>10.2f} ms"
        f"{theirs / ours:>9.2f} times as fast",
        flush=True,
    )


def write_levels(file: Path, n_genes: int, n_times: int) -> None:
    program = random_program(n_genes, kind="gene", random_state=1)
    bits = observe(program, 1, n_times - 1, 0.05, 0)[0]
    levels = bits + np.random.default_rng(0).normal(0, 0.1, bits.shape)
    pd.DataFrame(levels, columns=program.variables).round(5).to_csv(file, index_label="time")


def reading(folder: Path) -> None:
    """pandas is told the layout, and checks nothing."""
    wide, long, book = folder / "levels.csv", folder / "long.csv", folder / "levels.xlsx"
    for n_genes, n_times in [(5, 15), (100, 200), (1000, 200)]:
        write_levels(wide, n_genes, n_times)
        table, size = pd.read_csv(wide), f"{n_genes} genes x {n_times}"
        table.melt("time", var_name="gene").to_csv(long, index=False)
        peers = {
            wide: ("pandas.read_csv", pd.read_csv),
            long: (
                "read_csv, pivot_table",
                lambda file: pd.read_csv(file).pivot_table("value", "time", "gene"),
            ),
        }
        if n_genes <= 100:
            table.to_excel(book, index=False)
            peers[book] = "pandas.read_excel", pd.read_excel
        for file, (name, peer) in peers.items():
            show("read_series", size, seconds(read_series, file), name, seconds(peer, file))


def preparing(folder: Path) -> None:
    file = folder / "levels.csv"
    for n_genes, n_times in [(5, 15), (1000, 200)]:
        write_levels(file, n_genes, n_times)
        runs, size = read_series(file), f"{n_genes} genes x {n_times}"
        peer = seconds_in_r("binarizeTimeSeries(levels)", f'levels <- t(read.csv("{file}", row.names = 1))')
        show("Binarizer", size, seconds(Binarizer().fit_transform, runs), "BoolNet binarizeTimeSeries", peer)
        peer = seconds(lambda run: (run.shift().iloc[1:].add_suffix("[-1]"), run.iloc[1:].copy()), runs[0])
        show(
            "make_transitions",
            size,
            seconds(make_transitions, runs, return_time_steps=True),
            "DataFrame.shift",
            peer,
        )


def settling(folder: Path) -> None:
    """benchmarks/attractors.py has asynchronous updates and the published networks."""
    file = folder / "network.bnet"
    for n in (5, 30):
        program, size = random_program(n, kind="gene", random_state=1), f"{n} variables"
        file.write_text(program.to_bnet())
        load, search = f'net <- loadNetwork("{file}")', "getAttractors({}, method = 'sat.exhaustive')"
        peer = seconds_in_r(search.format("net"), load)
        show("attractors", f"{size}, sync.", seconds(program.attractors, "synchronous"), "BoolNet, SAT", peer)
        peer = seconds_in_r(
            f"for (g in net$genes) for (v in 0:1) {search.format('fixGenes(net, g, v)')}", load
        )
        show("screen", f"{size}, sync.", seconds(program.screen, "synchronous"), "BoolNet, SAT", peer)
        peer = seconds_of_process(
            "Rscript", "-e", f"library(BoolNet); {load}; {search.format('net')} -> found"
        )
        ours = seconds_of_process(*COMMAND, "attractors", file, "--update", "synchronous")
        show("nmfdnn attractors", f"{size}, sync.", ours, "an R script", peer)


def networks(folder: Path) -> None:
    file = folder / "network.bnet"
    for n in (5, 100, 1000):
        program, size = random_program(n, kind="gene", random_state=1), f"{n} variables"
        file.write_text(program.to_bnet())
        load, ours = f'loadNetwork("{file}")', seconds(LogicProgram.from_bnet, file)
        show("from_bnet", size, ours, "BoolNet loadNetwork", seconds_in_r(load))
        show("from_bnet", size, ours, "biodivine-aeon", seconds(BooleanNetwork.from_file, str(file)))
        # BoolNet's compiled simulator, which stops a run early once it reaches an attractor.
        simulate = "simulateSymbolicModel(net, 'chosen', starts, maxTransitions = {}, returnGraph = FALSE)"
        for n_runs, n_steps in [(1, 1000), (100, 20)]:
            starts = np.random.default_rng(0).integers(2, size=(n_runs, 1, n))
            np.savetxt(folder / "starts", starts[:, 0], fmt="%d")
            setup = (
                f'net <- loadNetwork("{file}", symbolic = TRUE); '
                f'starts <- lapply(strsplit(readLines("{folder / "starts"}"), " "), as.integer)'
            )
            ours, peer = (
                seconds(program.simulate, starts, n_steps),
                seconds_in_r(simulate.format(n_steps), setup),
            )
            show("simulate", f"{size}, {n_runs} x {n_steps}", ours, "BoolNet, symbolic", peer)


def extraction(_: Path) -> None:
    """At 300 variables best-fit gets maxK=2, as 3 takes it many minutes."""
    for n, max_k in [(5, 4), (30, 4), (300, 2)]:
        runs = observe(random_program(n, kind="gene", random_state=1), 10, 5, 0.05, 0)
        X, y = make_transitions(runs)
        model, ((peer, _),) = WeightPredictedMLP().fit(X, y), best_fit([runs], max_k)
        for name, data in {"with data": (X, y), "alone": ()}.items():
            ours = seconds(model.extract_program, *data)
            show(
                "extract_program", f"{n} variables, {name}", ours, f"best-fit, maxK={max_k}", max(peer, 1e-3)
            )


def command(folder: Path) -> None:
    peer = seconds_of_process("Rscript", "-e", "library(BoolNet)")
    show(
        "nmfdnn --help", "", seconds_of_process(*COMMAND, "learn", "--help"), "starting R with BoolNet", peer
    )
    file = folder / "levels.csv"
    for n_genes, n_times, max_k in [(5, 15, 4), (30, 50, 4), (300, 50, 2)]:
        write_levels(file, n_genes, n_times)
        script = (
            f'library(BoolNet); bits <- binarizeTimeSeries(t(read.csv("{file}", row.names = 1))); '
            f'reconstructNetwork(bits$binarizedMeasurements, "bestfit", maxK = {max_k}) -> net'
        )
        ours = seconds_of_process(*COMMAND, "learn", file, "--folds", "0", "--suggest", "0")
        peer = seconds_of_process("Rscript", "-e", script)
        show("nmfdnn learn", f"{n_genes} genes x {n_times}", ours, f"an R script, maxK={max_k}", peer)
        if n_genes <= 30:
            ours = seconds_of_process(*COMMAND, "learn", file, "--report", folder / "report.html")
            show("with a report", f"{n_genes} genes x {n_times}", ours, "the same script", peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", help="not read")
    parts = {part.__name__: part for part in (reading, preparing, networks, settling, extraction, command)}
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
