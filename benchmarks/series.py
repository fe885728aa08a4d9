"""Edges and rules from series as they are measured, beside forests.

    python benchmarks/series.py DATA [--parts levels bits ...] [--repeats 3] [--ablate]

DATA holds ``networks/*.bnet`` and ``series/``. Ours is ``nmfdnn learn`` on CSV files, with default options
but for the held-out error, which changes no result. The dynGENIE3 forest is written here after its paper.
"""

import argparse
import contextlib
import io
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import average_precision_score

from sklearn_nmfdnn import WeightPredictedMLP, WeightPredictedMLPRegressor
from sklearn_nmfdnn._cli import main as nmfdnn
from sklearn_nmfdnn.dynamics import (
    LogicProgram,
    cross_validate_series,
    make_transitions,
    random_program,
    read_series,
    read_steady_states,
)

MAX_VARIABLES, N_TEST_STATES = 35, 500


def published(data: Path, most: int = MAX_VARIABLES) -> list[LogicProgram]:
    programs = map(LogicProgram.from_bnet, sorted((data / "networks").glob("*.bnet")))
    return [program for program in programs if len(program.variables) <= most]


def truth_tables(program: LogicProgram) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield each variable's inputs, and its rule's value on their states with an axis for each."""
    n = len(program.variables)
    for target, name in enumerate(program.variables):
        names = (
            [regulator for regulator, _ in program.rules[name].regulators]
            if name in program.rules
            else [name]
        )
        inputs, shape = [program.variables.index(regulator) for regulator in names], (2,) * len(names)
        states = np.zeros((2 ** len(inputs), n), int)
        states[:, inputs] = list(np.ndindex(shape))
        alone = LogicProgram({name: program.rules[name]} if name in program.rules else {}, program.variables)
        yield inputs, alone.step(states)[:, target].reshape(shape)


def true_edges(program: LogicProgram) -> pd.DataFrame:
    """Mark regulator by target where flipping the one can change the other."""
    edges = np.zeros((len(program.variables),) * 2, bool)
    for target, (inputs, table) in enumerate(truth_tables(program)):
        edges[inputs, target] = [np.diff(table, axis=axis).any() for axis in range(len(inputs))]
    return pd.DataFrame(edges, program.variables, program.variables)


def levels(
    program: LogicProgram,
    rng: np.random.Generator,
    knock_out: bool = False,
    runs: int = 10,
    samples: int = 15,
    gap: float = 0.5,
) -> np.ndarray:
    """Return (runs, samples, genes) of dx/dt = rate (rule(hill(x)) - x). A knock-out is in the first run."""
    n, tables, dt = len(program.variables), list(truth_tables(program)), gap / 10
    rate, half, hill = rng.lognormal(0, 0.4, n), rng.uniform(0.35, 0.65, n), rng.uniform(2, 6, n)
    x, course, gone = rng.random((runs, n)), [], rng.integers(n, size=int(knock_out))
    for _ in range(10 * (samples - 1) + 1):
        x[0, gone] = 0
        course.append(x)
        active, goal = (x**hill / (x**hill + half**hill)).T, np.empty_like(x)
        for target, (inputs, table) in enumerate(tables):
            value = table[..., None]
            for regulator in inputs:
                value = value[0] + (value[1] - value[0]) * active[regulator]
            goal[:, target] = value
        x = (
            x + dt * rate * (goal - x) + 0.05 * np.sqrt(dt * (x + 0.05)) * rng.standard_normal(x.shape)
        ).clip(0)
    true = np.stack(course[::10], 1)
    return (true + 0.05) * rng.lognormal(0, 0.07, true.shape) * rng.lognormal(0, 1, n)


def bits(
    program: LogicProgram,
    rng: np.random.Generator,
    knock_out: bool = False,
    runs: int = 20,
    samples: int = 10,
    share: float = 0.3,
) -> np.ndarray:
    """Return (runs, samples, genes), with a share of the genes' number in single updates between samples."""
    n = len(program.variables)
    updates, gone = round(share * n), rng.integers(n, size=int(knock_out))
    x, course = rng.integers(2, size=(runs, n)), []
    for _ in range(updates * (samples - 1) + 1):
        x[0, gone] = 0
        course.append(x)
        x = np.where(np.arange(n) == rng.integers(n, size=(runs, 1)), program.step(x), x)
    return np.stack(course[::updates], 1)


class Learned(NamedTuple):
    edges: pd.DataFrame  # regulator by target
    program: LogicProgram | None


