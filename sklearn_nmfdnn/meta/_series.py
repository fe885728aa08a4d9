"""The series meta-model: one LSTM cell, shared by all candidate edges, that says which of them are real.

It runs a few rounds. In each, an edge hears how likely its rivals for the same target are, its
regulator's other edges, the reverse edge, and the paths through a third gene that could explain it away.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding, pad
from tqdm import tqdm

from .._common.device import check_device, own_torch_settings, to_tensor, to_tensors
from .._rules.choice import choose_for_bits, choose_for_levels
from .._rules.inference import SeriesInference, infer
from .._rules.levels import rescale
from .._rules.regression import regress
from .._rules.transitions import Transitions, read_layout
from ._adam import Schedule
from ._cells import Parameters, dense, lstm_step
from ._episodes import Programs
from ._graph import Graph, add_rules, describe, join
from ._layout import LOG_ODDS, RESPONSE
from ._model import MetaModel
from ._simulator import draw_series

# The search costs fifteen times what the regressions do, so it is run on only this share of the systems.
_SEARCHED = 0.45
# Systems are drawn until a step has this many targets.
_TARGETS_A_STEP = 128
# The last round's loss counts in full, and each earlier one's this much.
_EARLIER_ROUNDS = 0.15


def weigh_edges(model: MetaModel, inference: SeriesInference, device: str) -> np.ndarray:
    """Return the probability of each shortlisted edge, (targets, slots)."""
    graph = add_rules(describe(inference.model.data, inference.regressions), inference)
    with own_torch_settings(check_device(device)):
        logits = edge_logits(
            to_tensors(model.arrays, device), model.config["rounds"], _on_device(graph, device)
        )
        return logits[-1].sigmoid().numpy(force=True).astype(float) * graph.is_open


def edge_logits(parameters: Parameters, rounds: int, graph: Graph) -> Tensor:
    """Return the log odds of each edge after each round, (rounds, targets, slots)."""
    is_open, n_slots = graph.is_open[..., None], graph.is_open.shape[1]
    # Places in a table of all edges or of all targets, whose row 0 is zero and stands for "none".
    reverse = (graph.source * n_slots + graph.reverse + 1) * (graph.reverse >= 0)
    between = (graph.source[:, None] * n_slots + graph.between + 1) * (graph.between >= 0)
    others = 1 - torch.eye(n_slots, dtype=graph.alike.dtype, device=graph.alike.device)
    alike = graph.alike.square() * others
    nearest = alike.square() / (alike.square().sum(2, keepdim=True) + 0.1)

    # The LSTM's answer is a weight for each of the log odds that it was given, and an offset.
    opinions = pad(graph.edges[..., LOG_ODDS], (0, 1), value=1.0)
    # How far the knock-out of regulator a moves regulator b, which may then pass that on.
    passed_on = _look_up(graph.edges[..., RESPONSE, None].flatten(0, 1), between)[..., 0] * others
    described = dense(parameters, "read_edge", graph.edges)
    nodes = dense(parameters, "read_node", graph.nodes).relu()
    h, c, logits = described.relu() * is_open, torch.zeros_like(described), []
    chance = dense(parameters, "guess", h).sigmoid() * is_open
    n_open = is_open.sum(1).clamp(min=1)
    for _ in range(rounds):
        weighed = torch.cat([chance, chance * h], 2)
        target = dense(parameters, "pool", nodes, h.sum(1) / n_open, h.amax(1), weighed.sum(1) / 2).relu()
        system = _sum_by(graph.system, pad(target, (1, 0), value=1.0))
        elsewhere = _sum_by(graph.columns.flatten(), weighed.flatten(0, 1)).view_as(weighed) - weighed
        drives = _look_up(chance.flatten(0, 1), between)[..., 0] * others
        links = (drives, drives.mT, alike, drives * alike, drives.mT * alike, passed_on)
        heard = [
            _look_up(h.flatten(0, 1), reverse),
            nearest @ (chance * h),
            elsewhere[..., 1:] / (1 + elsewhere[..., :1]),
            elsewhere[..., :1].clamp(min=0).log1p(),
            *(link @ chance for link in links),
        ]
        x = described + dense(parameters, "hear", *heard)
        x = x + dense(parameters, "context", target, system[:, 1:] / system[:, :1])[:, None]
        x = (x + _look_up(dense(parameters, "from_source", target), graph.source + 1)).relu()
        h, c = lstm_step(parameters, "lstm", x, h, c)
        logits.append((dense(parameters, "decode_edge", h, x) * opinions).sum(2, keepdim=True))
        h, chance = h * is_open, logits[-1].sigmoid() * is_open
    return torch.stack(logits)[..., 0]


def _look_up(table: Tensor, places: Tensor) -> Tensor:
    return embedding(places, pad(table, (0, 0, 1, 0)))


def _sum_by(groups: Tensor, values: Tensor) -> Tensor:
    """Give each row the sum over its group."""
    return embedding(
        groups, values.new_zeros(int(groups.max()) + 1, values.shape[1]).index_add(0, groups, values)
    )


def _on_device(graph: Graph, device: str) -> Graph:
    types = {"f": np.float32, "b": np.float32, "i": np.int64}
    return Graph._make(to_tensor(part.astype(types[part.dtype.kind]), device) for part in graph)


def draw_example(seed: int, number: int, programs: Programs | None) -> tuple[Graph, np.ndarray]:
    """Simulate a system and read it as ``fit`` would. Return its candidate edges, and which are real."""
    rng = np.random.default_rng([seed, number])
    X, y, gap, truth, of_bits = draw_series(rng, programs)
    layout = read_layout(X.shape[1], y.shape[1], None, None, True)
    data = Transitions(X, y, layout, gap, np.ones(len(X)), np.ones(truth.shape, bool))
    if rng.random() < _SEARCHED:
        unknown = np.full(y.shape[1], np.nan)
        inference = infer(
            choose_for_bits(data, "asynchronous") if of_bits else choose_for_levels(data, unknown)
        )
        data = inference.model.data
        graph = add_rules(describe(data, inference.regressions), inference)
    else:
        data = data.without_constants() if of_bits else rescale(data, "linear").data
        graph = describe(data, regress(data, data.observed))
    return graph, np.take_along_axis(truth[data.observed], graph.columns, 1)


class SeriesObjective:
    """The log loss of the edges. Reading a system is slow, so all are read first and then seen many times."""

    schedule = Schedule(6e-3, max_gradient=3.0, decay=0.1)

    def __init__(self, config: dict[str, Any], programs: Programs | None, device: str, verbose: bool) -> None:
        self.rounds, self.device, settings = config["rounds"], device, config["training"]
        numbers = tqdm(range(settings["n_programs"]), "Simulating", disable=not verbose)
        self.examples = [draw_example(settings["seed"], number, programs) for number in numbers]
        self.widths = np.array([truth.shape[1] for _, truth in self.examples])

    def backward(self, parameters: Parameters, rng: np.random.Generator) -> float:
        drawn = rng.permutation(np.flatnonzero(self.widths == rng.choice(self.widths)))[:_TARGETS_A_STEP]
        sizes = np.cumsum([len(self.examples[number][1]) for number in drawn])
        graphs, truths = zip(
            *(self.examples[k] for k in drawn[: sizes.searchsorted(_TARGETS_A_STEP) + 1]), strict=True
        )
        graph = _on_device(join(list(graphs)), self.device)
        logits = edge_logits(parameters, self.rounds, graph)
        truth = to_tensor(np.concatenate(truths).astype(np.float32), self.device).expand_as(logits)
        losses = (
            binary_cross_entropy_with_logits(logits, truth, graph.is_open, reduction="none").sum(2).mean(1)
        )
        (losses[-1] + _EARLIER_ROUNDS * losses[:-1].sum()).backward()
        return losses[-1].item()
