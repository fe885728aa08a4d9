"""Synthetic logic programs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._circuit import Circuit
from ._expression import Expression, join, literal
from ._limits import check_size
from ._program import LogicProgram

# The most conjunctions in a rule, and the most literals in a conjunction.
_MAX_TERMS = _MAX_LITERALS = 3
# Published gene networks, from Kadelka et al.'s survey of 120 models: rules by their number of inputs from
# 1 up (the 10% with five or more are spread over 5 to 8), the share that is a single AND or OR, the share
# that is nested canalising, and the share of edges that activate.
_INPUT_SHARES = np.array([0.41, 0.26, 0.14, 0.09, 0.045, 0.027, 0.017, 0.011])
_SINGLE_GATE, _NESTED_CANALISING, _ACTIVATING = 0.80, 0.96, 0.76
# Uniform histories on which a rule's share of ones is measured.
_N_PROBES = 512
_MAX_REDRAWS = 1_000

type Atom = Callable[[int, bool], Expression]


def random_program(
    n_variables: int,
    delay: int = 1,
    *,
    kind: str = "conjunctions",
    min_rate: float = 0.05,
    random_state: Any = None,
) -> LogicProgram:
    """Draw a logic program on the variables ``x0``, ``x1`` and so on.

    Parameters
    ----------
    n_variables : int
    delay : int, default=1
        Inputs are drawn uniformly from this many steps back.
    kind : {"conjunctions", "gene"}, default="conjunctions"
        ``"conjunctions"``: an OR of 1 to 3 conjunctions of 1 to 3 literals, all drawn uniformly.
        ``"gene"``: rules like those of published gene networks. Most have one or two inputs and are
        nested canalising, and three edges in four activate.
    min_rate : float, default=0.05
        A rule that is true, or false, on less than this share of uniform histories is drawn
        again: there is nothing to learn from a near-constant target.
    random_state : int, numpy.random.Generator or RandomState, optional

    Returns
    -------
    LogicProgram

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import random_program
    >>> program = random_program(3, delay=2, kind="gene", random_state=0)
    >>> program.variables, program.delay
    (['x0', 'x1', 'x2'], 2)
    """
    check_size(n_variables, delay)
    kinds = {"conjunctions": _draw_conjunctions, "gene": _draw_gene_rule}
    if kind not in kinds:
        raise ValueError(f"kind must be 'conjunctions' or 'gene', not {kind!r}.")
    if not 0 <= min_rate <= 0.4:
        raise ValueError(f"min_rate must be from 0 to 0.4, not {min_rate!r}.")
    if random_state is None or isinstance(random_state, np.random.RandomState):
        from sklearn.utils import check_random_state

        random_state = check_random_state(random_state).randint(2**31)
    rng = np.random.default_rng(random_state)
    variables, n_inputs = [f"x{i}" for i in range(n_variables)], n_variables * delay

    def atom(column: int, positive: bool) -> Expression:
        return literal(variables[column % n_variables], int(column) // n_variables + 1, positive)

    rules: dict[str, Expression] = {}
    pending = np.arange(n_variables)
    for _ in range(_MAX_REDRAWS):
        drawn = [kinds[kind](rng, n_inputs, atom) for _ in pending]
        rules.update(zip((variables[i] for i in pending), drawn, strict=True))
        rates = _rates(drawn, variables, delay, rng)
        pending = pending[np.minimum(rates, 1 - rates) < min_rate]
        if not len(pending):
            return LogicProgram(rules, variables, delay)
    raise RuntimeError(f"Found no rule that is true on {min_rate} to {1 - min_rate} of the histories.")


def _rates(rules: list[Expression], variables: list[str], delay: int, rng: np.random.Generator) -> np.ndarray:
    """Return the share of uniform histories on which each rule is true."""
    probes = rng.integers(2**64, size=(len(variables) * delay, _N_PROBES // 64), dtype=np.uint64)
    return np.bitwise_count(Circuit(rules, variables, delay).run(probes)).sum(axis=1) / _N_PROBES


def _draw_conjunctions(rng: np.random.Generator, n_inputs: int, atom: Atom) -> Expression:
    terms = []
    for size in rng.integers(1, min(_MAX_LITERALS, n_inputs) + 1, rng.integers(1, _MAX_TERMS + 1)):
        columns = np.sort(rng.choice(n_inputs, size, replace=False))
        terms.append(join("and", map(atom, columns, rng.random(size) < 0.5, strict=True)))
    return join("or", dict.fromkeys(terms))


def _draw_gene_rule(rng: np.random.Generator, n_inputs: int, atom: Atom) -> Expression:
    size = min(1 + int(_INPUT_SHARES.cumsum()[:-1].searchsorted(rng.random())), n_inputs)
    inputs = list(
        map(atom, rng.choice(n_inputs, size, replace=False), rng.random(size) < _ACTIVATING, strict=True)
    )
    operator, other = ("and", "or") if rng.random() < 0.5 else ("or", "and")
    # Rules of one or two inputs are all single gates, so the other kinds share what is left.
    shape = rng.uniform(_INPUT_SHARES[:2].sum(), 1)
    if size <= 2 or shape < _SINGLE_GATE:
        return join(operator, inputs)
    if shape < _NESTED_CANALISING:
        # The innermost layer has two inputs or more, and some outer input starts a new layer.
        switches = rng.random(size - 2) < 0.3
        switches[rng.integers(size - 2)] = True
        rule = join(operator, inputs[:2])
        for outer, switch in zip(inputs[2:], switches, strict=True):
            operator, other = (other, operator) if switch else (operator, other)
            rule = join(operator, [outer, rule])
        return rule
    if size == 3:
        return ("atleast", 2, *inputs)
    cut = rng.integers(2, size - 1)
    return join(operator, [join(other, inputs[:cut]), join(other, inputs[cut:])])
