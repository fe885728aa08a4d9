"""Boolean expressions as nested tuples, which pickle without a class.

=============================  ==================================
``("var", name, delay)``       a variable, ``delay`` steps back
``("not", operand)``
``("and", *operands)``         true when there is no operand
``("or", *operands)``          false when there is no operand
``("atleast", k, *operands)``  true when k or more operands are
=============================  ==================================
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

type Expression = tuple[Any, ...]

TRUE: Expression = ("and",)
FALSE: Expression = ("or",)
# A name that needs no quotes in a rule. Bare numbers and true or false are constants.
BARE_NAME = r"\w[\w.\-]*"
QUOTED_NAME = r'"(?:[^"\\]|\\.)*"'
_NEEDS_NO_QUOTES = re.compile(rf"(?!(\d+|true|false)\Z){BARE_NAME}", re.IGNORECASE)


def literal(name: str, delay: int = 1, positive: bool = True) -> Expression:
    """Return a variable or its negation."""
    atom = ("var", name, delay)
    return atom if positive else ("not", atom)


def negate(expression: Expression) -> Expression:
    """Return the negation, with no double ``not``."""
    if len(expression) == 1:
        return FALSE if expression == TRUE else TRUE
    return expression[1] if expression[0] == "not" else ("not", expression)


def join(operator: str, operands: Iterable[Expression]) -> Expression:
    """Join operands by ``"and"`` or ``"or"``, merging those that have the same operator."""
    merged = [part for each in operands for part in (each[1:] if each[0] == operator else [each])]
    return merged[0] if len(merged) == 1 else (operator, *merged)


def split(expression: Expression) -> tuple[Expression, tuple[Expression, ...]]:
    """Split a node into its head (the operator and its settings) and its operands."""
    size = {"var": 3, "atleast": 2}.get(expression[0], 1)
    return expression[:size], expression[size:]


def literals(expression: Expression, positive: bool = True) -> Iterator[tuple[str, int, bool]]:
    """Yield the name, delay and sign of each use of a variable, left to right."""
    if expression[0] == "var":
        yield expression[1], expression[2], positive
        return
    for operand in split(expression)[1]:
        yield from literals(operand, positive != (expression[0] == "not"))


def rename(expression: Expression, names: dict[str, str]) -> Expression:
    """Replace the variables that ``names`` lists."""
    if expression[0] == "var":
        return ("var", names.get(expression[1], expression[1]), expression[2])
    head, operands = split(expression)
    return (*head, *(rename(operand, names) for operand in operands))


def quote(name: str) -> str:
    """Put a name in quotes where it would not read as one name."""
    return name if _NEEDS_NO_QUOTES.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def listed(names: Sequence[Any], most: int = 12) -> str:
    """Join the first names, in quotes where they need them, and count the rest."""
    return some([quote(str(name)) for name in names], most)


def some(texts: Sequence[str], most: int, separator: str = ", ") -> str:
    """Join the first texts, and count the rest."""
    return separator.join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def unquote(text: str) -> str:
    """Undo :func:`quote` on a name in quotes."""
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        raise ValueError(f"the name {text[:40]} has a lone backslash. Write it twice.") from None


def to_text(expression: Expression, spell: Callable[[str], str] = quote) -> str:
    """Write an expression in BoolNet's notation, where a bare name is one step back."""

    def bracketed(operand: Expression) -> str:
        text = to_text(operand, spell)
        return f"({text})" if operand[0] in ("and", "or") and len(operand) > 1 else text

    match expression:
        case ("var", name, delay):
            return spell(name) if delay == 1 else f"{spell(name)}[-{delay}]"
        case ("not", operand):
            return f"!{bracketed(operand)}"
        case ("atleast", k, *operands):
            return f"sumgt({', '.join(to_text(operand, spell) for operand in operands)}, {k - 1})"
        case ("and", *operands):
            return " & ".join(map(bracketed, operands)) or "1"
        case _:
            return " | ".join(map(bracketed, expression[1:])) or "0"
