"""The sizes of the meta-models and the shapes of their arrays. A checkpoint is checked against these."""

from collections.abc import Mapping
from typing import Any

from ..dynamics._limits import MAX_DELAY, MAX_VARIABLES

# Targets that the default meta-model reads together, to learn the noise and the kind of rule they share.
GROUP_SIZE = 32
# The most rows that it reads. By then the weights have settled, and fine-tuning reads all rows.
MAX_ROWS = 512

# Widths of what `_units` and `_predictor` hand the LSTM.
UNIT_FEATURES, TARGET_FEATURES, RULE_FEATURES = 21, 10, 18
UNIT_FEEDBACK, TARGET_FEEDBACK, UNIT_OUTPUTS = 10, 4, 8

# Widths of what `_graph` hands the series meta-model.
EDGE_FEATURES, NODE_FEATURES = 36, 30
# Among an edge's features: its log odds in each view and by the rules, and the response to a knock-out.
LOG_ODDS, RESPONSE = [17, 18, 19, 20, 21, 31], 24

DEFAULT_SIZES = {
    "default": {"state": 48, "rounds": 4, "inputs": 24, "terms": 24},
    "series": {"state": 32, "rounds": 3},
}
# A shipped run takes under an hour on one core; the paper's is one pass over 45 × 8,000 transitions.
DEFAULT_STEPS = {"default": 6000, "series": 9000, "paper": 7200}
DEFAULT_PROGRAMS = {"series": 6000, "paper": 45}

# The paper's section 4: two LSTM layers of 128 units, and a decoder with hidden layers of 64.
PAPER_STATE, PAPER_DECODER = 128, 64

# Each kind's settings, with the most that a checkpoint may ask for: far more than is of use.
SETTINGS = {
    "default": {"state": 1024, "rounds": 64, "inputs": 256, "terms": 256},
    "series": {"state": 1024, "rounds": 64},
    "paper": {"n_variables": MAX_VARIABLES, "delay": MAX_DELAY},
}


def array_shapes(config: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """Return the shape of every array of a meta-model. Each layer has a weight and a bias."""
    layers_of = {"default": _default_layers, "series": _series_layers, "paper": _paper_layers}[config["kind"]]
    shapes: dict[str, tuple[int, ...]] = {}
    for name, (inputs, outputs) in layers_of(config).items():
        shapes[f"{name}.weight"], shapes[f"{name}.bias"] = (outputs, inputs), (outputs,)
    return shapes


def _default_layers(config: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    state = config["state"]
    return {
        "read_unit": (UNIT_FEATURES, state),
        "read_feedback": (UNIT_FEEDBACK, state),
        "read_target": (TARGET_FEATURES + RULE_FEATURES + TARGET_FEEDBACK + 3 * state, 2 * state),
        "to_system": (2 * state, state),
        "context": (3 * state, 2 * state),
        "to_units": (2 * state, state),
        "neighbours": (2 * state, state),
        "lstm": (2 * state, 4 * state),
        "decode_unit": (state, UNIT_OUTPUTS),
        "decode_target": (2 * state, RULE_FEATURES + 1),
    }


def _series_layers(config: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    state = config["state"]
    return {
        "read_edge": (EDGE_FEATURES, state),
        "read_node": (NODE_FEATURES, 2 * state),
        "guess": (state, 1),
        "pool": (5 * state + 1, 2 * state),
        "hear": (3 * state + 7, state),
        "context": (4 * state, state),
        "from_source": (2 * state, state),
        "lstm": (2 * state, 4 * state),
        "decode_edge": (2 * state, len(LOG_ODDS) + 1),
    }


def _paper_layers(config: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    n, k = config["n_variables"], config["delay"]
    return {
        "lstm1": (n + PAPER_STATE, 4 * PAPER_STATE),
        "lstm2": (2 * PAPER_STATE, 4 * PAPER_STATE),
        "next_state": (PAPER_STATE, n),
        "decoder1": (2 * PAPER_STATE, PAPER_DECODER),
        "decoder2": (PAPER_DECODER, PAPER_DECODER),
        "decoder3": (PAPER_DECODER, n * k * n + n * n + 2 * n),
    }
