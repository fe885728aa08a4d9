"""Figure 3 of Phua and Inoue: prediction error against the number of examples, at delay 10.

    python benchmarks/phua_inoue.py [--quick | --full] [--variables 10] [--output docs/images/phua-inoue.png]

Every contender is tested on programs that no meta-model was trained on. The paper's meta-model is
trained here, once for each size and each kind of history. --full trains it at the paper's scale.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import LogicProgram, brier_scorer, make_transitions, random_program
from sklearn_nmfdnn.meta import train_meta_model

DELAY, N_TEST = 10, 500
# Transitions in a run.
HISTORIES = {"uniform histories": 1, "trajectories": 100}
STYLES = {
    "random weights": {"color": "tab:orange", "marker": "s"},
    "paper's meta-model": {"color": "tab:green", "marker": "^"},
    "default meta-model": {"color": "tab:blue", "marker": "o"},
    "base rate": {"color": "0.4", "linestyle": "--"},
}


class Scale(NamedTuple):
    variables: tuple[int, ...]
    examples: tuple[int, ...]
    test_programs: int  # for 50 variables or more; smaller programs make up as many targets
    training_programs: int
    transitions: int  # of each training program
    steps: int  # of the paper's meta-model


SCALES = {
    "quick": Scale((10,), (10, 100), 1, 3, 100, 10),
    "usual": Scale((10, 50, 100, 200), (10, 20, 50, 100), 2, 45, 600, 100),
    "full": Scale((10, 50, 100, 200), tuple(range(10, 101, 10)), 5, 45, 8000, 7200),
}


def observe(program: LogicProgram, n: int, run_length: int, rng: np.random.Generator) -> tuple:
    """Return n transitions drawn from many runs, as the paper draws them from a program's 10,000."""
    start = rng.integers(2, size=(-(-2 * N_TEST // run_length), DELAY, len(program.variables)))
    X, y = make_transitions(program.simulate(start, run_length), DELAY)
    rows = rng.choice(len(X), n, replace=False)
    return X[rows], y[rows]


def measure(scale: Scale, variables: int, histories: str) -> list[dict]:
    run_length, rng, rows = HISTORIES[histories], np.random.default_rng([1, variables]), []
    paper = train_meta_model(
        kind="paper",
        n_variables=variables,
        delay=DELAY,
        n_programs=scale.training_programs,
        n_transitions=scale.transitions,
        run_length=run_length,
        n_steps=scale.steps,
    )
    contenders = {"random weights": None, "paper's meta-model": paper, "default meta-model": "default"}
    for seed in range(scale.test_programs * max(1, 50 // variables)):
        program = random_program(variables, DELAY, random_state=rng)
        X_test, y_test = observe(program, N_TEST, run_length, rng)
        for n in scale.examples:
            X, y = observe(program, n, run_length, rng)
            errors = {
                name: -brier_scorer(WeightPredictedMLP(model, random_state=seed).fit(X, y), X_test, y_test)
                for name, model in contenders.items()
            }
            errors["base rate"] = np.mean((y.mean(axis=0) - y_test) ** 2)
            rows.append({"histories": histories, "variables": variables, "examples": n, **errors})
    return rows


def draw(table: pd.DataFrame, scale: Scale, path: Path) -> None:
    figure = Figure(figsize=(1 + 2.8 * max(2, len(scale.variables)), 6), layout="constrained")
    grid = figure.subplots(len(HISTORIES), len(scale.variables), sharex=True, sharey=True, squeeze=False)
    for row, histories in zip(grid, HISTORIES, strict=True):
        row[0].set_ylabel(f"mean squared error\non {histories}")
        for axes, variables in zip(row, scale.variables, strict=True):
            for name, style in STYLES.items():
                axes.plot(table.loc[histories, variables][name], label=name, markersize=4, **style)
            axes.set_title(f"{variables} variables")
            axes.grid(alpha=0.3)
    grid[0, 0].set_ylim(bottom=0)
    figure.supxlabel("examples")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(STYLES))
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", help="not needed: the programs are generated")
    parser.add_argument("--quick", dest="scale", action="store_const", const="quick", default="usual")
    parser.add_argument("--full", dest="scale", action="store_const", const="full", default="usual")
    parser.add_argument("--variables", type=int, nargs="+", help="only these sizes of program")
    parser.add_argument("--output", type=Path, help="where to save the picture")
    args = parser.parse_args()
    scale = SCALES[args.scale]
    scale = scale._replace(variables=args.variables or scale.variables)
    rows = [row for kind in HISTORIES for n in scale.variables for row in measure(scale, n, kind)]
    table = pd.DataFrame(rows).groupby(["histories", "variables", "examples"]).mean()
    for name in ("paper's meta-model", "default meta-model"):
        table[f"{name.split()[0]} / random"] = table[name] / table["random weights"]
    print(table.to_string(float_format="{:.3f}".format))
    if args.output:
        draw(table, scale, args.output)


if __name__ == "__main__":
    main()
