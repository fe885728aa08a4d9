"""What ``nmfdnn learn`` works out from its files and options. Each result is computed when first used."""

import argparse
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import dynamics
from ..dynamics._arguments import are_bits, places_of
from ..dynamics._cross_validation import to_bits
from . import knowledge
from .output import EDGE_COLUMNS

# An edge that is no more probable than this is not written.
_MIN_PROBABILITY = 0.001


class Study:
    """The series and what is known of them. Bad input is refused here, before the slow imports."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        shared = {name: getattr(args, name) for name in ("ignore", "decimal", "encoding")}
        own = {name: getattr(args, name) for name in ("genes", "time", "run", "keep", "sheets")}
        self.runs = dynamics.read_series(args.series, **shared, **own)
        self.genes = list(self.runs[0].columns)
        self.steady_states = (
            dynamics.read_steady_states(args.steady_states, **shared) if args.steady_states else None
        )
        self.thresholds = dict(args.threshold)
        places_of(self.thresholds, self.genes, "--threshold")
        self.perturbed = knowledge.perturbations(args.knockout, args.overexpress, self.runs)
        self._known: dict[str, Any] = {
            "perturbed": self.perturbed,
            "inputs": knowledge.names(args.input, self.genes),
        }
        try:
            self.X, self.y, self.groups, self.gaps = self._transitions(self.runs, self.steady_states)
        except ValueError as error:
            raise ValueError(f"{args.series[0]}: {error}") from None
        self._mask = knowledge.mask(args.allow, args.exclude, self.genes, args.delay)
        self.has_levels = not (are_bits(self.X) and are_bits(self.y))
        self.series, self.binarizer = self.runs, None  # the series as the model sees it
        if self.has_levels and args.binarize:
            self.binarizer = dynamics.Binarizer(args.binarize, thresholds=self.thresholds).fit(
                pd.concat(self.runs)
            )
            self.series, steady_states = to_bits(self.binarizer, self.runs, self.steady_states)
            self.X, self.y, *_ = self._transitions(self.series, steady_states)

    def _transitions(self, runs: list[pd.DataFrame], steady_states: Any) -> tuple[Any, ...]:
        return dynamics.make_transitions(
            runs,
            self.args.delay,
            **self._known,
            steady_states=steady_states,
            return_groups=True,
            return_time_steps=True,
        )

    @cached_property
    def model(self) -> Any:
        """The regressor for levels, or the classifier for bits."""
        from .. import WeightPredictedMLP, WeightPredictedMLPRegressor

        options = {"meta_model": self.args.meta_model, "allowed_inputs": self._mask, "random_state": 0}
        if self.has_levels and not self.binarizer:
            model: Any = WeightPredictedMLPRegressor(thresholds=self.thresholds or None, **options)
        else:
            model = WeightPredictedMLP(**options)
        return model.fit(self.X, self.y, time_step=self.gaps)

    @cached_property
    def program(self) -> dynamics.LogicProgram:
        """The rules, with their evidence."""
        return self.model.extract_program(self.X, self.y, time_step=self.gaps)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The edges, likeliest first."""
        table = self.model.regulators()
        return table.loc[table["probability"] > _MIN_PROBABILITY, EDGE_COLUMNS]

    @cached_property
    def suggestions(self) -> pd.DataFrame:
        """The runs to do next."""
        return self.model.suggest_experiments(self.X, self.y, self.args.suggest, time_step=self.gaps)

    @cached_property
    def scores(self) -> pd.DataFrame | None:
        """The held-out error, unless it is not wanted or the series is too short."""
        if not self.args.folds:
            return None
        options = {
            "binarizer": self.binarizer,
            "steady_states": self.steady_states,
            "n_splits": self.args.folds,
        }
        model = self.model
        try:
            return dynamics.cross_validate_series(model, self.runs, self.args.delay, **options, **self._known)
        except ValueError as error:
            warnings.warn(f"No held-out error: {error}", stacklevel=1)
            return None

    @property
    def timed_gaps(self) -> np.ndarray:
        """The time gaps of the transitions, without the steady states."""
        return self.gaps[np.isfinite(self.gaps)]
