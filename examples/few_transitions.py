"""
Rules from a few transitions
============================

Learn a delayed Boolean system from 10 to 100 transitions. Predicted weights are compared with random
ones and with a random forest, and the rules are then read back.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import brier_scorer, random_program

program = random_program(n_variables=10, delay=5, random_state=0)
X = np.random.default_rng(0).integers(2, size=(600, 10 * 5))  # one history a row
y = program.step(X)

models = {
    "forest": RandomForestClassifier(random_state=0),
    "random weights": WeightPredictedMLP(None, random_state=0),
    "predicted weights": WeightPredictedMLP(),
}
errors = {
    name: {n: -brier_scorer(model.fit(X[:n], y[:n]), X[100:], y[100:]) for n in (10, 20, 50, 100)}
    for name, model in models.items()
}
pd.DataFrame(errors).plot(marker="o", xlabel="examples", ylabel="Brier score on 500 unseen transitions")
plt.show()

# %%
# The true rules, and those that 100 transitions give.

print(program, end="\n\n")
print(models["predicted weights"].extract_program(X[:100], y[:100]))
