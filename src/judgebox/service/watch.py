"""Waking those who wait for a submission when it changes, whichever process changed it."""

import asyncio
import contextlib

from judgebox.errors import Unavailable
from judgebox.service.store import Record, Store


class Watch:
    """One query every `interval` seconds serves all who wait. For the event loop's thread."""

    def __init__(self, store: Store, interval: float) -> None:
        self._store, self._interval = store, interval
        self._waiters: dict[asyncio.Future[None], tuple[str, int]] = {}
        self._news = asyncio.Event()
        self._poller: asyncio.Task[None] | None = None

    async def change(self, record: Record, seconds: float) -> None:
        """Return when the store has a later version or none, or after some seconds."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = record.token, record.version
        self._poller = self._poller or asyncio.create_task(self._poll())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            del self._waiters[waiter]

    def poke(self) -> None:
        """Look at once. Any thread may call this."""
        if poller := self._poller:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                poller.get_loop().call_soon_threadsafe(self._news.set)

    def wake_all(self) -> None:
        """End every wait."""
        for waiter in self._waiters:
            waiter.cancel()

    async def _poll(self) -> None:
        try:
            while waiters := dict(self._waiters):
                self._news.clear()
                with contextlib.suppress(Unavailable):
                    tokens = list({token for token, _ in waiters.values()})
                    versions = await asyncio.to_thread(self._store.versions, tokens)
                    for waiter, (token, version) in waiters.items():
                        if versions.get(token) != version:
                            waiter.cancel()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), self._interval)
        finally:
            self._poller = None
