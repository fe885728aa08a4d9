"""
Rules from measured series
==========================

From noisy expression levels at uneven times to rules, the next experiment and two plots.
The levels are made up from a small network, so the rules can be checked against it.
"""

# %%
# Twelve runs stand in for an experiment. Each gene drifts towards its rule at its own rate.
from io import StringIO

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_nmfdnn import WeightPredictedMLPRegressor
from sklearn_nmfdnn.dynamics import LogicProgram, make_transitions, read_series
from sklearn_nmfdnn.plotting import SeriesDisplay, WiringDisplay

truth = LogicProgram({"ATM": "damage & !Wip1", "p53": "ATM | !Mdm2", "Mdm2": "p53 & !ATM", "Wip1": "p53"})
rng, minutes = np.random.default_rng(0), [0, 5, 10, 20, 30, 40, 50, 60, 80, 100]
levels = [np.c_[rng.random((12, 4)), np.arange(12) % 2]]
for _ in range(100):
    levels.append(levels[-1] + [0.05, 0.03, 0.04, 0.02, 0] * (truth.step(levels[-1] > 0.5) - levels[-1]))
measured = 2 + 3 * np.vstack(np.stack(levels, axis=1)[:, minutes]) + rng.normal(0, 0.1, (120, 5))
index = pd.MultiIndex.from_product([range(1, 13), minutes], names=["run", "Time (min)"])
text = pd.DataFrame(measured, index, truth.variables).round(2).to_csv()  # as in examples/expression.csv

# %%
# The levels are learned as they are, at their own time steps.
runs = read_series(StringIO(text))  # or a path
X, y, gaps = make_transitions(runs, inputs=["damage"], return_time_steps=True)
model = WeightPredictedMLPRegressor().fit(X, y, time_step=gaps)
program = model.extract_program(X, y, time_step=gaps)
print(f"True rules:\n{truth}\n\nLearned rules:\n{program}")

# %%
# Which runs would tell most about the rules that are still open?
print(model.suggest_experiments(X, y, time_step=gaps).round(2))

# %%
# The wiring, and each run beside the model's from the same start.
WiringDisplay.from_program(program)
SeriesDisplay.from_estimator(model, runs)
plt.show()
