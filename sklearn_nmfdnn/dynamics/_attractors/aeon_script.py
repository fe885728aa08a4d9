"""The script that calls biodivine-aeon. It imports nothing of the package, so that it starts at once.

It reads one JSON request, and prints a line of attractors for each case of held variables. An attractor is
a value for each variable, or null where it oscillates. At a limit it exits, with "Timeout" or
"Too many" on stderr.
"""

import faulthandler
import json
import random
import re
import sys
from collections.abc import Iterator
from typing import Any

type Attractor = dict[str, bool]  # the variables that do not oscillate

# Inlining stops where it would add more edges than this, or a longer text.
_MAX_NEW_EDGES, _MAX_NEW_TEXT = 60, 20_000
# Rounds, of ten updates a variable, in which a random walk may show what oscillates.
_WALK_ROUNDS = 100


def search(aeon: Any, network: Any, limit: int) -> Iterator[Attractor]:
    """Yield the steady states, and then the attractors that oscillate."""
    graph = aeon.AsynchronousGraph(network)
    known = aeon.FixedPoints.symbolic(graph)
    _check_count(known.vertices().cardinality(), limit)
    yield from (state.to_named_dict() for state in known.vertices())
    seeds = [graph.mk_subspace(state) for state in _seeds(aeon, network, limit)]
    for seed in seeds:
        known = known.union(seed)
    # Every attractor holds a known state. So a seed that reaches no other lies in one, and reaches just it.
    for seed in seeds:
        known = known.minus(seed)
        if (attractor := _attractor_of(aeon, graph, seed, known)) is not None:
            known = known.union(seed)
            yield attractor


def _seeds(aeon: Any, network: Any, limit: int) -> Iterator[dict[str, bool]]:
    """Yield a state of each oscillating attractor, and maybe others, from a smaller network.

    Inlining a variable that does not regulate itself keeps the steady states, and leaves an attractor
    inside each of the others (Naldi et al. 2011, Theoretical Computer Science 412:2207).
    """
    inlined = []
    while (variable := _cheapest_to_inline(network)) is not None:
        function = network.get_update_function(variable).as_expression()
        inlined.append((network.get_variable_name(variable), function))
        network = network.inline_variable(variable, repair_graph=True)
    graph = aeon.AsynchronousGraph(network)
    settles = aeon.Reachability.reach_bwd(graph, aeon.FixedPoints.symbolic(graph))
    config = {"graph": graph, "solution_count": limit + 1}
    attractors = aeon.Attractors.attractors(config, graph.mk_unit_colored_vertices().minus(settles))
    _check_count(len(attractors), limit)
    for attractor in attractors:
        state = next(iter(attractor.vertices())).to_named_dict()
        for name, function in reversed(inlined):
            state[name] = function(state)
        yield state


def _cheapest_to_inline(network: Any) -> Any:
    costs = {}
    for variable in network.variables() if network.variable_count() > 1 else []:
        regulators, n_targets = network.predecessors(variable), len(network.successors(variable))
        if variable not in regulators and (n_edges := len(regulators) * n_targets) <= _MAX_NEW_EDGES:
            costs[variable] = n_edges, n_targets
    for variable in sorted(costs, key=costs.__getitem__):
        if len(str(network.get_update_function(variable))) * costs[variable][1] <= _MAX_NEW_TEXT:
            return variable
    return None


def _attractor_of(aeon: Any, graph: Any, seed: Any, others: Any) -> Attractor | None:
    """Return the variables that never change after a seed, or ``None`` if it leads to one of the others.

    A random walk settles that if it spans a subspace with no way out and none of the others in it.
    """
    names, shuffler = graph.network_variable_names(), random.Random(0)
    state, fixed = seed, seed.vertices().enclosing_named_subspace()
    for _ in range(_WALK_ROUNDS):
        # Uneven rates reach states that uniform draws seldom do.
        rates = [shuffler.random() ** 4 for _ in names]
        for name in shuffler.choices(names, rates, k=10 * len(names)):
            if not (following := graph.var_post(name, state)).is_empty():
                state = following
                fixed.pop(name, None)
        if state.is_subset(others):
            return None
        span = graph.mk_subspace(fixed)
        if span.intersect(others).is_empty() and all(graph.var_can_post(v, span).is_empty() for v in fixed):
            return fixed
    reached = aeon.Reachability.reach_fwd(graph, seed)
    return reached.vertices().enclosing_named_subspace() if reached.intersect(others).is_empty() else None


def _check_count(n_attractors: int, limit: int) -> None:
    if n_attractors > limit:
        sys.exit("Too many")


def main() -> None:
    """Answer the request on stdin."""
    request = json.load(sys.stdin)
    sys.path[:] = request["path"]
    import biodivine_aeon as aeon

    names = list(request["functions"])
    for case in request["cases"]:
        faulthandler.dump_traceback_later(request["seconds"], exit=True)
        functions = request["functions"] | case
        edges = [f"{v} -?? {name}" for name in names for v in set(re.findall(r"v\d+", functions[name]))]
        network = aeon.BooleanNetwork(names, sorted(edges), None, functions).infer_valid_graph()
        found = []
        for attractor in search(aeon, network, request["limit"]):
            found.append([attractor.get(name) for name in names])
            _check_count(len(found), request["limit"])
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
