"""The .bnet format of BoolNet, in and out."""

import json
import re
import unicodedata
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations, count
from math import comb, nan
from typing import Any

from ._expression import QUOTED_NAME, Expression, join, literal, quote, rename, split, to_text, unquote
from ._grammar import parse_expression
from ._limits import MAX_VARIABLES
from ._rule import Evidence, Rule

_HEADER = re.compile(r"targets?,(factors?|functions?)(,(probabilit(ies|y))?)?,*", re.IGNORECASE)
# Inside quotes, neither starts a comment nor ends a field.
_BEFORE_COMMENT = re.compile(rf'(?:{QUOTED_NAME}|[^"#])*+(?:".*)?')
_TARGET = re.compile(rf"\s*({QUOTED_NAME}|[^,]*+)\s*(,?)")
# Unlike a count in sumgt(a, b, 1), a probability has no closing bracket after it.
_PROBABILITY = re.compile(r"(\d+(\.\d*)?|\.\d+)(e-?\d+)?", re.IGNORECASE)
# What tells a quoted rule, as R and spreadsheets save one, from a quoted name.
_IS_FORMULA = re.compile(r"[!&|]|\[-|^(all|any|maj|sum..)\(|^\(|^(0|1|true|false)$", re.IGNORECASE)
_NAME_COMMENT = re.compile(r'#\s*name: (\w+) = ("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*")')
_DELAY_COMMENT = re.compile(r"#\s*delay: (\d{1,9})")
_EVIDENCE_COMMENT = re.compile(r"# (\w+): (?:[\w ,]*; )?(un)?decided, fits (\d{1,9})/(\d{1,9})(.*)")
_BOOLNET_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Words that BoolNet or mpbn reads as syntax.
_RESERVED = re.compile(
    r"all|any|maj|sum(is|gt|lt)|true|false|targets?|factors|and|or|not|none", re.IGNORECASE
)
# BoolNet takes a network for a temporal one if these occur anywhere in a rule, even inside a name.
_TEMPORAL_WORDS = re.compile(r"(time)(is|lt|gt)", re.IGNORECASE)
# biodivine-aeon reads no counting function, so one is spelled out in & and | up to this many terms.
_MAX_SPELLED_TERMS = 500


def read_bnet(text: str) -> tuple[dict[str, Rule], int]:
    """Return each target's rule, and the least delay that the comments ask for."""
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))]
    comments = [line for line in lines if line.startswith("#")]
    names = {found[1]: unquote(found[2]) for found in map(_NAME_COMMENT.fullmatch, comments) if found}
    delays = [int(found[1]) for found in map(_DELAY_COMMENT.fullmatch, comments) if found]
    evidence = {found[1]: _evidence(found) for found in map(_EVIDENCE_COMMENT.fullmatch, comments) if found}
    bodies = _bodies(lines)
    rules = {}
    for target, (number, body) in bodies.items():
        with _on_line(number):
            expression = parse_expression(_without_csv_quotes(body, bodies))
        name = names.get(target, target)
        rules[name] = Rule(name, rename(expression, names) if names else expression, evidence.get(target))
    if len(rules) < len(bodies):
        raise ValueError("the '# name:' comments give two targets the same name. Correct or delete them.")
    return rules, max(delays, default=1)


def has_header(text: str) -> bool:
    """Tell whether a text has BoolNet's header, which no other kind of table has."""
    return any(map(_is_header, text.removeprefix("\ufeff").splitlines()))


def _is_header(line: str) -> bool:
    return _HEADER.fullmatch(re.sub(r'[\s"]', "", line.partition("#")[0])) is not None


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None


def _bodies(lines: list[str]) -> dict[str, tuple[int, str]]:
    """Return each target's line and the text of its rule."""
    bodies: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(lines, 1):
        code = _BEFORE_COMMENT.findall(line)[0].strip() if '"' in line else line.partition("#")[0].strip()
        if not code or (not bodies and _is_header(code)):
            continue
        with _on_line(number):
            target, body = _split_rule(code)
            if target in bodies:
                raise ValueError(
                    f"duplicate target {target!r}, which has a rule on line {bodies[target][0]}. "
                    "Probabilistic networks are not supported."
                )
            if len(bodies) == MAX_VARIABLES:
                raise ValueError(f"there are more rules than the limit of {MAX_VARIABLES:,} variables.")
        bodies[target] = number, body
    if not bodies:
        raise ValueError("line 1: no rule follows. A rule is a line such as 'a, b & !c'.")
    return bodies


