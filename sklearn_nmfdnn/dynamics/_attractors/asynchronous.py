"""Asynchronous attractors, from biodivine-aeon in a process of its own.

Only a process can be stopped at a time limit: after one interrupted call, aeon refuses all later ones.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..._common.optional import require
from .._bnet import spell_out_counts
from .._expression import Expression, literals, to_text

_SCRIPT = Path(__file__).with_name("aeon_script.py")


def search(
    expressions: Mapping[str, Expression], cases: Sequence[Mapping[str, int]], limit: int, seconds: float
) -> Iterator[np.ndarray]:
    """Yield each case's attractors, or raise ``OverflowError`` or ``TimeoutError`` at a limit."""
    require("biodivine_aeon", "attractors")
    names = {name: f"v{place}" for place, name in enumerate(expressions)}
    request = {
        "functions": {
            names[name]: _text(name, expression, names) for name, expression in expressions.items()
        },
        "cases": [{names[name]: str(value) for name, value in case.items()} for case in cases],
        "limit": limit,
        "seconds": seconds,
        "path": list(map(str, sys.path)),
    }
    command = [sys.executable, "-P", str(_SCRIPT)]
    child = subprocess.run(
        command, input=json.dumps(request), capture_output=True, text=True, errors="replace"
    )
    yield from (np.array(json.loads(line), float) for line in child.stdout.splitlines())
    if "Timeout" in child.stderr:
        raise TimeoutError
    if "Too many" in child.stderr:
        raise OverflowError
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] or f"status {child.returncode}"
        raise ChildProcessError(f"biodivine-aeon failed in the search for attractors: {cause}")


def _text(target: str, expression: Expression, names: Mapping[str, str]) -> str:
    if (delay := max((delay for _, delay, _ in literals(expression)), default=1)) > 1:
        raise ValueError(
            f"The rule of {target!r} looks {delay} steps back, which has no meaning when variables update in "
            "any order. Pass update='synchronous' (--update synchronous)."
        )
    if "sumgt" in (text := to_text(spell_out_counts(expression), names.__getitem__)):
        raise ValueError(
            f"The rule of {target!r} counts too many regulators for an asynchronous search. Write it with & "
            "and |, or pass update='synchronous' (--update synchronous)."
        )
    return text
