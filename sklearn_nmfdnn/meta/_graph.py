"""What the series meta-model reads: the candidate edges, and what the regressions and the rules say of them.

Nothing here is learned.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from .._common.blocks import Array
from .._rules.inference import SeriesInference
from .._rules.regression import Regressions, standardised
from .._rules.transitions import Transitions
from ._cells import squash
from ._layout import MAX_ROWS

# Probabilities are told apart down to this, near 0 and near 1.
_SUREST = 1e-5
# A knock-out may move a gene far beyond its range in the series; this many ranges count in full.
_MAX_RESPONSE = 1.5
# The features that the rules fill in, which come last: of an edge, and of a target.
_OF_RULES = 6, 9


class Graph(NamedTuple):
    """Each target's shortlist of regulators. Every array starts with the axis of targets."""

    edges: Array  # (slots, EDGE_FEATURES)
    nodes: Array  # (NODE_FEATURES,)
    is_open: Array  # (slots,)
    columns: Array  # (slots,) of X
    source: Array  # (slots,) the target of which the column is a past value, or -1
    reverse: Array  # (slots,) the slot that this target has on its regulator's shortlist, or -1
    between: Array  # (slots, slots) the slot that regulator a has on the shortlist of regulator b, or -1
    alike: Array  # (slots, slots) the correlation between two regulators
    system: Array  # () which of several systems the target is in


def describe(data: Transitions, said: Regressions) -> Graph:
    """Describe the observed targets' shortlists by the regressions alone."""
    targets, (n, n_slots) = np.array(data.observed), said.columns.shape
    row_of = np.full(len(data.own) + 1, -1)
    row_of[targets] = np.arange(n)
    # The last row and the last column stand for "none".
    slot_of = np.full((n + 1, data.X.shape[1] + 1), -1, np.int8)
    np.put_along_axis(slot_of[:n], said.columns, np.where(said.is_open, np.arange(n_slots), -1), axis=1)
    source, own = row_of[data.source[said.columns]], data.own[targets]

    rows = slice(None, None, -(-len(data.X) // MAX_ROWS))
    inputs, now, then = (
        standardised(part[rows]).T for part in (data.X, data.now[:, targets], data.y[:, targets])
    )
    inputs, now, then = (part.astype(np.float32) / part.shape[1] ** 0.5 for part in (inputs, now, then))
    shortlisted = inputs[said.columns]
    sign = _signs(said)[..., None]
    raw, deviations = np.moveaxis(np.nan_to_num(said.response), 2, 0)
    raw = raw.clip(-_MAX_RESPONSE, _MAX_RESPONSE)
    delays = np.array([delay for _, delay in data.layout.atoms])
    edges = [
        *(squash(sign * statistic) for statistic in (said.alone, said.jointly)),
        *(sign * (shortlisted @ level[..., None]) for level in (now, then)),
        *(said.included, _odds(said.included), sign),
        *(2 * raw * sign[..., 0], 2 * np.abs(raw)),
        *(squash(deviations * sign[..., 0]), squash(np.abs(deviations))),
        *(~np.isnan(said.response[..., 0]), said.columns == own[:, None], delays[said.columns] > 1),
        np.zeros((n, n_slots, _OF_RULES[0])),
    ]

    levels, is_timed = data.y[:, targets], np.isfinite(data.gap)
    counts = (~np.isnan(levels)).sum(axis=0)
    mean, moves = np.nansum(levels, axis=0) / counts, np.abs(levels - data.now[:, targets])
    first_steps = np.nansum(moves[~data.follows], axis=0) / max(1, np.sum(~data.follows & is_timed))
    starts = standardised(data.now[:, targets])[~data.follows & (is_timed | ~is_timed.any())]
    of_system = [
        np.log(len(data.X) / len(data.runs)) - 2,
        np.log1p(np.sum(~is_timed)) / 2,
        np.isin(np.nan_to_num(levels), (0, 1)).all(),
    ]
    nodes = [
        *(squash(said.evidence) / 2, np.log(counts) - 4.5, np.log1p(data.allowed[targets].sum(axis=1)) - 3),
        *(4 * mean - 2, 8 * np.sqrt(np.nansum(np.square(levels - mean), axis=0) / counts) - 2),
        squash(said.evidence - said.evidence.mean(axis=1, keepdims=True)),
        # Runs that all start at rest are moved by something that was not measured.
        np.log(starts.var(axis=0) + 0.05) + 1,
        np.log(1.01 - np.vecdot(now, then)) + 1,
        *(squash(10 * np.nansum(moves, axis=0) / counts), squash(10 * first_steps)),
        np.tile(of_system, (n, 1)),
        np.zeros((n, _OF_RULES[1])),
    ]
    return Graph(
        np.dstack(edges).astype(np.float16),
        np.column_stack(nodes).astype(np.float16),
        said.is_open,
        said.columns,
        source,
        slot_of[source, own[:, None]],
        slot_of[source[:, None], said.columns[..., None]],
        (shortlisted @ shortlisted.mT).astype(np.float16),
        np.zeros(n, int),
    )


def add_rules(graph: Graph, inference: SeriesInference) -> Graph:
    """Fill in what the search found."""
    edges, nodes, signs = graph.edges.copy(), graph.nodes.copy(), _signs(inference.regressions)
    for k, (rivals, posterior) in enumerate(zip(inference.rivals, inference.posteriors, strict=True)):
        n, best = len(rivals.columns), posterior.formulas.argmax()
        chances, sign = inference.edges[k, :n], signs[k, :n]
        effect = posterior.formulas @ rivals.effects * sign
        lag, scores = rivals.lag.clip(0, 1e3), rivals.joint.max(axis=1)
        edges[k, :n, -_OF_RULES[0] :] = np.c_[
            chances, _odds(chances), 2 - squash(lag), 2 * effect, 2 * np.abs(effect), rivals.reads[best]
        ]
        nodes[k, -_OF_RULES[1] :] = [
            1,  # the search was run
            posterior.formulas.sum(),
            posterior.formulas[best],
            rivals.sizes[best] / 2 - 1,
            bool(rivals.held),
            *squash(scores[best] - np.r_[rivals.without_rule.max(), scores[rivals.stand_ins].max()]) / 2,
            4 * (rivals.right[best, 1] + 1) / (rivals.settled[best, 1] + 2) - 3,
            np.log1p(rivals.settled[best, 1]) - 2,
        ]
    return graph._replace(edges=edges, nodes=nodes)


def join(graphs: list[Graph]) -> Graph:
    """Put systems whose shortlists are equally long side by side."""
    moved, n_targets, n_columns = [], 0, 0
    for number, graph in enumerate(graphs):
        source = np.where(graph.source < 0, -1, graph.source + n_targets)
        moved.append(
            graph._replace(columns=graph.columns + n_columns, source=source, system=graph.system + number)
        )
        n_targets, n_columns = n_targets + len(source), n_columns + graph.columns.max() + 1
    return Graph._make(map(np.concatenate, zip(*moved, strict=True)))


def _signs(said: Regressions) -> np.ndarray:
    """Return each edge's sign by the regressions. They leave out the target itself, which gets +1."""
    return np.where(said.jointly.sum(axis=2) < 0, -1, 1)


def _odds(probability: np.ndarray) -> np.ndarray:
    return logit(probability.clip(_SUREST, 1 - _SUREST)) / 5
