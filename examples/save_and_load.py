"""
Saving and training on
======================

Save a model with joblib, load it, and train it on more rows.
"""

import tempfile
from pathlib import Path

import joblib
from sklearn.datasets import load_digits

from sklearn_nmfdnn import NMFMLPClassifier

X, y = load_digits(return_X_y=True)
model = NMFMLPClassifier(random_state=0).fit(X[:300], y[:300])

with tempfile.TemporaryDirectory() as folder:
    joblib.dump(model, Path(folder) / "digits.joblib")
    loaded = joblib.load(Path(folder) / "digits.joblib")

print(f"as loaded:       {loaded.score(X[1400:], y[1400:]):.3f}")
loaded.set_params(warm_start=True).fit(X[:1400], y[:1400])
print(f"after more rows: {loaded.score(X[1400:], y[1400:]):.3f}")
