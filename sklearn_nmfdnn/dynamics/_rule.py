"""One variable's rule, and what the data says of it."""

from dataclasses import dataclass

from .._common.storage import public
from ._expression import FALSE, TRUE, Expression, literal, literals, quote, to_text


@public("sklearn_nmfdnn.dynamics")
@dataclass(frozen=True)
class Evidence:
    """What the transitions say of an extracted rule.

    Attributes
    ----------
    support : int
        Transitions that the rule gets right.
    n_transitions : int
        Transitions that test the rule: those in which the target is observed. For asynchronous bits and
        for levels, only those in which it clearly changes, and the rule is right if it points that way.
    confidence : float
        The posterior probability that every regulator in the rule is a true one.
    decided : bool
        Whether the data singles out these regulators. A constant rule or ``G = G`` is never decided.
    alternatives : tuple of str
        Rules on other regulators that explain the data about as well, best first.
    fits : bool
        Whether the observation model explains the target's changes by a rule. If not, nothing is decided.
    held : tuple of (int, int)
        Runs in which the target seems held against its rule: the run's first row in X, and 0 for a
        knock-out or 1 for over-expression.

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import Evidence
    >>> print(Evidence(12, 13, 0.45, False, ("Clb1",)))
    undecided, fits 12/13, tied with: Clb1
    """

    support: int
    n_transitions: int
    confidence: float
    decided: bool
    alternatives: tuple[str, ...] = ()
    fits: bool = True
    held: tuple[tuple[int, int], ...] = ()

    def __str__(self) -> str:
        text = f"{'decided' if self.decided else 'undecided'}, fits {self.support}/{self.n_transitions}"
        if self.held:
            text += f", seems held in {len(self.held)} run{'s' * (len(self.held) > 1)}"
        return f"{text}, tied with: {'; '.join(self.alternatives)}" if self.alternatives else text


@public("sklearn_nmfdnn.dynamics")
@dataclass(frozen=True, repr=False)
class Rule:
    """How one variable's next value follows from the history.

    Attributes
    ----------
    target : str
        The variable.
    expression : tuple
        The right-hand side as a tree: ``("var", name, delay)``, ``("not", operand)``,
        ``("and", *operands)``, ``("or", *operands)`` or ``("atleast", k, *operands)``.
    evidence : Evidence or None
        Set on rules that were extracted with their data.

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import LogicProgram
    >>> rule = LogicProgram({"a": "b & !a[-2]"}).rules["a"]
    >>> print(rule)
    a = b & !a[-2]
    >>> rule.regulators
    (('b', 1), ('a', 2))
    """

    target: str
    expression: Expression
    evidence: Evidence | None = None

    @property
    def regulators(self) -> tuple[tuple[str, int], ...]:
        """The name and delay of each input of the rule."""
        return tuple(dict.fromkeys((name, delay) for name, delay, _ in literals(self.expression)))

    @property
    def persists(self) -> bool:
        """Whether the rule only keeps the target's last value."""
        return self.expression == literal(self.target)

    @property
    def remark(self) -> str:
        """How far to trust an extracted rule, in words; empty for a rule with no evidence."""
        if self.evidence is None:
            return ""
        if self.persists:
            return f"persists, no regulator found; {self.evidence}"
        if self.expression in (TRUE, FALSE):
            return f"no regulator found; {self.evidence}"
        return str(self.evidence)

    def __repr__(self) -> str:
        text = f"{quote(self.target)} = {to_text(self.expression)}"
        return f"{text}  # {self.remark}" if self.remark else text