def as_matrix(edges: pd.DataFrame, genes: list[str]) -> pd.DataFrame:
    table = edges.groupby(["regulator", "target"])["probability"].max().unstack()
    return table.reindex(index=genes, columns=genes).fillna(0)


def command(runs: list[pd.DataFrame], steady_states: Sequence[str] = ()) -> Learned:
    with tempfile.TemporaryDirectory() as folder:
        series, edges, rules = (f"{folder}/{name}" for name in ("series.csv", "edges.csv", "rules.bnet"))
        numbered = {number: run.reset_index(drop=True) for number, run in enumerate(runs)}
        pd.concat(numbered, names=["run", "time"]).to_csv(series)
        arguments = ["learn", series, "--edges", edges, "-o", rules, "--folds", "0", "--suggest", "0"]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
            if nmfdnn(arguments + [f"--steady-states={file}" for file in steady_states]):
                raise RuntimeError(errors.getvalue())
        genes, program = list(runs[0].columns), LogicProgram.from_bnet(Path(rules))
        return Learned(as_matrix(pd.read_csv(edges), genes), LogicProgram(program.rules, genes))


def ablations(runs: list[pd.DataFrame], steady_states: Sequence[str]) -> dict[str, Learned]:
    """Fit with the search alone, and with the LSTM alone, which reads the regressions and gives no rule."""
    states = read_steady_states(steady_states) if steady_states else None
    X, y, gaps = make_transitions(runs, steady_states=states, return_time_steps=True)
    estimator = WeightPredictedMLP if np.isin(X, (0, 1)).all() else WeightPredictedMLPRegressor
    search, genes = estimator(None, max_iter=0, random_state=0).fit(X, y, time_step=gaps), list(y.columns)
    with mock.patch("sklearn_nmfdnn.meta._series.add_rules", lambda graph, inference: graph):
        lstm = estimator(max_iter=0).fit(X, y, time_step=gaps)
    return {
        "search alone": Learned(as_matrix(search.regulators(), genes), search.extract_program(X, y)),
        "LSTM alone": Learned(as_matrix(lstm.regulators(), genes), None),
    }


