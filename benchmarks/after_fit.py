"""Intervals and explanations, on one thread, beside LightGBM, CatBoost and shap.

    python benchmarks/after_fit.py DATA [--only intervals explanations] [--catboost]

Intervals use the regression tables of DATA/arena, split as in arena.py.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arena import catboost, fit_seconds, lightgbm, load, ours, splits
from scipy.stats import gmean
from sklearn.metrics import mean_pinball_loss
from threadpoolctl import threadpool_limits

QUANTILES = [0.05, 0.5, 0.95]


def interval_models(X, with_catboost):
    """Return each contender's X and the models that it needs for the three quantiles."""
    fits = {
        "ours": [ours(X, False, loss="quantile", quantile=QUANTILES)],
        "lightgbm": [lightgbm(X, False, objective="quantile", alpha=share) for share in QUANTILES],
    }
    if with_catboost:
        fits["catboost"] = [catboost(X, False, loss_function=f"MultiQuantile:alpha={str(QUANTILES)[1:-1]}")]
    return {name: (pairs[0][0], [model for _, model in pairs]) for name, pairs in fits.items()}


def intervals(args):
    runs = []
    for path in sorted((args.data / "arena").glob("*.parquet")):
        frame, y, classify = load(path)
        for name, (X, models) in () if classify else interval_models(frame, args.catboost).items():
            for train, test in splits(y, classify):
                seconds = sum(fit_seconds(model, X.iloc[train], y.iloc[train]) for model in models)
                true, bounds = (
                    y.iloc[test],
                    np.column_stack([model.predict(X.iloc[test]) for model in models]),
                )
                pinball = np.mean(
                    [mean_pinball_loss(true, b, alpha=q) for q, b in zip(QUANTILES, bounds.T, strict=True)]
                )
                runs.append(
                    (path.stem, name, true.between(bounds[:, 0], bounds[:, 2]).mean(), pinball, seconds)
                )
    table = (
        pd.DataFrame(runs, columns=["table", "by", "covered", "pinball", "seconds"])
        .groupby(["table", "by"])
        .mean()
    )
    table = table.unstack()
    print(table.to_string(float_format="{:.3f}".format))
    for name, covered in table["covered"].items():
        pinball, seconds = (
            gmean(table[part][name] / table[part]["lightgbm"]) for part in ("pinball", "seconds")
        )
        print(
            f"{name:9} covers {covered.mean():.1%}, at least {covered.min():.1%}; "
            f"to LightGBM: pinball loss {pinball:.3f}, speed {1 / seconds:.2f}x"
        )


def planted(n_rows, random):
    """Three columns that matter alone, two that matter only together, noise, an ID and a large category."""
    X = pd.DataFrame(random.normal(size=(n_rows, 48))).add_prefix("x")
    X["id"], X["shop"] = (
        [f"c{n}" for n in range(n_rows)],
        [f"s{n}" for n in random.integers(500, size=n_rows)],
    )
    return X, X["x0"] + abs(X["x1"]) + np.sin(2 * X["x2"]) + X["x3"] * X["x4"] + random.normal(0, 0.5, n_rows)


def explanations(args):
    import shap

    frame, y = planted(5000, np.random.default_rng(0))
    for contender in [ours, lightgbm, catboost][: 2 + args.catboost]:
        X, model = contender(frame, False, **({"importance_type": "gain"} if contender is lightgbm else {}))
        shares = model.fit(X, y).feature_importances_ / model.feature_importances_.sum()
        found = np.count_nonzero(shares.argsort()[-5:] < 5)
        print(f"{contender.__name__:9} {found} of 5 first; ID {shares[-2]:.1%}, category {shares[-1]:.1%}")
    model = ours(frame, False)[1].fit(frame, y)
    start = time.process_time()
    values = model.explain(frame[:1000])["values"]
    own, start = time.process_time() - start, time.process_time()
    kernel = shap.KernelExplainer(
        lambda rows: model.predict(pd.DataFrame(rows, columns=frame.columns)), frame[-30:].to_numpy()
    )
    theirs = kernel.shap_values(frame[:20].to_numpy(), l1_reg=False, silent=True)
    other = (time.process_time() - start) * 1000 / 20
    print(
        f"explain on 1,000 rows: {own:.3f} s; KernelExplainer, from 20 of them: {other:.0f} s, "
        f"{other / own:,.0f}x; correlation {np.corrcoef(values[:20].ravel(), theirs.ravel())[0, 1]:.3f}"
    )


def main():
    parts = {"intervals": intervals, "explanations": explanations}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--catboost", action="store_true", help="also run CatBoost, which is slow")
    args = parser.parse_args()
    with threadpool_limits(1):
        for name in args.only:
            parts[name](args)


if __name__ == "__main__":
    main()
