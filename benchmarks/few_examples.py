"""WeightPredictedMLP beside its peers on 10 to 100 transitions.

    python benchmarks/few_examples.py DATA [--parts programs networks calibration outside speed size]

DATA holds networks/*.bnet, published Boolean networks that no meta-model was trained on.
Errors are Brier scores on 500 unseen transitions.
"""

import argparse
import io
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import LogicProgram, make_transitions, random_program

N_TEST, DELAY, MAX_VARIABLES = 500, 10, 70
# (examples, variables, noise in y)
PROGRAM_ROWS = [(10, 10, 0), (20, 10, 0), (30, 10, 0), (50, 10, 0), (100, 10, 0), (50, 10, 0.05)]
PROGRAM_ROWS += [(30, 100, 0), (100, 100, 0)]
# (runs, steps in a run)
NETWORK_ROWS = [(20, 1), (50, 1), (10, 5)]
# scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
L1 = {"penalty": "l1"} if LogisticRegression().l1_ratio is None else {"l1_ratio": 1}
PER_VARIABLE = {
    "tree": DecisionTreeClassifier(random_state=0),
    "L1": LogisticRegression(C=3, solver="liblinear", random_state=0, **L1),
    "forest": RandomForestClassifier(40, max_features=0.5, random_state=0),
}

Task = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def transitions(program: LogicProgram, runs: int, steps: int, rng: np.random.Generator) -> tuple:
    start = rng.integers(2, size=(runs, program.delay, len(program.variables)))
    return make_transitions(program.simulate(start, steps), program.delay)


