"""The text of one expression, in BoolNet's notation, to a tree."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from ._expression import (
    BARE_NAME,
    FALSE,
    QUOTED_NAME,
    TRUE,
    Expression,
    join,
    literal,
    negate,
    split,
    unquote,
)
from ._limits import MAX_COUNTED, MAX_DELAY, MAX_NESTING

if TYPE_CHECKING:
    from lark import Lark

_GRAMMAR = rf"""
?either: both | either _OR both
?both: factor | both _AND factor
?factor: NAME [DELAY] -> atom
       | NAME "(" either ("," either)* ")" -> call
       | "!" factor -> negation
       | "(" either ")"
_OR: /\|\|?/
_AND: /&&?/
NAME: /{BARE_NAME}|{QUOTED_NAME}/
DELAY: /\[[^\]]*\]/
%ignore /\s+/
"""
_CONSTANTS = {"0": FALSE, "1": TRUE, "false": FALSE, "true": TRUE}
# A quotation mark that is left open takes the rest, so that no text is scanned twice.
_QUOTED = re.compile(QUOTED_NAME + "?", re.DOTALL)
_TIME_RANGE = re.compile(r"\[[^\][]{0,40}(=|\.\.)[^\][]{0,40}\]")
_OFFSETS = re.compile(r"\[([+-]?\d{1,9})([+-]\d{1,9})*\]")


def parse_expression(text: str) -> Expression:
    """Parse an expression, or raise a ``ValueError`` that gives the cause."""
    from lark import UnexpectedCharacters, UnexpectedToken

    if not text.strip():
        raise ValueError("the rule is empty. Write 0 or 1 for a constant.")
    unquoted = _QUOTED.sub("", text)
    for opening, closing in ("()", "[]"):
        if (opened := unquoted.count(opening)) != (closed := unquoted.count(closing)):
            raise ValueError(f"unbalanced brackets: {opened} {opening!r} and {closed} {closing!r}.")
    if time_range := _TIME_RANGE.search(unquoted):
        raise ValueError(
            f"time ranges such as {time_range[0]!r} are not supported. List the delays, as in b[-2] & b[-1]."
        )
    try:
        tree: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise ValueError(f"unexpected {error.char!r}. The operators are !, & and |.") from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise ValueError("the rule ends in an operator.") from None
        raise ValueError(
            f"unexpected {str(error.token)!r} after {text[: error.pos_in_stream].strip()[-20:]!r}. "
            "Check the brackets, and join names by & or |."
        ) from None
    return _tidy(tree, MAX_NESTING)


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic", transformer=_Nodes())


class _Nodes:
    """One method a grammar rule, which the parser calls with that rule's children."""

    def either(self, operands: list[Expression]) -> Expression:
        return ("or", *operands)

    def both(self, operands: list[Expression]) -> Expression:
        return ("and", *operands)

    def negation(self, operands: list[Expression]) -> Expression:
        return negate(operands[0])

    def atom(self, tokens: list[Any]) -> Expression:
        name, delay = str(tokens[0]), tokens[1]
        if name.isdecimal() or name.lower() in _CONSTANTS:
            return ("number", name.lower())
        if name.startswith('"'):
            name = unquote(name)
        return literal(name, 1 if delay is None else _steps_back(name, str(delay)))

    def call(self, children: list[Any]) -> Expression:
        return ("call", str(children[0]), children[1:])


def _steps_back(name: str, bracket: str) -> int:
    offsets = "".join(bracket.split())
    steps = -sum(map(int, re.findall(r"[+-]?\d+", offsets))) if _OFFSETS.fullmatch(offsets) else 0
    if not 1 <= steps <= MAX_DELAY:
        raise ValueError(f"{name + bracket!r} needs a delay from [-1] to [-{MAX_DELAY}].")
    return steps


def _tidy(node: Expression, levels_left: int) -> Expression:
    """Resolve numbers and functions, and merge chains of one operator, however long, without recursion."""
    if node[0] == "var":
        return node
    if node[0] == "number":
        if node[1] not in _CONSTANTS:
            raise ValueError(f"{node[1]!r} is not a name, and the constants are 0 and 1.")
        return _CONSTANTS[node[1]]
    if levels_left == 0:
        raise ValueError(f"the rule nests its operators more than {MAX_NESTING} levels deep.")
    if node[0] == "not":
        return negate(_tidy(node[1], levels_left - 1))
    if node[0] == "call":
        return _function(node[1], node[2], levels_left - 1)
    operands, pending = [], [node]
    while pending:
        part = pending.pop()
        if part[0] == node[0]:
            pending.extend(reversed(split(part)[1]))
        else:
            operands.append(_tidy(part, levels_left - 1))
    return join(node[0], operands)


def _function(name: str, arguments: list[Expression], levels_left: int) -> Expression:
    function, count = name.lower(), 0
    if function in ("timeis", "timelt", "timegt"):
        raise ValueError(f"absolute time, as in {name}(...), is not supported.")
    if function in ("sumgt", "sumlt", "sumis"):
        *arguments, last = arguments
        if not arguments or last[0] != "number" or not re.fullmatch(r"\d{1,9}", last[1]):
            raise ValueError(f"{name}(...) takes one or more expressions and then a whole number.")
        count = int(last[1])
    # BoolNet counts a repeated argument once.
    operands = list(dict.fromkeys(_tidy(argument, levels_left) for argument in arguments))

    def at_least(k: int) -> Expression:
        if len(operands) > MAX_COUNTED:
            raise ValueError(
                f"{name}(...) counts {len(operands):,} arguments, and the limit is {MAX_COUNTED}."
            )
        return TRUE if k <= 0 else FALSE if k > len(operands) else ("atleast", k, *operands)

    match function:
        case "all":
            return join("and", operands)
        case "any":
            return join("or", operands)
        case "maj":
            return at_least(len(operands) // 2 + 1)
        case "sumgt":
            return at_least(count + 1)
        case "sumlt":
            return negate(at_least(count))
        case "sumis":
            return join("and", [at_least(count), negate(at_least(count + 1))])
    raise ValueError(f"{name!r} is no function. The functions are all, any, maj, sumgt, sumlt and sumis.")
