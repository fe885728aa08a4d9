"""Rules from synchronous bits, beside BoolNet's best-fit.

    python benchmarks/rules.py DATA [--parts accuracy decided speed] [--repeats 3]

DATA holds ``networks/*.bnet`` and ``series/``. The peer needs R with BoolNet.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import Binarizer, LogicProgram, make_transitions, random_program, read_series

MAX_VARIABLES, N_TEST_STATES = 70, 500
# Runs, steps in each, the share of flipped bits, and the ratio of wrong bits that we aim at.
SETTINGS = {
    "50 transitions": (50, 1, 0.0, 0.70),
    "50 transitions, 5% noise": (50, 1, 0.05, 0.70),
    "10 runs of 5 steps": (10, 5, 0.0, 0.85),
}
# For each file of runs: the seconds taken, then each gene's first solution as "inputs;truth table".
BEST_FIT = """
suppressMessages(library(BoolNet))
arguments <- commandArgs(TRUE)
for (file in arguments[-1]) {
  table <- as.matrix(read.table(file))
  runs <- unname(lapply(split(seq_len(nrow(table)), table[, 1]), function(rows) t(table[rows, -1])))
  seconds <- system.time(
    net <- reconstructNetwork(runs, method = "bestfit", maxK = as.integer(arguments[1]))
  )[["elapsed"]]
  solutions <- sapply(net$interactions, function(all) {
    paste(paste(all[[1]]$input, collapse = " "), paste(all[[1]]$func, collapse = " "), sep = ";")
  })
  writeLines(c(seconds, solutions), paste0(file, ".out"))
}
"""


def published(data: Path) -> list[LogicProgram]:
    return [LogicProgram.from_bnet(file) for file in sorted((data / "networks").glob("*.bnet"))]


def observe(program: LogicProgram, n_runs: int, n_steps: int, noise: float, seed: int) -> np.ndarray:
    """Return runs from uniform first states, (runs, times, variables), with some bits flipped."""
    rng = np.random.default_rng([len(program.variables), seed])
    runs = program.simulate(rng.integers(2, size=(n_runs, program.delay, len(program.variables))), n_steps)
    return runs ^ (rng.random(runs.shape) < noise)


def learn(runs: np.ndarray, variables: list[str], delay: int = 1) -> LogicProgram:
    X, y = make_transitions([pd.DataFrame(run, columns=variables) for run in runs], delay)
    return WeightPredictedMLP(random_state=0).fit(X, y).extract_program(X, y)


def best_fit(all_runs: list[np.ndarray], max_k: int) -> Iterator[tuple[float, LogicProgram]]:
    """Yield BoolNet's seconds and its first solution, for each set of runs."""
    with tempfile.TemporaryDirectory() as folder:
        script, files = Path(folder, "best_fit.R"), [Path(folder, str(i)) for i in range(len(all_runs))]
        script.write_text(BEST_FIT)
        for file, runs in zip(files, all_runs, strict=True):
            np.savetxt(file, np.c_[np.arange(len(runs)).repeat(runs.shape[1]), np.vstack(runs)], fmt="%d")
        subprocess.run(["Rscript", script, str(max_k), *files], check=True)
        for file in files:
            seconds, *solutions = Path(f"{file}.out").read_text().splitlines()
            yield float(seconds), LogicProgram({f"x{i}": as_rule(s) for i, s in enumerate(solutions, 1)})


def as_rule(solution: str) -> str:
    """Spell out a truth table. Where best-fit leaves a value open (-1), take the commoner of the rest."""
    inputs, table = ([int(word) for word in part.split()] for part in solution.split(";"))
    if len(table) == 1:
        return str(max(table[0], 0))
    ones = {1, -1} if table.count(1) > table.count(0) else {1}
    terms = [
        " & ".join(
            f"{'' if bit == '1' else '!'}x{i}"
            for i, bit in zip(inputs, f"{row:0{len(inputs)}b}", strict=True)
        )
        for row, value in enumerate(table)
        if value in ones
    ]
    return " | ".join(terms) or "0"


def compare(truths: list[LogicProgram], learned: list[LogicProgram]) -> tuple[float, float]:
    """Return the share of wrong bits and of exact rules, each as a mean over the networks."""
    scores = []
    for truth, program in zip(truths, learned, strict=True):
        states = np.random.default_rng(0).integers(2, size=(20_000, len(truth.variables)))
        wrong = truth.step(states) != program.step(states)
        scores.append([wrong[:N_TEST_STATES].mean(), np.mean(~wrong.any(axis=0))])
    return tuple(np.mean(scores, axis=0))


