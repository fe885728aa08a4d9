"""Everything that a user calls on the NMF classifier, beside the scaled MLP, at three sizes of input.

    python benchmarks/interfaces.py

The ratio is the peer's time over ours, so above 1 we are faster. For calls on a fitted model the peer
has our layer sizes, except for the one-row prediction, where it has its default ones.
"""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
from common import finish_imports, scaled_mlp, timed
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier

from sklearn_nmfdnn import NMFMLPClassifier

SIZES = [(200, 8), (2000, 25), (20_000, 100)]
IMPORTS = (
    "from sklearn_nmfdnn import NMFMLPClassifier as M",
    "from sklearn.neural_network import MLPClassifier as M",
)


def report(name, ours, peer, repeats=1):
    own, other = (np.median([timed(call)[0] for _ in range(repeats)]) for call in (ours, peer))
    print(
        f"  {name:28} ours {1000 * own:9.2f} ms, peer {1000 * other:9.2f} ms, {other / own:5.2f}x", flush=True
    )


def in_new_process(code):
    return partial(subprocess.run, [sys.executable, "-W", "ignore", "-c", code], check=True)


def compare(n_rows, n_columns):
    print(f"{n_rows} rows, {n_columns} columns")
    X, y = make_classification(n_rows, n_columns, n_informative=n_columns // 2, n_classes=3, random_state=0)
    ours, default = NMFMLPClassifier(random_state=0), scaled_mlp(True, random_state=0)
    alike = scaled_mlp(True, hidden_layer_sizes=ours.hidden_layer_sizes, max_iter=1).fit(X, y)
    many = np.resize(X, (100_000, n_columns))
    report("fit", partial(ours.fit, X, y), partial(default.fit, X, y))
    report("predict, one row", *(partial(model.predict, X[:1]) for model in (ours, default)), repeats=200)
    report("predict, 100,000 rows", *(partial(model.predict, many) for model in (ours, alike)), repeats=3)
    report("clone", *(partial(clone, model) for model in (ours, alike[-1])), repeats=20)
    report(
        "dump and load",
        *(partial(lambda m: pickle.loads(pickle.dumps(m)), m) for m in (ours, alike)),
        repeats=20,
    )
    for size in (1, n_rows // 10):
        streams = (NMFMLPClassifier(), MLPClassifier(ours.hidden_layer_sizes))
        calls = (partial(model.partial_fit, X[:size], y[:size], classes=[0, 1, 2]) for model in streams)
        report(f"partial_fit, {size} rows", *calls, repeats=15)


if __name__ == "__main__":
    print("in a new process")
    report("import", *map(in_new_process, IMPORTS))
    report(
        "import and first fit", *(in_new_process(f"{line}; M().fit([[0], [1]], [0, 1])") for line in IMPORTS)
    )
    finish_imports()
    for size in SIZES:
        compare(*size)
