"""Learn a delayed Boolean system from 10 to 100 transitions, beside a random forest."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import brier_scorer, random_program

program = random_program(n_variables=10, delay=5, random_state=0)
X = np.random.default_rng(0).integers(2, size=(600, 10 * 5))  # one history a row
y = program.step(X)
X_test, y_test = X[100:], y[100:]

print("Brier score on 500 unseen transitions (lower is better)")
print("examples  forest  random weights  predicted weights")
for n in (10, 20, 50, 100):
    models = (
        RandomForestClassifier(random_state=0),
        WeightPredictedMLP(None, random_state=0),
        WeightPredictedMLP(),
    )
    forest, random, predicted = (-brier_scorer(model.fit(X[:n], y[:n]), X_test, y_test) for model in models)
    print(f"{n:8}{forest:8.3f}{random:16.3f}{predicted:19.3f}")

print(f"\nThe true rules:\n{program}")
print(f"\nThe rules read from the network:\n{WeightPredictedMLP().fit(X[:100], y[:100]).extract_program()}")
