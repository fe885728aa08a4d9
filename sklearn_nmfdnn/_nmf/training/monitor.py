"""The line between a running fit and its caller: a progress bar one way, and "stop" the other."""

from threading import Lock
from typing import Any


class Monitor:
    """Shared by the threads of one fit. A copy sent to another process does nothing."""

    def __init__(self, epochs: int = 0, *, verbose: bool = False) -> None:
        self.bar = None
        if verbose:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=epochs, unit="epoch")
        self.lock = Lock()
        self.cancelled = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Monitor, ()

    def report(self, loss: Any) -> None:
        """Count one epoch of one group."""
        if self.bar is not None:
            with self.lock:
                self.bar.set_postfix(loss=f"{float(loss):.4g}", refresh=False)
                self.bar.update()

    def finish(self, epochs: int) -> None:
        """Show the epochs that ran, also in other processes."""
        if self.bar is not None:
            self.bar.total = self.bar.n = epochs

    def close(self) -> None:
        """Stop the threads that still train, as after Ctrl-C."""
        self.cancelled = True
        if self.bar is not None:
            self.bar.close()