def program_tasks(
    n: int, variables: int, noise: float, targets: int, rng: np.random.Generator
) -> Iterator[Task]:
    for _ in range(-(-targets // variables)):
        program = random_program(variables, DELAY, min_rate=0, random_state=rng)
        X, y = transitions(program, n, 1, rng)
        yield X, np.where(rng.random(y.shape) < noise, 1 - y, y), *transitions(program, N_TEST, 1, rng)


def network_tasks(
    data: Path, runs: int, steps: int, repeats: int, rng: np.random.Generator
) -> Iterator[Task]:
    for path in sorted((data / "networks").glob("*.bnet")):
        program = LogicProgram.from_bnet(path)
        for _ in range(repeats * (len(program.variables) <= MAX_VARIABLES)):
            yield *transitions(program, runs, steps, rng), *transitions(program, N_TEST // steps, steps, rng)


def each_variable(model: object, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    columns = [
        clone(model).fit(X, target).predict_proba(X_test)[:, 1]
        if np.ptp(target)
        else np.full(len(X_test), target[0])
        for target in y.T
    ]
    return np.column_stack(columns)


def compare(tasks: Iterable[Task]) -> dict[str, object]:
    """Return every contender's mean Brier score, and our ratio to the best peer."""
    scores = []
    for X, y, X_test, y_test in tasks:
        mlp = MLPClassifier((y.shape[1],), max_iter=100, random_state=0)
        predictions = {
            "base rate": y.mean(axis=0),
            "MLP": mlp.fit(X, y).predict_proba(X_test),
            **{name: each_variable(model, X, y, X_test) for name, model in PER_VARIABLE.items()},
            "untuned": WeightPredictedMLP(max_iter=0).fit(X, y).predict_proba(X_test),
            "ours": WeightPredictedMLP().fit(X, y).predict_proba(X_test),
        }
        scores.append({name: np.mean((p - y_test) ** 2) for name, p in predictions.items()})
    table = pd.DataFrame(scores)
    mean = table.mean()
    best = mean.drop(["untuned", "ours"]).idxmin()
    ratio = mean["ours"] / mean[best]
    return {**mean, "ratio": ratio, "±": (table["ours"] - ratio * table[best]).sem() / mean[best]}


def programs(args: argparse.Namespace, rng: np.random.Generator) -> dict:
    return {
        f"{n} examples, {variables} variables, noise {noise}": compare(
            program_tasks(n, variables, noise, args.targets, rng)
        )
        for n, variables, noise in PROGRAM_ROWS
    }


def networks(args: argparse.Namespace, rng: np.random.Generator) -> dict:
    return {
        f"{runs} runs of {steps} steps": compare(network_tasks(args.data, runs, steps, args.repeats, rng))
        for runs, steps in NETWORK_ROWS
    }


def calibration_error(tasks: Iterable[Task]) -> dict[str, float]:
    """Return the expected calibration error over ten bins of equal width."""
    pairs = [(WeightPredictedMLP().fit(X, y).predict_proba(X_test), truth) for X, y, X_test, truth in tasks]
    p, truth = (np.concatenate([part.ravel() for part in parts]) for parts in zip(*pairs, strict=True))
    return {"calibration error": np.abs(np.bincount((10 * p).astype(int), p - truth)).sum() / len(p)}


def calibration(args: argparse.Namespace, rng: np.random.Generator) -> dict:
    rows = {}
    for n in (20, 100):
        rows[f"programs, {n} examples"] = calibration_error(program_tasks(n, 10, 0, args.targets, rng))
        rows[f"networks, {n} examples"] = calibration_error(network_tasks(args.data, n, 1, args.repeats, rng))
        distances = []
        for X, y, X_test, _ in program_tasks(n, 10, 0, args.targets, rng):
            y[:, 0] = rng.random(n) < 0.3
            p = WeightPredictedMLP().fit(X, y).predict_proba(X_test)[:, 0]
            distances.append(np.abs(p - y[:, 0].mean()).mean())
        rows[f"one target of ten is noise, {n} examples"] = {"distance from base rate": np.mean(distances)}
    return rows


def outside(args: argparse.Namespace, rng: np.random.Generator) -> dict:
    """Rules outside the prior, from 2,000 transitions of 20 inputs."""
    rules = {
        "XOR of three": lambda X: X[:, :3].sum(1) % 2,
        "majority of seven": lambda X: X[:, :7].sum(1) // 4,
    }
    rows = {}
    for name, rule in rules.items():
        scores = []
        for X in rng.integers(2, size=(10, 2000 + N_TEST, 20)):
            model = WeightPredictedMLP().fit(X[N_TEST:], rule(X[N_TEST:]))
            scores.append(np.mean((model.predict_proba(X[:N_TEST])[:, 1] - rule(X[:N_TEST])) ** 2))
        rows[name] = {"mean of 10": np.mean(scores), "worst": max(scores)}
    return rows


def speed(args: argparse.Namespace, rng: np.random.Generator) -> dict:
    """Time fit on 100 transitions beside a forest for each variable. Both have every core, warmed up."""
    rows = {}
    with joblib.Parallel(n_jobs=-1) as parallel:
        for variables in (10, 10, 200):  # the first pass imports torch and starts the workers
            X, y, _, _ = next(program_tasks(100, variables, 0, 1, rng))
            start = time.perf_counter()
            WeightPredictedMLP().fit(X, y)
            ours = time.perf_counter() - start
            parallel(joblib.delayed(clone(PER_VARIABLE["forest"]).fit)(X, target) for target in y.T)
            forests = time.perf_counter() - start - ours
            rows[f"{variables} variables"] = {"fit, s": ours, "forests, s": forests, "ratio": forests / ours}
    return rows


def measure_size(task: Task) -> dict[str, float]:
    saved = io.BytesIO()
    joblib.dump(WeightPredictedMLP().fit(*task[:2]), saved)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"peak of the process, MB": peak / 1e6, "saved, MB": saved.tell() / 1e6}


def size(args: argparse.Namespace, rng: np.random.Generator) -> dict:
    """Fit 100 transitions in a new process, whose peak memory includes the libraries."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return {"1,000 variables": pool.apply(measure_size, [next(program_tasks(100, 1000, 0, 1, rng))])}


def main() -> None:
    parts = {part.__name__: part for part in (programs, networks, calibration, outside, speed, size)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--targets", type=int, default=600, help="of random programs, in each row")
    parser.add_argument("--repeats", type=int, default=3, help="draws from each published network")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if {"networks", "calibration"} & set(args.parts) and not any(args.data.glob("networks/*.bnet")):
        parser.error(f"{args.data} holds no networks/*.bnet")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in args.parts:
        table = pd.DataFrame(parts[name](args, np.random.default_rng(args.seed))).T
        print(f"\n{name}\n{table.to_string(float_format='{:.4f}'.format, na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
