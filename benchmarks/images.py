"""784-1000-500-10 on images, beside MLPClassifier and tuned AdamW.

    python benchmarks/images.py DATA [--file mnist.npz] [--seeds 3] [--device cuda] [--only ours adamw ...]

Each contender runs whole fits at a ladder of epoch counts. Its time to an error is that of the shortest
fit that reaches the error, in the mean over the seeds.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import finish_imports, has_fast_bfloat16, load_images, timed, train_adamw
from sklearn.neural_network import MLPClassifier

from sklearn_nmfdnn import NMFMLPClassifier
from sklearn_nmfdnn._nmf.columns.preprocessor import fit_preprocessor
from sklearn_nmfdnn._nmf.columns.table import Table

HIDDEN = (1000, 500)
MLP_EPOCHS = 12


def ours(X, y, epochs, seed, **parameters):
    return NMFMLPClassifier(HIDDEN, max_iter=epochs, random_state=seed, **parameters).fit(X, y).predict


def adamw(X, y, epochs, seed, **options):
    network = train_adamw(X, y, HIDDEN, epochs, seed, **options)
    return lambda X: network(torch.as_tensor(X)).argmax(1).numpy()


def adamw_on_our_inputs(X, y, epochs, seed, device):
    """AdamW with our low-rank inputs and about our noise, to tell their gain from the solver's."""
    targets = np.eye(y.max() + 1, dtype=np.float32)[y]
    stages = fit_preprocessor(Table(X, len(X)), targets, automatic=True, rank="auto").cast(X.dtype)

    def inputs(X):
        return np.concatenate([stages(block) for block in np.array_split(X, len(X) // 256)])

    predict = adamw(inputs(X), y, epochs, seed, noise=0.3, device=device)
    return lambda X: predict(inputs(X))


CONTENDERS = {
    "ours": (ours, [1, 2, 3, 4]),
    "adamw": (adamw, [5]),
    "adamw-bfloat16": (partial(adamw, bfloat16=True), [5]),
    "adamw-our-inputs": (adamw_on_our_inputs, [3, 5]),
    "ours-long": (ours, [30]),
    "ours-p5": (partial(ours, n_parallel_networks=5), [3]),
    "ours-p10": (partial(ours, n_parallel_networks=10), [3]),
    "classic": (partial(ours, solver="classic"), [10]),
}


def climb(name, data, seeds, device):
    """Return (seconds, error) for each rung of a contender's ladder."""
    X, y, X_test, y_test = data
    fit, ladder = CONTENDERS[name]
    rungs = []
    if name == "adamw-bfloat16" and not has_fast_bfloat16(device):
        return rungs
    fit(X[:2000], y[:2000], 1, 0, device=device)  # so that no timing includes loading a device's kernels
    for epochs in ladder:
        runs = [timed(fit, X, y, epochs, seed, device=device) for seed in range(seeds)]
        rungs.append(
            np.mean([(seconds, np.mean(predict(X_test) != y_test)) for seconds, predict in runs], axis=0)
        )
        print(f"{name:18} {epochs:3} epochs {rungs[-1][0]:7.1f} s {rungs[-1][1]:7.2%}", flush=True)
    return rungs


def climb_mlp(data, seeds):
    """MLPClassifier has no schedule, so one fit that is scored after each epoch is its whole ladder."""
    X, y, X_test, y_test = data
    runs = np.zeros((seeds, MLP_EPOCHS, 2))
    for seed, run in enumerate(runs):
        model = MLPClassifier(HIDDEN, random_state=np.random.RandomState(seed))
        for epoch in run:
            epoch[:] = (
                timed(model.partial_fit, X, y, classes=np.unique(y))[0],
                1 - model.score(X_test, y_test),
            )
    rungs = list(zip(runs[..., 0].mean(0).cumsum(), runs[..., 1].mean(0), strict=True))
    for epochs, (seconds, error) in enumerate(rungs, 1):
        print(f"{'mlp':18} {epochs:3} epochs {seconds:7.1f} s {error:7.2%}", flush=True)
    return rungs


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--file", default="mnist.npz")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=["mlp", *CONTENDERS], default=["mlp", *CONTENDERS])
    args = parser.parse_args()
    data = load_images(args.data / args.file)
    finish_imports()
    results = {
        name: climb_mlp(data, args.seeds) if name == "mlp" else climb(name, data, args.seeds, args.device)
        for name in args.only
    }
    own = results.get("ours", []) + results.get("ours-long", [])
    for peer in ("mlp", "adamw", "adamw-bfloat16", "adamw-our-inputs"):
        if results.get(peer) and own:
            seconds, error = min(results[peer], key=lambda rung: rung[1])
            reached = [ours for ours, our_error in own if our_error <= error]
            verdict = (
                f"ours in {min(reached):.1f} s, {seconds / min(reached):.1f}x sooner"
                if reached
                else "not reached"
            )
            print(f"{peer}'s best, {error:.2%} in {seconds:.1f} s: {verdict}")


if __name__ == "__main__":
    main()