def forests(runs: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Rank edges by forests on the next level, and on the change plus the decay, as dynGENIE3 does."""
    X, y = (table.to_numpy(float) for table in make_transitions(runs))
    stacked = [run.to_numpy(float) for run in runs]
    # The decay is that from a gene's highest level to its lowest, in the run where that is fastest.
    decay = np.max(
        [
            np.log((s.max(0) + 1e-6) / (s.min(0).clip(0) + 1e-6)) / np.abs(s.argmax(0) - s.argmin(0)).clip(1)
            for s in stacked
        ],
        axis=0,
    )
    ranked = {}
    for name, targets in {"forest": y, "dynGENIE3 forest": y - X + decay.clip(max=1) * X}.items():
        fits = (RandomForestRegressor(max_features="sqrt", random_state=0).fit(X, t) for t in targets.T)
        importances = np.column_stack([fit.feature_importances_ for fit in fits])
        np.fill_diagonal(importances, 0)
        ranked[name] = pd.DataFrame(
            importances / (importances.sum(0) + 1e-12), runs[0].columns, runs[0].columns
        )
    return ranked


def between_genes(matrix: pd.DataFrame) -> np.ndarray:
    return matrix.to_numpy()[~np.eye(len(matrix), dtype=bool)]


def wrong_bits(truth: LogicProgram, learned: LogicProgram) -> float:
    states = np.random.default_rng(0).integers(2, size=(N_TEST_STATES, len(truth.variables)))
    return np.mean(truth.step(states) != learned.step(states))


def measure(
    runs: list[pd.DataFrame],
    edges: pd.DataFrame,
    truth: LogicProgram | None,
    args: argparse.Namespace,
    steady_states: Sequence[str] = (),
) -> pd.DataFrame:
    """Score every contender on one system."""
    true, rows = between_genes(edges), {}
    learned = {"ours": command(runs, steady_states)} | (ablations(runs, steady_states) if args.ablate else {})
    for name, (chances, program) in learned.items():
        sure = between_genes(chances) > 0.9
        rows[name] = {"AUPR": average_precision_score(true, between_genes(chances))}
        rows[name] |= {"edges > 0.9": sure.sum(), "true ones": true[sure].sum()}
        if program is not None:
            decided = [rule for rule in program.rules.values() if rule.evidence and rule.evidence.decided]
            # DREAM4's gold standards leave out self-regulation, which counts as false like any other edge.
            sound = [all(edges.loc[name, rule.target] for name, _ in rule.regulators) for rule in decided]
            rows[name] |= {"rules": len(edges), "decided": len(decided), "and true": sum(sound)}
            rows[name]["wrong bits"] = wrong_bits(truth, program) if truth else np.nan
    for name, ranked in ({} if args.no_peers else forests(runs)).items():
        rows[name] = {"AUPR": average_precision_score(true, between_genes(ranked))}
    unchanged = wrong_bits(truth, LogicProgram({}, truth.variables)) if truth else np.nan
    return pd.DataFrame({**rows, "chance, no change": {"AUPR": true.mean(), "wrong bits": unchanged}}).T


def show(name: str, tables: list[pd.DataFrame]) -> None:
    grouped = pd.concat(tables).groupby(level=0, sort=False)
    table = grouped.sum(min_count=1).assign(**grouped.mean()[["AUPR", "wrong bits"]])
    print(f"\n{name}\n{table.to_string(float_format='{:.3g}'.format, na_rep='')}", flush=True)


def simulated(name: str, simulate: Callable, args: argparse.Namespace) -> None:
    tables = []
    for seed, truth in enumerate(published(args.data) * args.repeats):
        runs = [
            pd.DataFrame(run, columns=truth.variables) for run in simulate(truth, np.random.default_rng(seed))
        ]
        tables.append(measure(runs, true_edges(truth), truth, args))
    show(name, tables)


SIMULATIONS = {
    "levels": levels,
    "bits": bits,
    "levels-knock-out": lambda truth, rng: levels(truth, rng, knock_out=True),
    "bits-knock-out": lambda truth, rng: bits(truth, rng, knock_out=True),
    "counts": lambda truth, rng: rng.poisson(counts(levels(truth, rng))),
    "logged-counts": lambda truth, rng: np.log1p(rng.poisson(counts(levels(truth, rng)))),
}


def counts(series: np.ndarray) -> np.ndarray:
    """Return mean counts from 10 to about 1,000, of which the levels are the logarithm."""
    return 10 * 100 ** (series / np.quantile(series, 0.95, axis=(0, 1)))


def dream4(size: int, args: argparse.Namespace, knock_outs: bool = False) -> None:
    tables = []
    for file in sorted((args.data / "series").glob(f"dream4_insilico_size{size}_*_timeseries.tsv")):
        runs, beside = read_series(file), lambda kind, file=file: str(file).replace("timeseries", kind)
        gold = pd.read_csv(beside("goldstandard"), sep="\t", names=["regulator", "target", "probability"])
        edges = as_matrix(gold, list(runs[0].columns)) > 0
        tables.append(
            measure(runs, edges, None, args, [*map(beside, ["wildtype", "knockouts"] * knock_outs)])
        )
    show(f"DREAM4, {size} genes{', with knock-outs' * knock_outs}", tables)


def real(args: argparse.Namespace) -> None:
    irma = {
        "SWI5": ["CBF1", "ASH1", "GAL80"],
        "ASH1": ["CBF1"],
        "CBF1": ["GAL4"],
        "GAL4": ["SWI5", "GAL80"],
        "GAL80": ["GAL4"],
    }
    sos = {"LEXA": ["UVRD", "UMUD", "UMUDC", "RECA", "UVRA", "UVRY", "RUVA", "POLB"], "RECA": ["LEXA"]}
    files = {"IRMA, on": ["irma_switch_on"], "IRMA, off": ["irma_switch_off"], "SOS": ["sos_ecoli"]}
    for name, stems in (files | {"IRMA, both": ["irma_switch_on", "irma_switch_off"]}).items():
        runs = read_series([args.data / "series" / f"{stem}.csv" for stem in stems])
        genes, known = list(runs[0].columns), sos if name == "SOS" else irma
        edges = [[target.upper() in known.get(gene.upper(), ()) for target in genes] for gene in genes]
        show(name, [measure(runs, pd.DataFrame(edges, genes, genes), None, args)])


def experiments(args: argparse.Namespace) -> None:
    """Five random runs of five synchronous steps, and then five more: random, or suggested."""
    scores = []
    for seed, truth in enumerate(published(args.data, 70) * args.repeats):
        genes = truth.variables
        starts = np.random.default_rng(seed).integers(2, size=(10, 1, len(genes)))
        random = [(pd.DataFrame(run, columns=genes), {}) for run in truth.simulate(starts, 5)]

        def fit(done: list) -> tuple:
            X, y = make_transitions([run for run, _ in done], perturbed=[held for _, held in done])
            return WeightPredictedMLP().fit(X, y), X, y

        def carry_out(done: list, n: int, truth: LogicProgram = truth) -> list:
            model, X, y = fit(done)
            for _, plan in model.suggest_experiments(X, y, n).iterrows():
                held = {plan["perturbed"]: int(plan["held_at"])} if plan["perturbed"] else {}
                done = [*done, (truth.simulate(plan[truth.variables].astype(int), 5, held=held), held)]
            return done

        in_turn = random[:5]
        for _ in range(5):
            in_turn = carry_out(in_turn, 1)
        designs = {"ten random": random, "five at once": carry_out(random[:5], 5), "five in turn": in_turn}
        scores.append(
            {
                name: wrong_bits(truth, model.extract_program(X, y))
                for name, done in designs.items()
                for model, X, y in [fit(done)]
            }
        )
    mean = pd.DataFrame(scores).mean()
    print(f"\nexperiments\n{pd.DataFrame({'wrong bits': mean, 'ratio': mean / mean['ten random']}).round(4)}")


def tuning(args: argparse.Namespace) -> None:
    """The squared error of the next level on further runs, as a share of that of "nothing changes"."""
    scores = []
    for seed, truth in enumerate(published(args.data) * args.repeats):
        series = levels(truth, np.random.default_rng(seed), runs=20)
        (X, y), (X_test, y_test) = make_transitions(series[:10]), make_transitions(series[10:])
        models = {
            "random weights": WeightPredictedMLPRegressor(None, random_state=0),
            "predicted": WeightPredictedMLPRegressor(max_iter=0),
            "and tuned": WeightPredictedMLPRegressor(),
        }
        guesses = {name: model.fit(X, y).predict(X_test) for name, model in models.items()}
        change = (y - X) / X.std(0)
        forest = RandomForestRegressor(max_features="sqrt", random_state=0)
        guesses["forest on the change"] = X_test + X.std(0) * np.column_stack(
            [forest.fit(X, t).predict(X_test) for t in change.T]
        )
        unchanged = np.square(X_test - y_test).mean(0)
        scores.append(
            {name: np.mean(np.square(guess - y_test).mean(0) / unchanged) for name, guess in guesses.items()}
        )
    print(f"\ntuning\n{pd.DataFrame(scores).mean().round(3).to_string()}")


def held_out(args: argparse.Namespace) -> None:
    """The command's held-out error of the next level, in the mean over each kind of file."""
    patterns = ["dream4*size10_*timeseries.tsv", "dream4*size100_*timeseries.tsv", "irma*.csv", "sos*.csv"]
    errors = {
        pattern: pd.DataFrame(
            cross_validate_series(WeightPredictedMLPRegressor(), read_series(file))["error"]
            for file in (args.data / "series").glob(pattern)
        ).mean()
        for pattern in patterns
    }
    print(f"\nheld-out\n{pd.DataFrame(errors).T.round(3)}")


def time_once(n: int) -> str:
    truth = random_program(n, kind="gene", random_state=0)
    runs = [
        pd.DataFrame(run, columns=truth.variables)
        for run in levels(truth, np.random.default_rng(0), samples=21)
    ]
    command([run.iloc[:, :3] for run in runs])  # imports are not timed
    start = time.perf_counter()
    edges = command(runs).edges
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    precision = average_precision_score(between_genes(true_edges(truth)), between_genes(edges))
    return (
        f"{n:,} genes: {seconds:.1f} s, {peak:.0f} MB at the process's peak (on Linux), AUPR {precision:.2f}"
    )


def speed(args: argparse.Namespace) -> None:
    for n in (100, 1000):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(time_once, [n]), flush=True)


def main() -> None:
    parts = {name: lambda args, name=name: simulated(name, SIMULATIONS[name], args) for name in SIMULATIONS}
    parts |= {f"dream4-{size}": lambda args, size=size: dream4(size, args) for size in (10, 100)}
    parts |= {"dream4-knock-outs": lambda args: dream4(10, args, knock_outs=True)}
    parts |= {part.__name__.replace("_", "-"): part for part in (real, experiments, tuning, held_out, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=3, help="samples of each network")
    parser.add_argument("--ablate", action="store_true", help="also the search alone, and the LSTM alone")
    parser.add_argument("--no-peers", action="store_true", help="leave out the forests, which take longest")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
