"""Default parameters on tables, on one thread, beside the scaled MLP, gradient boosting and RealMLP.

    python benchmarks/tables.py DATA [--only ours ours-p8 ...] [--sets abalone dna ...]

Error is the error rate, or the RMSE over the target's standard deviation, on a 30% split (three splits
under 2,500 rows). Sets combine as the geometric mean of (error + 0.01) / (the peer's + 0.01).
RealMLP needs `pip install pytabkit` and half an hour, so it runs only when it is named.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from common import finish_imports, scaled_mlp, timed
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor


def ours(**parameters):
    parameters = {"random_state": 0} | parameters
    return lambda classify: (NMFMLPClassifier if classify else NMFMLPRegressor)(**parameters)


def boosting(classify):
    return (HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor)(random_state=0)


def realmlp(classify):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    return (RealMLP_TD_Classifier if classify else RealMLP_TD_Regressor)(
        random_state=0, n_threads=1, device="cpu"
    )


CONTENDERS = {
    "mlp": lambda classify: scaled_mlp(classify, random_state=0),
    "boosting": boosting,
    "realmlp": realmlp,
    "ours": ours(),
    "ours-p8": ours(n_parallel_networks=8),
    "classic": ours(solver="classic"),
}


def measure(make, X, y, classify):
    """Return a contender's mean figures on one table."""
    runs = []
    for seed in range(3 if len(X) < 2500 else 1):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
        seconds, model = timed(make(classify).fit, X_train, y_train)
        predicted = model.predict(X_test)
        if not classify:
            runs.append({"seconds": seconds, "error": np.sqrt(np.mean((predicted - y_test) ** 2)) / y.std()})
            continue
        proba = model.predict_proba(X_test).astype(np.float64)
        proba /= proba.sum(1, keepdims=True)
        present = np.unique(y_test)
        auc = np.mean([roc_auc_score(y_test == label, proba[:, label]) for label in present])
        loss = log_loss(y_test, proba, labels=np.unique(y))
        runs.append({"seconds": seconds, "error": np.mean(predicted != y_test), "log loss": loss, "auc": auc})
    return pd.DataFrame(runs).mean()


def compare(table, name, peer):
    """Print one contender's ratios to a peer."""
    own, other = table.loc[name], table.loc[peer]
    errors = (own["error"] + 0.01) / (other["error"] + 0.01)
    line = (
        f"{name:9} to {peer:9} error {gmean(errors):.3f}, worst {errors.max():.2f} ({errors.idxmax()}), "
        f"speed {gmean(other['seconds'] / own['seconds']):.2f}x"
    )
    if "auc" in table:
        line += f", log loss {gmean((own['log loss'] / other['log loss']).dropna()):.2f}"
        line += f", ROC AUC {(own['auc'] - other['auc']).mean():+.4f}"
    print(line)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--only", nargs="+", choices=CONTENDERS, default=[n for n in CONTENDERS if n != "realmlp"]
    )
    parser.add_argument("--sets", nargs="+")
    args = parser.parse_args()
    finish_imports()
    torch.set_num_threads(1)
    results = {}
    for path in sorted((args.data / "tabular").glob("*.npz")):
        if args.sets and path.stem not in args.sets:
            continue
        with np.load(path) as data, threadpool_limits(1):
            X, y, classify = data["X"], data["y"], str(data["task"]) == "classification"
            for name in args.only:
                results[name, path.stem] = measure(CONTENDERS[name], X, y, classify)
        figures = ((name, results[name, path.stem]) for name in args.only)
        print(
            f"{path.stem:13}",
            *(f"{name} {row.error:.3f} {row.seconds:5.2f} s |" for name, row in figures),
            flush=True,
        )
    table = pd.DataFrame(results).T.sort_index()
    for peer in ("mlp", "boosting", "realmlp"):
        for name in args.only:
            if peer in args.only and name != peer and (peer == "mlp" or name.startswith("ours")):
                compare(table, name, peer)


if __name__ == "__main__":
    main()
