"""What a program settles into. ``asynchronous`` and ``synchronous`` each hand the search to a library."""

from .doubts import UndecidedWarning, describe_doubts
from .search import find_attractors

__all__ = ["UndecidedWarning", "describe_doubts", "find_attractors"]
