"""Words and layout that the commands share."""

import textwrap
from collections.abc import Iterable

HELD = ("knock-out", "over-expression")
_WIDTH = 100


def count(number: int, noun: str) -> str:
    """Return a number with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def wrapped(lines: Iterable[str]) -> str:
    """Wrap each line between words, with a hanging indent."""
    return "\n".join(
        textwrap.fill(
            line,
            _WIDTH,
            subsequent_indent=" " * (2 + 3 * line.startswith(" ")),
            break_on_hyphens=False,
            break_long_words=False,
        )
        for line in lines
    )
