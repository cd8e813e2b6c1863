"""Stopping runs from another thread."""

import threading
from collections.abc import Callable

from judgebox.errors import Cancelled


class Cancellation:
    """A token that kills the runs which were given it, so that they raise `Cancelled`."""

    def __init__(self) -> None:
        self.cancelled = False
        self._lock = threading.Lock()
        self._hooks: list[Callable[[], None]] = []

    def cancel(self) -> None:
        """Kill the runs in progress, and refuse later ones."""
        with self._lock:
            self.cancelled = True
            for hook in self._hooks:
                hook()

    def check(self) -> None:
        """Raise `Cancelled` if `cancel` has been called."""
        if self.cancelled:
            raise Cancelled("the run was cancelled")

    def attach(self, hook: Callable[[], None]) -> None:
        """Have `cancel` call `hook`."""
        with self._lock:
            self._hooks.append(hook)
            if self.cancelled:
                hook()

    def detach(self, hook: Callable[[], None]) -> None:
        """Make sure that `hook` is not called from now on."""
        with self._lock:
            self._hooks.remove(hook)