def _split_rule(line: str) -> tuple[str, str]:
    start: Any = _TARGET.match(line)
    target, body = start[1].strip(), line[start.end() :].rstrip(", \t")
    is_quoted = re.fullmatch(QUOTED_NAME, target)
    if "<-" in target and not is_quoted:
        raise ValueError("the '<-' separator is not supported. Put a comma between the target and its rule.")
    if not start[2]:
        raise ValueError(f"{line[:40]!r} has no comma between the target and its rule.")
    expression, comma, last = body.rpartition(",")
    if comma and _PROBABILITY.fullmatch(last.strip()):
        if float(last) != 1:
            raise ValueError(
                f"the rule has probability {last.strip()}. Probabilistic networks are not supported."
            )
        body = expression
    if not is_quoted and quote(target) != target:
        raise ValueError(f"the target {target[:40]!r} is not a name. If it is one, put it in double quotes.")
    return unquote(target) if is_quoted else target, body.strip()


def _without_csv_quotes(body: str, targets: Container[str]) -> str:
    """Take the quotes off a rule that is in quotes as a whole, unless they hold a name."""
    if not re.fullmatch(QUOTED_NAME, body) or (inner := unquote(body)) in targets:
        return body
    return inner if _IS_FORMULA.search(inner.strip()) else body


def _evidence(comment: re.Match[str]) -> Evidence:
    """Read back what :func:`write_bnet` says of a rule. The file does not hold its confidence."""
    _, is_undecided, support, n_transitions, rest = comment.groups()
    tied = rest.partition("tied with: ")[2]
    with suppress(ValueError):  # 0.1.0 escaped in another way
        tied = unquote(f'"{tied}"')
    alternatives = tuple(tied.split("; ")) if tied else ()
    return Evidence(int(support), int(n_transitions), nan, not is_undecided, alternatives)


def write_bnet(variables: Sequence[str], rules: Mapping[str, Rule], delay: int) -> str:
    """Write a line for every variable, in order, under names that BoolNet takes."""
    names = _boolnet_names(variables)
    lines = [f"# name: {safe} = {json.dumps(name)}" for name, safe in names.items() if safe != name]
    if delay > 1:
        lines.append(f"# delay: {delay}")
    lines.append("targets, factors")
    for name in variables:
        rule = rules.get(name)
        if remark := rule.remark if rule else "an input, which keeps its value":
            # Alternatives hold users' names. Escaped, they stay one line of ASCII.
            lines.append(f"# {names[name]}: {json.dumps(remark)[1:-1]}")
        expression = spell_out_counts(rule.expression) if rule else literal(name)
        lines.append(f"{names[name]}, {to_text(expression, names.__getitem__)}")
    return "\n".join(lines) + "\n"


def _boolnet_names(variables: Sequence[str]) -> dict[str, str]:
    """Map names to distinct ones that BoolNet takes. A name that it takes already is kept."""
    names = {name: _nearest_boolnet_name(name) for name in variables}
    taken = {name for name, safe in names.items() if name == safe}
    suffixes = {stem: count(2) for stem in names.values()}
    for name, stem in names.items():
        if name != stem:
            while names[name] in taken:
                names[name] = f"{stem}_{next(suffixes[stem])}"
            taken.add(names[name])
    return names


def _nearest_boolnet_name(name: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    safe = _TEMPORAL_WORDS.sub(r"\1_\2", re.sub(r"[^A-Za-z0-9_]", "_", unaccented))
    return safe if _BOOLNET_NAME.fullmatch(safe) and not _RESERVED.fullmatch(safe) else f"v_{safe}"


def spell_out_counts(expression: Expression) -> Expression:
    """Write the counting functions in ``&`` and ``|``, where that takes few enough terms."""
    head, operands = split(expression)
    if head[0] == "atleast":
        plain = [spell_out_counts(operand) for operand in operands]
        # Spelling out a count of counts would multiply their sizes.
        if plain == list(operands) and comb(len(plain), head[1]) <= _MAX_SPELLED_TERMS:
            return join("or", (join("and", term) for term in combinations(plain, head[1])))
        return (*head, *plain)
    return (*head, *map(spell_out_counts, operands))
