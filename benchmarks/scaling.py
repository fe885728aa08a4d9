"""Parallel networks, many rows, a file larger than the memory allowed, and sparse text-like data.

    python benchmarks/scaling.py [--only jobs rows frame file sparse]

All data is synthetic. `file` writes 4 GB to the temporary folder, and needs Linux.
"""

import resource
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from common import finish_imports, mixed_frame, run_parts, timed
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neural_network import MLPClassifier

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor


def jobs():
    """n_jobs=2 against n_jobs=1, for default and for tiny networks, and for fits where it can't help."""
    for n_rows, hidden, count in [
        (20_000, (128, 64), 8),
        (500, (32,), 160),
        (300, (128, 64), 2),
        (8000, (800, 400), 2),
    ]:
        X, y = make_friedman1(n_rows, random_state=0)
        one, two = (
            timed(NMFMLPRegressor(hidden, n_parallel_networks=count, n_jobs=n_jobs).fit, X, y)[0]
            for n_jobs in (1, 2)
        )
        print(f"{n_rows} rows, {count} of {hidden}: {one:.2f} s, n_jobs=2 {two:.2f} s, {one / two:.2f}x")


def rows():
    """Default fits of 100,000 and 1,000,000 rows."""
    small, large = (
        timed(NMFMLPRegressor().fit, *make_friedman1(n, random_state=0))[0] for n in (10**5, 10**6)
    )
    print(f"100,000 rows {small:.1f} s, 1,000,000 rows {large:.1f} s: {large / small:.1f}x")


def frame():
    """A default fit of a million rows of 50 mixed columns, and the memory that it allocates."""
    X, y = mixed_frame(10**6, 50)
    tracemalloc.start()
    seconds, model = timed(NMFMLPRegressor().fit, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{seconds:.0f} s, at most {peak / 1e9:.2f} GB beside the frame, R² {model.score(X, y):.3f}")


def capped_fit(path):
    finish_imports()
    X = np.load(path, mmap_mode="r")
    y = np.arange(len(X)) * 4 // len(X)
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (used + 400 * 10**6,) * 2)
    seconds, model = timed(NMFMLPClassifier(max_iter=1).fit, X, y)
    return seconds, *timed(model.score, X, y)


def file():
    """One epoch and a prediction on a 4 GB file sorted by class, with the heap allowed to grow by 400 MB."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        X = np.lib.format.open_memmap(Path(folder) / "X.npy", "w+", np.float32, (2_000_000, 500))
        for part, block in enumerate(np.split(X, 100)):
            np.random.default_rng(part).random(out=block, dtype=np.float32)
            block[:, part // 25] += 1
        X.flush()
        fit, predict, accuracy = process.submit(capped_fit, X.filename).result()
    print(f"4 GB file under the cap: fit {fit:.0f} s, predict {predict:.0f} s, accuracy {accuracy:.3f}")


def documents(n_rows, n_words=100_000, n_topics=10, length=100):
    """Return tf-idf rows: words by Zipf's law, of which each topic favours a tenth."""
    random = np.random.default_rng(0)
    y = random.integers(n_topics, size=n_rows)
    words = np.empty((n_rows, length), int)
    for topic in range(n_topics):
        odds = np.where(random.random(n_words) < 0.1, 2.5, 1) / np.arange(50, n_words + 50)
        words[y == topic] = random.choice(n_words, ((y == topic).sum(), length), p=odds / odds.sum())
    counts = sparse.coo_array(
        (np.ones(words.size), (np.arange(words.size) // length, words.ravel())), (n_rows, n_words)
    )
    return TfidfTransformer().fit_transform(counts).astype(np.float32), y


def text():
    """The time to MLPClassifier's best error on 10,000 documents of 100,000 columns."""
    X, y = documents(14_000)
    train, test = (X[:10_000], y[:10_000]), (X[10_000:], y[10_000:])
    mlp = MLPClassifier(random_state=np.random.RandomState(0))
    runs = np.array(
        [(timed(mlp.partial_fit, *train, classes=np.unique(y))[0], 1 - mlp.score(*test)) for _ in range(6)]
    )
    peer_seconds, peer_error = runs[: runs[:, 1].argmin() + 1, 0].sum(), runs[:, 1].min()
    print(f"MLPClassifier's best of 6 epochs: {peer_error:.2%} in {peer_seconds:.1f} s")
    for epochs in (4, 8, "auto"):
        seconds, model = timed(NMFMLPClassifier(max_iter=epochs, random_state=0).fit, *train)
        error = 1 - model.score(*test)
        print(f"ours, {epochs} epochs: {error:.2%} in {seconds:.1f} s, {peer_seconds / seconds:.1f}x")


PARTS = {"jobs": jobs, "rows": rows, "frame": frame, "file": file, "sparse": text}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