def accuracy(data: Path, repeats: int) -> None:
    networks = [network for network in published(data) if len(network.variables) <= MAX_VARIABLES]
    truths = networks * repeats
    for name, (*setting, aim) in SETTINGS.items():
        all_runs = [observe(truth, *setting, seed) for seed, truth in enumerate(truths)]
        wrong, exact = compare(
            truths, [learn(runs, t.variables) for runs, t in zip(all_runs, truths, strict=True)]
        )
        peers = {k: compare(truths, [program for _, program in best_fit(all_runs, k)]) for k in (2, 3, 4)}
        k = min(peers, key=peers.__getitem__)
        print(
            f"{name}: wrong bits {wrong:.2%}, best-fit (maxK={k}) {peers[k][0]:.2%}, ratio "
            f"{wrong / peers[k][0]:.2f} (aim {aim:.2f}); exact rules {exact:.1%}, best-fit at its best "
            f"{max(peer[1] for peer in peers.values()):.1%}"
        )


def decisions(truth: LogicProgram, learned: LogicProgram) -> Iterator[tuple[bool, bool]]:
    """Yield whether each rule is decided, and whether it has only true regulators."""
    for name, rule in learned.rules.items():
        true = truth.rules[name].regulators if name in truth.rules else [(name, 1)]
        yield rule.evidence.decided, set(rule.regulators) <= set(true)


def decided(data: Path, repeats: int) -> None:
    families = {
        "published": [network for network in published(data) if len(network.variables) <= MAX_VARIABLES],
        "random conjunctions, delay 2": [random_program(n, 2, random_state=n) for n in (5, 10, 20, 40)],
    }
    settings = {name: setting[:3] for name, setting in SETTINGS.items()}
    settings |= {"one run of 14 points": (1, 13, 0.0), "one run of 14 points, 5% noise": (1, 13, 0.05)}
    rng = np.random.default_rng(0)
    for family, networks in families.items():
        for name, setting in settings.items():
            plain, shuffled = [], []
            for seed, truth in enumerate(networks * repeats):
                runs = observe(truth, *setting, seed)
                plain += decisions(truth, learn(runs, truth.variables, truth.delay))
                if setting[1] > 1:
                    shuffled += decisions(
                        truth, learn(rng.permuted(runs, axis=1), truth.variables, truth.delay)
                    )
            right = [is_right for is_decided, is_right in plain if is_decided]
            line = (
                f"{family}, {name}: {len(right) / len(plain):.1%} decided, {sum(right)} of {len(right)} true"
            )
            print(line + (f"; shuffled, {np.mean(shuffled, axis=0)[0]:.1%} decided" if shuffled else ""))
    levels = read_series(data / "series" / "yeast_boolnet.csv")
    print(f"yeast:\n{learn(Binarizer().fit_transform(levels), list(levels[0].columns))}")


def speed(data: Path, repeats: int) -> None:
    """Time the smallest network of 70 variables or more. Best-fit's time grows with their fifth power."""
    truth = min(
        (n for n in published(data) if len(n.variables) >= MAX_VARIABLES), key=lambda n: len(n.variables)
    )
    learn(observe(truth, 5, 1, 0, 0), truth.variables)  # imports are not timed
    for noise in (0.0, 0.05):
        all_runs, seconds = [observe(truth, 50, 1, noise, seed) for seed in range(repeats)], []
        for runs in all_runs:
            start = time.perf_counter()
            learn(runs, truth.variables)
            seconds.append(time.perf_counter() - start)
        ours, peer = np.median(seconds), np.median([taken for taken, _ in best_fit(all_runs, 4)])
        print(
            f"{len(truth.variables)} variables, noise {noise:.0%}: fit and extraction {ours:.2f} s, "
            f"best-fit (maxK=4) {peer:.2f} s, {peer / ours:.1f} times as fast"
        )


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, decided, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=3, help="samples of each network")
    args = parser.parse_args()
    for name in args.parts:
        print(f"== {name}", flush=True)
        parts[name](args.data, args.repeats)


if __name__ == "__main__":
    main()
