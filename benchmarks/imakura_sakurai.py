"""Figure 2 of Imakura and Sakurai: test error against epochs and seconds, for p parallel networks.

    python benchmarks/imakura_sakurai.py DATA [--epochs 1 2 4] [--output FILE.png]
    python benchmarks/imakura_sakurai.py --quick

AdamW and the damped solver fit their step to the number of epochs, so each of their points is a whole fit;
the classic solver has no step, and trains on. The script also trains the wide network of `warm_start_wide`
against the same network from scratch, in equal time. The full run takes 16 minutes on two cores; --quick
uses small networks on scikit-learn's digits.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from common import finish_imports, load_images, timed, train_adamw
from sklearn.datasets import load_digits

from sklearn_nmfdnn import NMFMLPClassifier

COUNTS = (1, 2, 5, 10)
METHODS = ("backpropagation", "classic", "damped")


def climb(method, data, hidden, ladder, seed):
    """Yield the seconds that one network takes to each rung, and its outputs on the test rows."""
    X, y, X_test, _ = data
    model, seconds = NMFMLPClassifier(hidden, solver="classic", warm_start=True, random_state=seed), 0.0
    for done, epochs in pairwise([0, *ladder]):
        if method == "backpropagation":
            seconds, network = timed(train_adamw, X, y, hidden, epochs, seed)
            yield seconds, network(torch.as_tensor(X_test)).numpy()
        elif method == "damped":
            seconds, whole = timed(NMFMLPClassifier(hidden, max_iter=epochs, random_state=seed).fit, X, y)
            yield seconds, whole.decision_function(X_test)
        else:
            seconds += timed(model.set_params(max_iter=epochs - done).fit, X, y)[0]
            yield seconds, model.decision_function(X_test)


def convergence(method, data, hidden, ladder):
    """Return seconds and error by p and rung. Each p splits the same ten networks into disjoint sets."""
    table = np.zeros((len(COUNTS), len(ladder), 2))
    networks = [climb(method, data, hidden, ladder, seed) for seed in range(max(COUNTS))]
    for rung, (epochs, *runs) in enumerate(zip(ladder, *networks, strict=True)):
        seconds, outputs = np.mean([run[0] for run in runs]), np.array([run[1] for run in runs])
        for row, p in enumerate(COUNTS):
            means = outputs.reshape(-1, p, *outputs.shape[1:]).mean(1)
            table[row, rung] = p * seconds, np.mean(means.argmax(2) != data[3])
        errors = ", ".join(f"p={p} {error:.2%}" for p, error in zip(COUNTS, table[:, rung, 1], strict=True))
        print(f"{method}, {epochs} epochs, {seconds:.1f} s a network: {errors}", flush=True)
    return table


def wide_against_scratch(data, hidden, epochs, p):
    X, y, X_test, y_test = data
    start, narrow = timed(
        NMFMLPClassifier(hidden, n_parallel_networks=p, max_iter=epochs, random_state=0).fit, X, y
    )
    more, wide = timed(narrow.warm_start_wide, X, y, max_iter=1)
    scratch = NMFMLPClassifier(
        wide.hidden_layer_sizes, max_iter=max(1, round((start + more) / more)), random_state=0
    )
    from_scratch = timed(scratch.fit, X, y)[0]
    for name, seconds, model in [
        (f"{p} networks", start, narrow),
        ("made wide, one more epoch", start + more, wide),
        (f"wide from scratch, {scratch.max_iter} epochs", from_scratch, scratch),
    ]:
        print(f"{name}: {1 - model.score(X_test, y_test):.2%} in {seconds:.1f} s")


def draw(tables, ladder, path):
    figure, axes = plt.subplots(
        2, len(tables), figsize=(11, 6), sharex="row", sharey=True, layout="constrained"
    )
    for (method, table), (by_epoch, by_time) in zip(tables.items(), axes.T, strict=True):
        for p, curve in zip(COUNTS, table, strict=True):
            by_epoch.plot(ladder, 100 * curve[:, 1], "o-", label=f"p = {p}")
            by_time.semilogx(curve[:, 0], 100 * curve[:, 1], "o-")
        by_epoch.set(title=method, xlabel="epochs", xticks=ladder)
        by_time.set(xlabel="seconds for all p networks")
    for ax in axes.flat:
        ax.grid(alpha=0.3)
    for ax in axes[:, 0]:
        ax.set(ylabel="test error (%)")
    axes[0, 0].legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--epochs", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--output", type=Path, default=Path("imakura-sakurai.png"))
    args = parser.parse_args()
    if args.quick:
        X, y = load_digits(return_X_y=True)
        X = X.astype(np.float32) / 16
        data, hidden = (X[:1200], y[:1200], X[1200:], y[1200:]), (50, 25)
    elif args.data:
        data, hidden = load_images(args.data / "mnist.npz"), (1000, 500)
    else:
        parser.error("give the data folder, or --quick")
    finish_imports()
    tables = {method: convergence(method, data, hidden, args.epochs) for method in METHODS}
    for method, table in tables.items():
        print(
            f"{method}: p = {COUNTS[-1]} has {table[-1, -1, 1] / table[0, -1, 1]:.2f} of the error of p = 1"
        )
    wide_against_scratch(data, hidden, args.epochs[-1], p=5)
    draw(tables, args.epochs, args.output)


if __name__ == "__main__":
    main()
