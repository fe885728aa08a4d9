"""The fitted state as builtins and arrays, and the way to it from format 1."""

from dataclasses import is_dataclass
from typing import Any

import numpy as np

from .columns.categories import Categories
from .columns.coding import Coding
from .columns.column import canonical
from .columns.dates import Dates
from .columns.preprocessor import Preprocessor
from .columns.running import Moments
from .columns.tally import Tally
from .columns.text import Words
from .explanation import Summary
from .solvers import Memory

# Stored files name these records and their fields, so a change to either needs a migration.
RECORDS = {
    record.__name__: record
    for record in (Categories, Coding, Dates, Memory, Moments, Preprocessor, Summary, Tally, Words)
}
_TAG = "sklearn_nmfdnn record"
# Fields that hold users' values and no record. They can be long.
_LEAVES = ("codes", "pending", "vocabulary", "class_weight")


def pack(value: Any) -> Any:
    """Return a value with each of our records turned into a tagged dict."""
    if is_dataclass(value) and type(value) in RECORDS.values():
        return {_TAG: type(value).__name__, **pack(vars(value))}
    if type(value) is dict:
        return {key: part if key in _LEAVES else pack(part) for key, part in value.items()}
    return type(value)(map(pack, value)) if type(value) in (list, tuple) else value


def unpack(value: Any) -> Any:
    """Undo `pack`."""
    if type(value) is dict:
        fields = {key: part if key in _LEAVES else unpack(part) for key, part in value.items()}
        return RECORDS[fields.pop(_TAG)](**fields) if _TAG in fields else fields
    return type(value)(map(unpack, value)) if type(value) in (list, tuple) else value


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state of format 1 as it is kept now."""
    state = state | {"categorical_features": "from_dtype", "scoring": None}
    if "loss" in state:
        state["quantile"] = None
    if not state.get("_layers"):
        return state
    stages, (weights, bias) = state.pop("_stages"), state["_layers"][0]
    encoding, projection = dict(stages["encoding"]), dict(stages["projection"])
    if "binned" in encoding:
        count = len(encoding["binned"])
        encoding |= {"bin_low": np.zeros(count), "bin_high": np.full(count, 0.35)}
    weights, added = weights.astype(np.float64), 0
    if (directions := projection.pop("directions", None)) is not None:
        # They were appended after all other inputs. Now they are columns of the basis.
        basis, added = projection.get("basis", np.eye(len(directions))), directions.shape[1]
        projection["basis"] = np.c_[basis, directions]
        first, rest, last = np.split(weights, [basis.shape[1], weights.shape[1] - added], axis=1)
        weights = np.concatenate([first, last, rest], 1)
    moments = stages["moments"] and Moments(**stages["moments"])
    spread = np.ones(weights.shape[1])
    state["_preprocessor"] = Preprocessor(
        encoding, projection, spread, stages["rank"], stages["needs_double"], stages["takes_sparse"], moments
    )
    state["_layers"] = [(weights, bias), *state["_layers"][1:]]
    state["_coding"] = _coding(state["_coding"], state["n_features_in_"], "feature_names_in_" in state)
    state["_baseline"], state["_baseline_loss"] = state.pop("_prior")[0], None
    state |= {"_memory": Memory(), "_summary": None, "_recent_loss": state["loss_"], "_gap": 0.0}
    if "loss" in state:
        state["_moments"] = state["_moments"] and Moments(**state["_moments"])
        state["_structure"] = state["_structure"] | {"quantile": None}
    else:  # class weights were trained in, and are a shift from the next call on
        state["_shift"] = np.zeros(len(state["_baseline"]))
    return state


def _coding(old: dict[int, tuple[int, list[Any]]], width: int, named: bool) -> Coding:
    coders: list[Any] = []
    for position, (slots, levels) in old.items():
        codes = {canonical(level): code for code, level in enumerate(levels)}
        codes |= {level: code for code, level in enumerate(levels)}
        coders.append((position, Categories(codes, len(levels), slots, True, None)))
    kinds = ["categorical" if position in old else "numeric" for position in range(width)]
    textual = [
        position for position, (_, levels) in old.items() if any(isinstance(one, str) for one in levels)
    ]
    numeric = [position for position in range(width) if position not in old]
    return Coding(kinds, numeric, coders, textual=textual, framed=named or bool(old))
