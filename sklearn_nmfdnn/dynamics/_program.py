"""Normal logic programs with delays."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._common.storage import Versioned, public
from ._arguments import as_pandas, is_frame, like, places_of, select_columns
from ._attractors import UndecidedWarning, describe_doubts, find_attractors
from ._bnet import read_bnet, write_bnet
from ._circuit import Circuit, pack, unpack
from ._expression import Expression, literal, quote
from ._grammar import parse_expression
from ._limits import check_size
from ._rule import Rule
from ._transitions import history_names


@public("sklearn_nmfdnn.dynamics")
class LogicProgram(Versioned):
    """A Boolean system whose next state follows from its last few states.

    Parameters
    ----------
    rules : mapping of str to str
        Each target's rule in BoolNet's notation, such as ``"b & !c[-2]"``. A bare name is one step
        back, and a name with spaces or operators goes in double quotes. A value may also be a
        :class:`Rule` or its expression.
    variables : sequence of str, optional
        All variables, in the order of the columns. By default the targets, then the other names in
        order of use. A variable with no rule is an input, which keeps its value.
    delay : int, optional
        The number of states in a history. By default the longest delay in the rules.

    Attributes
    ----------
    rules : dict of str to Rule
    variables : list of str
    delay : int

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import LogicProgram
    >>> program = LogicProgram({"a": "!b", "b": "a & a[-2]"})
    >>> print(program)
    a = !b
    b = a & a[-2]
    >>> program.step([[1, 0, 1, 1]]).tolist()
    [[1, 1]]
    >>> program.simulate([[1, 1], [1, 0]], n_steps=2).tolist()
    [[1, 1], [1, 0], [1, 1], [0, 1]]
    """

    def __init__(
        self,
        rules: Mapping[str, str | Expression | Rule],
        variables: Sequence[str] | None = None,
        delay: int | None = None,
    ) -> None:
        self.rules = {target: _as_rule(target, rule) for target, rule in rules.items()}
        used = [regulator for rule in self.rules.values() for regulator in rule.regulators]
        names = dict.fromkeys([*self.rules, *(name for name, _ in used)])
        longest = max((steps for _, steps in used), default=1)
        self.variables = list(names if variables is None else variables)
        self.delay = longest if delay is None else delay
        check_size(len(self.variables), self.delay)
        listed = Counter(self.variables)
        if wrong := [name for name in [*names, *listed] if listed[name] != 1]:
            raise ValueError(f"`variables` must list {wrong[0]!r} once, not {listed[wrong[0]]} times.")
        if self.delay < longest:
            raise ValueError(f"delay={delay} is too short: a rule looks {longest} steps back.")

    @classmethod
    def from_bnet(cls, text: str | PathLike[str]) -> Self:
        """Read BoolNet's format, with delays and the functions all, any, maj, sumgt, sumlt and sumis.

        Parameters
        ----------
        text : str or pathlib.Path
            The contents of a file, or a ``Path`` to one.

        Returns
        -------
        LogicProgram
            Names that :meth:`to_bnet` had to change are restored from its comments, and so are each
            rule's support, its alternatives and whether it is decided.

        Examples
        --------
        >>> from sklearn_nmfdnn.dynamics import LogicProgram
        >>> LogicProgram.from_bnet("targets, factors\\na, !b[-2]").variables
        ['a', 'b']
        """
        if not isinstance(text, str):
            try:
                return cls.from_bnet(Path(text).read_text("utf-8", errors="replace"))
            except ValueError as error:
                raise ValueError(f"{text}, {error}") from None
        rules, delay = read_bnet(text)
        program = cls(rules)
        return cls(program.rules, delay=delay) if delay > program.delay else program

    def to_bnet(self) -> str:
        """Write the program for BoolNet and, at delay 1, for biodivine-aeon and mpbn.

        Returns
        -------
        str
            The file's text. Its comments hold each rule's evidence and the names that had to change.

        Examples
        --------
        >>> from sklearn_nmfdnn.dynamics import LogicProgram
        >>> print(LogicProgram({"PARP-1": "!PARP-1"}).to_bnet(), end="")
        # name: PARP_1 = "PARP-1"
        targets, factors
        PARP_1, !PARP_1
        """
        return write_bnet(self.variables, self.rules, self.delay)

    def step(self, X: ArrayLike) -> Any:
        """Apply the T_P operator: return the state that follows each history.

        Parameters
        ----------
        X : array-like of shape (n_histories, n_variables * delay)
            0/1 histories as :func:`make_transitions` lays them out. Older states may follow, and
            are ignored. A DataFrame's columns are matched by name.

        Returns
        -------
        ndarray or DataFrame of shape (n_histories, n_variables)
            A DataFrame of the same library if ``X`` is one.
        """
        if is_frame(X):
            frame = as_pandas(X)
            names = history_names(self.variables, self.delay)
            if self.delay == 1 and names[0] not in frame.columns and self.variables[0] in frame.columns:
                names = self.variables
            return like(X, self.step(select_columns(frame, names, "X")), self.variables, frame.index)
        bits, n = _as_bits(X, "X"), len(self.variables)
        if bits.ndim != 2 or bits.shape[1] < n * self.delay or bits.shape[1] % n:
            raise ValueError(
                f"X has shape {bits.shape}, but {n} variables at delay {self.delay} "
                f"need rows of {n * self.delay} values."
            )
        return unpack(self._circuit.run(pack(bits[:, : n * self.delay].T)), len(bits)).T

    def simulate(
        self,
        history: ArrayLike,
        n_steps: int,
        *,
        held: Mapping[str, ArrayLike] | None = None,
        update: str = "synchronous",
        random_state: Any = None,
    ) -> Any:
        """Continue a run, or many at once.

        Parameters
        ----------
        history : array-like of shape (n_times, n_variables) or (n_runs, n_times, n_variables)
            At least ``delay`` states, oldest first. At delay 1, a single state will do. A
            DataFrame's columns are matched by name.
        n_steps : int
            The number of states to add.
        held : mapping of str to array-like, optional
            Variables that ignore their rule in the added states: 0 for a knock-out, 1 for
            overexpression, or a value for each step.
        update : {"synchronous", "asynchronous"}, default="synchronous"
            Whether a step updates every variable, or one that each run draws uniformly from all.
        random_state : int, numpy.random.Generator or RandomState, optional
            For asynchronous updates.

        Returns
        -------
        ndarray or DataFrame of shape (n_times + n_steps, n_variables), or with the runs first
            The history and then the new states. A DataFrame if ``history`` is one.
        """
        _check_update(update)
        table: Any = history.to_frame().T if isinstance(history, pd.Series) else history
        start = _as_bits(select_columns(table, self.variables, "history"), "history")
        runs, n = start if start.ndim > 2 else np.atleast_2d(start)[None], len(self.variables)
        if runs.ndim != 3 or runs.shape[1] < self.delay or runs.shape[2] != n:
            raise ValueError(
                f"history has shape {runs.shape[1:]}, but it needs {self.delay} or more rows, "
                f"oldest first, of {n} variables."
            )
        if n_steps < 0:
            raise ValueError(f"n_steps must be 0 or more, not {n_steps}.")
        updated = None
        if update == "asynchronous":
            drawn = np.random.default_rng(random_state).integers(n, size=(n_steps, 1, len(runs)))
            updated = pack(drawn == np.arange(n)[:, None])
        words = self._circuit.iterate(
            pack(runs.transpose(1, 2, 0)), *self._held_words(held or {}, n_steps), updated
        )
        states = np.ascontiguousarray(unpack(words, len(runs)).transpose(2, 0, 1))
        if is_frame(table):
            return like(table, states[0], self.variables)
        return states if start.ndim > 2 else states[0]

    def attractors(self, update: str = "asynchronous", held: Mapping[str, int] | None = None) -> pd.DataFrame:
        """Find every state and oscillation that the system can settle into.

        The search is exhaustive, and needs the ``attractors`` extra.

        Parameters
        ----------
        update : {"asynchronous", "synchronous"}, default="asynchronous"
            Rules that look more than one step back need ``"synchronous"``.
        held : mapping of str to int, optional
            Variables that are held at 0 or 1. An input that is not held takes both values.

        Returns
        -------
        DataFrame of shape (n_attractors, n_variables)
            0, 1, or NaN where the variable oscillates. Steady states come first.
            ``attrs["undecided"]`` lists the targets of the undecided rules that the result rests on.

        Raises
        ------
        ValueError
            If there are over 10,000 attractors, or the search takes over 30 seconds.

        Warns
        -----
        UserWarning
            If the result rests on an undecided rule.

        Examples
        --------
        >>> from sklearn_nmfdnn.dynamics import LogicProgram
        >>> LogicProgram({"p53": "damage & !Mdm2", "Mdm2": "p53"}).attractors()
           p53  Mdm2  damage
        0  0.0   0.0     0.0
        1  NaN   NaN     1.0
        """
        _check_update(update)
        fixed = self._held_values(held)
        (states,) = find_attractors(self._expressions, update, [fixed])
        return self._with_doubts(pd.DataFrame(states, columns=self.variables), fixed)

    def screen(
        self,
        update: str = "asynchronous",
        held: Mapping[str, int] | None = None,
        *,
        variables: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Find the attractors under each single knock-out and over-expression.

        Parameters
        ----------
        update, held
            As in :meth:`attractors`, whose limits apply to each perturbation.
        variables : list of str, optional
            The variables to perturb. By default, all that are not held.

        Returns
        -------
        DataFrame
            The columns ``perturbed`` and ``held_at`` (0 or 1), and then those of :meth:`attractors`,
            with a row for each attractor of each perturbation.

        Examples
        --------
        >>> from sklearn_nmfdnn.dynamics import LogicProgram
        >>> LogicProgram({"a": "!b", "b": "!a"}).screen(variables=["a"])
          perturbed  held_at    a    b
        0         a        0  0.0  1.0
        1         a        1  1.0  0.0
        """
        _check_update(update)
        if taken := {"perturbed", "held_at"} & set(self.variables):
            raise ValueError(
                f"The variable {min(taken)!r} has the name of one of screen's columns. Rename it."
            )
        fixed = self._held_values(held)
        names = [name for name in self.variables if name not in fixed] if variables is None else variables
        places = places_of(names, self.variables, "variables")
        cases = [(self.variables[place], value) for place in places for value in (0, 1)]
        found = find_attractors(self._expressions, update, [fixed | dict([case]) for case in cases])
        labels = [case for case, states in zip(cases, found, strict=True) for _ in states]
        states = pd.DataFrame(np.vstack([np.empty((0, len(self.variables))), *found]), columns=self.variables)
        return self._with_doubts(pd.DataFrame(labels, columns=["perturbed", "held_at"]).join(states), fixed)

    def _with_doubts(self, result: pd.DataFrame, held: Mapping[str, int]) -> pd.DataFrame:
        result.attrs["undecided"] = undecided = [
            name
            for name, rule in self.rules.items()
            if rule.evidence and not rule.evidence.decided and name not in held
        ]
        if undecided:
            warnings.warn(describe_doubts(self.rules, undecided, held), UndecidedWarning, stacklevel=3)
        return result

    def _held_values(self, held: Mapping[str, int] | None) -> dict[str, int]:
        values = dict({} if held is None else held)
        places_of(values, self.variables, "held")
        if wrong := [name for name, value in values.items() if np.ndim(value) or value not in (0, 1)]:
            raise ValueError(f"held has {wrong[0]!r} at {values[wrong[0]]!r}. Use 0 or 1.")
        return {name: int(value) for name, value in values.items()}

    def _held_words(self, held: Mapping[str, ArrayLike], n_steps: int) -> tuple[list[int], np.ndarray]:
        """Return the held variables' columns, and their value at each step as a word of equal bits."""
        values = np.zeros((n_steps, len(held)), np.int64)
        for row, (name, value) in zip(values.T, held.items(), strict=True):
            row[:] = _as_bits(value, f"held[{name!r}]")
        return places_of(held, self.variables, "held") if held else [], (-values).view(np.uint64)

    @property
    def _expressions(self) -> dict[str, Expression]:
        rules = self.rules
        return {name: rules[name].expression if name in rules else literal(name) for name in self.variables}

    @cached_property
    def _circuit(self) -> Circuit:
        return Circuit(list(self._expressions.values()), self.variables, self.delay)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_circuit"}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LogicProgram) and self.__getstate__() == other.__getstate__()

    def __repr__(self) -> str:
        return "\n".join(str(self.rules.get(name, f"# {quote(name)} is an input")) for name in self.variables)


def _as_rule(target: str, rule: str | Expression | Rule) -> Rule:
    if isinstance(rule, Rule):
        return Rule(target, rule.expression, rule.evidence)
    try:
        return Rule(target, parse_expression(rule) if isinstance(rule, str) else rule)
    except ValueError as error:
        raise ValueError(f"In the rule of {target!r}, {error}") from None


def _check_update(update: str) -> None:
    if update not in ("synchronous", "asynchronous"):
        raise ValueError(f"update must be 'synchronous' or 'asynchronous', not {update!r}.")


def _as_bits(values: ArrayLike, what: str) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype == bool:
        return array
    bits = array == 1
    if not (valid := bits | (array == 0)).all():
        raise ValueError(
            f"{what} holds {array[~valid].tolist()[0]!r}, and a logic program takes only 0 and 1. "
            "Binarise levels with Binarizer, and fill or drop missing values."
        )
    return bits
