"""Wakes the requests that wait for a submission to change, whichever process changes it."""

import asyncio
import contextlib

from judgebox.errors import Unavailable
from judgebox.service.storage.submissions import StoredSubmission, SubmissionStore


class ChangeNotifier:
    """Polls for all waiters in one query, every `interval` seconds. Use it on the event loop."""

    def __init__(self, store: SubmissionStore, interval: float) -> None:
        self._store, self._interval = store, interval
        self._waiters: dict[asyncio.Future[None], tuple[str, int]] = {}
        self._wake = asyncio.Event()
        self._poller: asyncio.Task[None] | None = None

    async def wait_for_change(self, submission: StoredSubmission, seconds: float) -> None:
        """Return when the submission has changed or been deleted, or after `seconds`."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = submission.token, submission.version
        self._poller = self._poller or asyncio.create_task(self._poll())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            del self._waiters[waiter]

    def notify(self) -> None:
        """Poll at once. Any thread may call this."""
        if poller := self._poller:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                poller.get_loop().call_soon_threadsafe(self._wake.set)

    def wake_all(self) -> None:
        """End every wait."""
        for waiter in self._waiters:
            waiter.cancel()

    async def _poll(self) -> None:
        try:
            while waiters := dict(self._waiters):
                self._wake.clear()
                with contextlib.suppress(Unavailable):
                    tokens = list({token for token, _ in waiters.values()})
                    versions = await asyncio.to_thread(self._store.versions, tokens)
                    for waiter, (token, version) in waiters.items():
                        if versions.get(token) != version:
                            waiter.cancel()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), self._interval)
        finally:
            self._poller = None
