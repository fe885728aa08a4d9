"""The .bnet format of BoolNet, in and out."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import combinations, count
from math import comb

from ._expression import Expression, join, literal, quote, rename, split, to_text
from ._grammar import parse_expression
from ._limits import MAX_VARIABLES
from ._rule import Rule

_HEADER = re.compile(r"targets?\s*,\s*(factors?|functions?)\s*(,\s*(probabilit(ies|y))?)?", re.IGNORECASE)
# Unlike a count in sumgt(a, b, 1), a probability has no closing bracket after it.
_PROBABILITY = re.compile(r"\d*\.?\d+(e-?\d+)?", re.IGNORECASE)
_NAME_COMMENT = re.compile(r'#\s*name: (\w+) = ("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*")')
_DELAY_COMMENT = re.compile(r"#\s*delay: (\d{1,9})")
_BOOLNET_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_BOOLNET_WORDS = re.compile(r"all|any|maj|sum(is|gt|lt)|true|false|targets|factors", re.IGNORECASE)
# BoolNet takes a network for a temporal one if these occur anywhere in a rule, even inside a name.
_TEMPORAL_WORDS = re.compile(r"(time)(is|lt|gt)", re.IGNORECASE)
# biodivine-aeon reads no counting function, so one is spelled out in & and | up to this many terms.
_MAX_SPELLED_TERMS = 500


def read_bnet(text: str) -> tuple[dict[str, Expression], int]:
    """Return each target's expression, and the least delay that the comments ask for."""
    rules: dict[str, Expression] = {}
    lines: dict[str, int] = {}
    names: dict[str, str] = {}
    delay = 1
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        if comment := _NAME_COMMENT.fullmatch(line.strip()):
            names[comment[1]] = json.loads(comment[2], strict=False)
        elif comment := _DELAY_COMMENT.fullmatch(line.strip()):
            delay = int(comment[1])
        line = line.partition("#")[0].strip()
        if not line or (not rules and _HEADER.fullmatch(line)):
            continue
        try:
            target, expression = _read_rule(line)
            if target in rules:
                raise ValueError(
                    f"duplicate target {target!r}, which has a rule on line {lines[target]}. "
                    "Probabilistic networks are not supported."
                )
            if len(rules) == MAX_VARIABLES:
                raise ValueError(f"there are more rules than the limit of {MAX_VARIABLES:,} variables.")
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        rules[target], lines[target] = expression, number
    if not rules:
        raise ValueError("line 1: no rule follows. A rule is a line such as 'a, b & !c'.")
    if names:
        renamed = {names.get(target, target): rename(rule, names) for target, rule in rules.items()}
        if len(renamed) < len(rules):
            raise ValueError("the '# name:' comments give two targets the same name. Correct or delete them.")
        return renamed, delay
    return rules, delay


def _read_rule(line: str) -> tuple[str, Expression]:
    target, comma, body = line.partition(",")
    if "<-" in target:
        raise ValueError("the '<-' separator is not supported. Put a comma between the target and its rule.")
    if not comma:
        raise ValueError(f"{line[:40]!r} has no comma between the target and its rule.")
    body = body.rstrip(", \t")
    expression, comma, last = body.rpartition(",")
    if comma and _PROBABILITY.fullmatch(last.strip()):
        if float(last) != 1:
            raise ValueError(
                f"the rule has probability {last.strip()}. Probabilistic networks are not supported."
            )
        body = expression
    name = target.strip().strip('"')
    if quote(name) != name:
        raise ValueError(f"the target {name[:40]!r} is not a name.")
    return name, parse_expression(body)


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
            lines.append(f"# {names[name]}: {remark.encode('unicode_escape').decode()}")
        expression = _spell_out_counts(rule.expression) if rule else literal(name)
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
    return safe if _BOOLNET_NAME.fullmatch(safe) and not _BOOLNET_WORDS.fullmatch(safe) else f"v_{safe}"


def _spell_out_counts(expression: Expression) -> Expression:
    head, operands = split(expression)
    if head[0] == "atleast":
        plain = [_spell_out_counts(operand) for operand in operands]
        # Spelling out a count of counts would multiply their sizes.
        if plain == list(operands) and comb(len(plain), head[1]) <= _MAX_SPELLED_TERMS:
            return join("or", (join("and", term) for term in combinations(plain, head[1])))
        return (*head, *plain)
    return (*head, *map(_spell_out_counts, operands))
