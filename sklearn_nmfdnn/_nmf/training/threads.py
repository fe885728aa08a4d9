"""torch's thread count, changed for the length of a fit and then put back."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import torch

_lock = Lock()
# The count that each running fit will put back. Setting it also sets the default of new threads, so a
# fit that starts while another runs must not take what it finds for the user's choice.
_found: list[int] = []


def available_threads() -> int:
    """Return the user's thread count."""
    with _lock:
        return _found[0] if _found else torch.get_num_threads()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Run the block with this many threads in the calling thread."""
    with _lock:
        current = torch.get_num_threads()
        original = _found[0] if _found else current
        _found.append(original)
        if current != count:
            torch.set_num_threads(count)
    try:
        yield
    finally:
        with _lock:
            _found.pop()
            if count != original:
                torch.set_num_threads(original)
