"""Everything that a user calls on the estimators, beside the nearest peer, at three sizes of input.

    python benchmarks/interfaces.py [--only start nmf frames wide weight-predicted]

The ratio is the peer's time over ours, so above 1 we are faster.
"""

import subprocess
import sys
from functools import partial
from io import BytesIO

import joblib
import numpy as np
from common import mixed_frame, run_parts, scaled_mlp, timed
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor, WeightPredictedMLP
from sklearn_nmfdnn.dynamics import random_program

TABLES = [(200, 8), (2000, 25), (20_000, 100)]
ALPHAS = [1e-4, 1e-3, 1e-2]


def report(name, ours, peer, repeats=1):
    own, other = (np.median([timed(call)[0] for _ in range(repeats)]) for call in (ours, peer))
    print(
        f"  {name:32} ours {1000 * own:9.2f} ms, peer {1000 * other:9.2f} ms, {other / own:5.2f}x", flush=True
    )


def dump_and_load(model):
    joblib.dump(model, file := BytesIO())
    file.seek(0)
    return joblib.load(file)


def table(n_rows, n_columns):
    print(f"{n_rows} rows, {n_columns} columns")
    return make_classification(n_rows, n_columns, n_informative=n_columns // 2, n_classes=3, random_state=0)


def start():
    """New processes, beside MLPClassifier's."""
    imports = ["sklearn_nmfdnn import NMFMLPClassifier", "sklearn.neural_network import MLPClassifier"]
    for name, more in {"import": "", "import and first fit": "M().fit([[0], [1]], [0, 1])"}.items():
        commands = ([sys.executable, "-W", "ignore", "-c", f"from {line} as M; {more}"] for line in imports)
        report(name, *(partial(subprocess.run, command, check=True) for command in commands), repeats=3)


def nmf():
    """The peer is the scaled MLP: its default one where defaults meet, and else one with our layers."""
    for size in TABLES:
        X, y = table(*size)
        ours, default = NMFMLPClassifier(random_state=0), scaled_mlp(True, random_state=0)
        alike = scaled_mlp(True, hidden_layer_sizes=ours.hidden_layer_sizes, max_iter=1).fit(X, y)
        report("fit", partial(ours.fit, X, y), partial(default.fit, X, y))
        regressors = NMFMLPRegressor(random_state=0), scaled_mlp(False, random_state=0)
        targets = make_friedman1(*size, noise=1, random_state=0)
        report("fit, regressor", *(partial(model.fit, *targets) for model in regressors))
        searches = (
            GridSearchCV(model, {name: ALPHAS}, cv=2, refit=False)
            for model, name in [(ours, "alpha"), (default, "mlpclassifier__alpha")]
        )
        report("grid search", *(partial(search.fit, X, y) for search in searches))
        many = np.resize(X, (100_000, X.shape[1]))
        report("predict, one row", *(partial(m.predict, X[:1]) for m in (ours, alike)), repeats=200)
        report("predict, 100,000 rows", *(partial(m.predict, many) for m in (ours, alike)), repeats=3)
        report("clone", *(partial(clone, model) for model in (ours, alike[-1])), repeats=20)
        report("dump and load", *(partial(dump_and_load, model) for model in (ours, alike)), repeats=20)
        for count in (1, len(X) // 10):
            streams = (NMFMLPClassifier(), MLPClassifier(ours.hidden_layer_sizes))
            calls = (partial(m.partial_fit, X[:count], y[:count], classes=[0, 1, 2]) for m in streams)
            report(f"partial_fit, {count} rows", *calls, repeats=15)


def frames():
    """Frames with categories and gaps, beside LightGBM."""
    from lightgbm import LGBMRegressor

    for size in TABLES:
        print(f"{size[0]} rows, {size[1]} columns")
        (X, y), models = mixed_frame(*size), (NMFMLPRegressor(random_state=0), LGBMRegressor(verbose=-1))
        many = X.sample(100_000, replace=True, random_state=0)
        report("fit", *(partial(model.fit, X, y) for model in models), repeats=3)
        report("predict, one row", *(partial(model.predict, X[:1]) for model in models), repeats=100)
        report("predict, 100,000 rows", *(partial(model.predict, many) for model in models), repeats=3)


def wide():
    """Four networks made wide. scikit-learn can only start an MLP of that width, with a step or an epoch."""
    for size in TABLES:
        X, y = table(*size)
        ours = NMFMLPClassifier(n_parallel_networks=4, max_iter=1, random_state=0).fit(X, y)
        peer = scaled_mlp(
            True, hidden_layer_sizes=[4 * units for units in ours.hidden_layer_sizes], max_iter=1
        )
        report("warm_start_wide()", ours.warm_start_wide, partial(peer.fit, X[:20], y[:20]), repeats=5)
        calls = partial(ours.warm_start_wide, X, y, max_iter=1), partial(peer.fit, X, y)
        report("warm_start_wide(X, y), an epoch", *calls, repeats=3)


def weight_predicted():
    """50 transitions at delay 3. Forests are the most accurate peer, and an MLP is the fastest."""
    for n_variables in (3, 20, 200):
        many = np.random.default_rng(0).integers(2, size=(10_000, 3 * n_variables))
        X, y = many[:50], random_program(n_variables, 3, random_state=0).step(many[:50])
        forests = MultiOutputClassifier(RandomForestClassifier(40, max_features=0.5))
        for peer in (forests, MLPClassifier(n_variables, max_iter=100)):
            print(f"{n_variables} variables, beside {type(peer).__name__}")
            models, repeats = (WeightPredictedMLP(), peer), 1 if peer is forests else 5
            report("fit", *(partial(model.fit, X, y) for model in models), repeats=repeats)
            report("predict, one row", *(partial(model.predict, X[:1]) for model in models), repeats=repeats)
            report("predict, 10,000 rows", *(partial(model.predict, many) for model in models))
            report("clone", *(partial(clone, model) for model in models), repeats=20)
            report("dump and load", *(partial(dump_and_load, model) for model in models), repeats=repeats)


PARTS = {"start": start, "nmf": nmf, "frames": frames, "wide": wide, "weight-predicted": weight_predicted}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
