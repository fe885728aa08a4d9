"""Sizes past which input is refused. Each is far above the largest published Boolean model."""

MAX_VARIABLES = 10_000
MAX_DELAY = 1_000
# Levels of alternating operators. Rules are walked by recursion, so this keeps clear of Python's stack.
MAX_NESTING = 100
# Arguments of maj, sumgt, sumlt and sumis, whose circuits grow with the square of this.
MAX_COUNTED = 200
# Cells of one table, empty ones included. Each is held as text until its role is known.
MAX_CELLS = 50_000_000
# One search for attractors. No size of network tells in advance how long it takes.
MAX_SEARCH_SECONDS, MAX_ATTRACTORS = 30, 10_000


def check_size(n_variables: int, delay: int) -> None:
    """Refuse a system with no variable, too many, or a delay that is not a count in range."""
    if not 1 <= n_variables <= MAX_VARIABLES:
        raise ValueError(f"There are {n_variables:,} variables, and the limits are 1 and {MAX_VARIABLES:,}.")
    if not hasattr(delay, "__index__") or not 1 <= delay <= MAX_DELAY:
        raise ValueError(f"The delay must be a whole number from 1 to {MAX_DELAY:,}, not {delay!r}.")
