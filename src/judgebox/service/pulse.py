"""One thread that calls back every so often, for as long as some work goes on."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from judgebox.errors import Unavailable
from judgebox.service.telemetry import trouble

LEASE = 6
"""For how many seconds a worker may be silent before its job goes to another."""
MAX_TRIES = 4
"""A job that has outlived so many workers is JE."""

_TICK = 0.1


class Pulse:
    """Its thread starts on first use, so it may be made before a fork."""

    def __init__(self) -> None:
        self._beats: set[Callable[[], object]] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    @contextlib.contextmanager
    def beating(self, beat: Callable[[], object]) -> Iterator[None]:
        """Call `beat` ten times a second during the block. It may raise `Unavailable`."""
        with self._changed:
            self._beats.add(beat)
            self._changed.notify()
            if not self._thread:
                self._thread = threading.Thread(target=self._loop, name="pulse", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            self._beats.discard(beat)

    def _loop(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._beats)
            time.sleep(_TICK)
            for beat in list(self._beats):
                try:
                    beat()
                except Unavailable:
                    continue
                except Exception as error:
                    trouble("a heartbeat failed", error)
