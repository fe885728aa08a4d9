"""The number of BLAS threads, changed for the length of a fit and then put back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock, _undo = Lock(), ExitStack()
# The count belongs to the process. While fits overlap, the first has set it and the last puts it back.
_found: list[int] = []


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _count() -> int:
    return _found[0] if _found else max((one.num_threads for one in _libraries().lib_controllers), default=1)


def available_threads() -> int:
    """Return the user's thread count."""
    with _lock:
        return _count()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Run the block with at most this many threads for each product."""
    with _lock:
        if not _found and count < _count():
            _found.append(_count())
            _undo.enter_context(_libraries().limit(limits=count))
        else:
            _found.append(_count())
    try:
        yield
    finally:
        with _lock:
            _found.pop()
            if not _found:
                _undo.close()
