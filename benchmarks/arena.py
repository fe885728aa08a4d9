"""Raw frames, on one thread, beside LightGBM and CatBoost at their defaults.

    python benchmarks/arena.py DATA [--folder arena] [--only ours lightgbm ...] [--sets churn ...] [--later]

A third of the rows is tested on: at random, with three splits under 2,500 rows, or with --later the last
third. The error is TabArena's: 1 - AUC for two classes, log loss for more, and RMSE. Times are processor
time. CatBoost is slow, so unless it is named, its error and its time relative to LightGBM's come from
peers.csv.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

PUBLISHED = {"REALMLP_GPU (default)": "RealMLP*", "REALMLP_GPU (tuned + ensemble)": "tuned RealMLP*"}
# Their copies here differ from TabArena's.
UNLIKE_PUBLISHED = ["hiva_agnostic", "NATICUSdroid", "SDSS17"]


def load(path):
    """Return a table's X and y, and whether y holds classes."""
    X = pd.read_parquet(path)
    y = X.pop("target")
    return X, y, not pd.api.types.is_numeric_dtype(y) or y.nunique() == 2


def splits(y, classify, *, later=False):
    """Yield the positions of the training and the test rows."""
    for seed in range(3 if len(y) < 2500 and not later else 1):
        strata = y if classify and not later else None
        yield train_test_split(
            np.arange(len(y)), test_size=1 / 3, random_state=seed, stratify=strata, shuffle=not later
        )


def for_boosting(X):
    """Return strings as categories, and each date as a number, a month, a weekday and an hour."""
    columns = []
    for _, column in X.items():
        if column.dtype.kind == "M":
            columns += [column.astype("int64"), column.dt.month, column.dt.day_of_week, column.dt.hour]
        elif pd.api.types.is_numeric_dtype(column):
            columns.append(column.astype(float))
        else:
            columns.append(column.astype(object).fillna("missing").astype(str).astype("category"))
    return pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)})


def ours(X, classify, **parameters):
    return X, (NMFMLPClassifier if classify else NMFMLPRegressor)(random_state=0, **parameters)


def lightgbm(X, classify, **parameters):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return for_boosting(X), (LGBMClassifier if classify else LGBMRegressor)(
        n_jobs=1, verbose=-1, **parameters
    )


def catboost(X, classify, **parameters):
    from catboost import CatBoostClassifier, CatBoostRegressor

    X = for_boosting(X)
    parameters |= {"cat_features": list(X.select_dtypes("category")), "allow_writing_files": False}
    return X, (CatBoostClassifier if classify else CatBoostRegressor)(thread_count=1, verbose=0, **parameters)


CONTENDERS = {
    "ours": ours,
    "ours-p8": partial(ours, n_parallel_networks=8),
    "lightgbm": lightgbm,
    "catboost": catboost,
}


def fit_seconds(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def error_of(model, X, y, classify):
    if not classify:
        return root_mean_squared_error(y, model.predict(X))
    proba = model.predict_proba(X).astype(np.float64)
    if proba.shape[1] == 2:
        return 1 - roc_auc_score(y == model.classes_[1], proba[:, 1])
    return log_loss(y, proba / proba.sum(1, keepdims=True), labels=model.classes_)


def measure(contender, X, y, classify, *, later=False):
    """Return a contender's mean error and seconds on one table."""
    (X, model), runs = contender(X, classify), []
    for train, test in splits(y, classify, later=later):
        seconds = fit_seconds(model, X.iloc[train], y.iloc[train])
        runs.append((error_of(model, X.iloc[test], y.iloc[test], classify), seconds))
    return np.mean(runs, axis=0)


def summarise(errors, seconds, peer):
    """Print each contender's ratios to a peer: on the half of the tables tuned on, the other, and all."""
    ratios, speeds = errors.div(errors[peer], axis=0), seconds.rdiv(seconds[peer], axis=0)
    for name in seconds.columns.drop(peer):
        own = ratios[name]
        tuned, other, both = (gmean(part.dropna()) for part in (own[::2], own[1::2], own))
        print(
            f"{name:9} to {peer:9} {own.count()} tables: error {both:.3f} (halves {tuned:.3f}, {other:.3f}), "
            f"worst {own.max():.2f} ({own.idxmax()}), speed {gmean(speeds[name].dropna()):.2f}x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", default="arena")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=["ours", "ours-p8"])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--later", action="store_true")
    args = parser.parse_args()
    folder, names = args.data / args.folder, list(dict.fromkeys([*args.only, "lightgbm"]))
    paths = sorted(folder.glob("*.parquet"), key=lambda path: path.stem.lower())
    results = {}
    with threadpool_limits(1):
        for name in names:  # so that no timing includes an import
            measure(CONTENDERS[name], pd.DataFrame({"x": np.arange(60.0)}), pd.Series(range(60)), False)
        for path in (path for path in paths if not args.sets or path.stem in args.sets):
            table = load(path)
            results[path.stem] = [measure(CONTENDERS[name], *table, later=args.later) for name in names]
    figures = np.array(list(results.values()))
    errors, seconds = (pd.DataFrame(figures[..., at], list(results), names) for at in (0, 1))
    if "catboost" not in names and (folder / "peers.csv").exists():
        peers = pd.read_csv(folder / "peers.csv", index_col=0)
        errors["catboost"] = peers["catboost_error"]
        seconds["catboost"] = seconds["lightgbm"] * peers["catboost_seconds"] / peers["lightgbm_seconds"]
    peer = "catboost" if "catboost" in errors else "lightgbm"
    shown = errors.div(errors[peer].fillna(errors["lightgbm"]), axis=0).assign(**{peer: errors[peer]})
    if (folder / "published.csv").exists():
        theirs = pd.read_csv(folder / "published.csv").pivot_table("metric_error", "dataset", "method")
        theirs = theirs.div(theirs["CAT (default)"], axis=0).drop(UNLIKE_PUBLISHED, errors="ignore")
        shown = shown.join(theirs[list(PUBLISHED)].rename(columns=PUBLISHED))
    print(f"Errors over {peer}'s (else LightGBM's); *: TabArena's own, over its bagged CatBoost's")
    print(shown.join(seconds.add_suffix(" s")).to_string(float_format="{:.3f}".format))
    for name in dict.fromkeys([peer, "lightgbm"]):
        summarise(errors, seconds, name)


if __name__ == "__main__":
    main()
