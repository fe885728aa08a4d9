"""
Beside scikit-learn's MLPs
==========================

Both NMF estimators by ``cross_val_score``, on data that ships with scikit-learn.
"""

import time
import warnings

import matplotlib.pyplot as plt
import pandas as pd
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

warnings.filterwarnings("ignore", category=ConvergenceWarning)

# The MLPs get the scaling that they need. The NMF estimators get the raw data.
classifiers = {
    "NMF": NMFMLPClassifier(random_state=0),
    "MLP": make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
}
scaled_target = TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
regressors = {"NMF": NMFMLPRegressor(random_state=0), "MLP": make_pipeline(StandardScaler(), scaled_target)}
tasks = {
    "digits (accuracy)": (datasets.load_digits(return_X_y=True), classifiers),
    "breast cancer (accuracy)": (datasets.load_breast_cancer(return_X_y=True), classifiers),
    "diabetes (R²)": (datasets.load_diabetes(return_X_y=True), regressors),
    "Friedman 1 (R²)": (datasets.make_friedman1(3000, noise=0.5, random_state=0), regressors),
}

results = {}
for task, (data, models) in tasks.items():
    for name, model in models.items():
        start = time.perf_counter()
        scores = cross_val_score(model, *data, cv=KFold(5, shuffle=True, random_state=0))
        results[task, name] = {"score": scores.mean(), "seconds": time.perf_counter() - start}
table = pd.DataFrame(results).T.unstack(sort=False)
print(table.round(3))

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
(1 - table["score"]).plot.barh(ax=left, title="1 − score (lower is better)")
table["seconds"].plot.barh(ax=right, title="seconds", legend=False)
plt.show()
