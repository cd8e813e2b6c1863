"""Interrupts queries: work, such as a solver call, that runs in the tool's own process."""

import contextlib
import logging
import select
import socket
import threading
from collections.abc import Callable, Iterator

from judgebox.budget.tool.client import WatchdogClient

_log = logging.getLogger("judgebox.budget")
_REPEAT_INTERVAL = 0.02
"""A solver forgets an interrupt that comes before it has begun, so each is repeated."""


class Query:
    """One `interruptible` block."""

    def __init__(self, interrupt: Callable[[], object]) -> None:
        self.interrupted = False
        """Whether the budget has asked it to stop."""
        self._interrupt = interrupt


class Queries:
    """The running queries of one process, and the thread that receives their interrupts."""

    def __init__(self, client: WatchdogClient) -> None:
        self._client = client
        self._running: list[Query] = []
        self._lock = threading.RLock()
        self._channel = client.request("listen")
        self._wake, self._woken = socket.socketpair()
        self._thread = threading.Thread(target=self._listen, name="judgebox-budget", daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def watch(self, interrupt: Callable[[], object]) -> Iterator[Query]:
        """Call `interrupt` as need be within the block, and never after it."""
        query = Query(interrupt)
        try:
            with self._lock:
                self._running.append(query)
            if self._client.exhausted:
                self._stop(query, self._client.call("state").get("limit") or "signal")
                self._wake.send(b"!")
            yield query
        except MemoryError:
            self._note(query, "memory")
        except Exception:
            if not query.interrupted:  # Else this is how the query obeys.
                raise
        finally:
            with self._lock:
                self._running.remove(query)

    def close(self) -> None:
        """End the thread."""
        self._wake.close()

    def _listen(self) -> None:
        events = select.poll()
        for source in (self._channel, self._woken):
            events.register(source, select.POLLIN)
        with self._channel, self._woken:
            while True:
                pending = any(query.interrupted for query in self._running)
                ready = dict(events.poll(_REPEAT_INTERVAL * 1000 if pending else None))
                if self._woken.fileno() in ready and not self._woken.recv(4096):
                    return
                limit = ""
                if self._channel.fileno() in ready and not (
                    limit := self._channel.recv(64).decode()
                ):
                    return
                for query in list(self._running):
                    if limit or query.interrupted:
                        self._stop(query, limit)

    def _stop(self, query: Query, limit: str) -> None:
        with self._lock:
            if query in self._running:
                self._note(query, limit)
                try:
                    query._interrupt()
                except Exception:
                    _log.debug("a query's interrupt failed", exc_info=True)

    def _note(self, query: Query, limit: str) -> None:
        if not query.interrupted:
            query.interrupted = True
            self._client.notify("cut_short", what="query", limit=limit, detail="")
            _log.info("a query is stopped for the limit on %s", limit)
