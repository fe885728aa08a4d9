"""From noisy expression levels to rules, their held-out error, a .bnet file and two plots.

The levels are made up from a small network, so the rules can be checked against it.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.dynamics import (
    Binarizer,
    LogicProgram,
    cross_validate_series,
    make_transitions,
    read_series,
)
from sklearn_nmfdnn.plotting import SeriesDisplay, WiringDisplay

# Stands in for an experiment: twelve runs of six time points, saved as a spreadsheet would be.
truth = LogicProgram({"ATM": "damage & !Wip1", "p53": "ATM | !Mdm2", "Mdm2": "p53 & !ATM", "Wip1": "p53"})
rng = np.random.default_rng(0)
states = truth.simulate(rng.integers(2, size=(12, 1, 5)), n_steps=5)
index = pd.MultiIndex.from_product([range(1, 13), range(0, 60, 10)], names=["run", "time"])
measured = np.vstack(2 + 3 * states + rng.normal(0, 0.7, states.shape))
pd.DataFrame(measured, index, truth.variables).round(2).to_csv("expression.csv")

levels = read_series("expression.csv")
runs = Binarizer().fit_transform(levels)
X, y = make_transitions(runs, inputs=["damage"])
model = WeightPredictedMLP().fit(X, y)
program = model.extract_program(X, y)

print(f"True rules:\n{truth}\n\nLearned rules:\n{program}\n")
print(cross_validate_series(model, levels, inputs=["damage"]).round(3).to_string())
Path("model.bnet").write_text(program.to_bnet())

WiringDisplay.from_program(program)
SeriesDisplay.from_program(program, runs)
plt.show()
