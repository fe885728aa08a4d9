"""A user's scorer, applied to a network that is still training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from .._common.atomic import shallow_copy
from .arrays import to_numpy
from .mlp import Layer, mapped


@dataclass(frozen=True)
class HeldOutScorer:
    """Scores some rows of X, which are `index` in the X and y that the user gave."""

    estimator: Any
    X: Any
    y: np.ndarray
    index: np.ndarray
    weights: np.ndarray | None

    def __call__(self, network: list[Layer], output: np.ndarray, rows: np.ndarray) -> float:
        from sklearn.utils import _safe_indexing  # public, for all its underscore

        held = _safe_indexing(self.X, self.index[rows])
        stand_in = shallow_copy(self.estimator)
        stand_in._layers, usual = mapped(to_numpy, network), stand_in._map_outputs
        # These rows' output is at hand, and their target encoding has not seen them, as the stored one has.
        stand_in._map_outputs = lambda X, finish: (
            finish(output.astype(float)) if X is held else usual(X, finish)
        )
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        if self.estimator.scoring is None:
            return float(stand_in.score(held, self.y[self.index[rows]], **weights))
        scorer = check_scoring(stand_in, self.estimator.scoring)
        return float(scorer(stand_in, held, self.y[self.index[rows]], **weights))
