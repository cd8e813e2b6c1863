"""Where every dialect hands in its orders, and waits for them."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import replace

from judgebox.errors import Cancelled, InputError, Unavailable
from judgebox.languages import catalog
from judgebox.languages.layout import MAX_SOURCE_SIZE
from judgebox.problems.comparison import check_tolerance
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.filesystem.staging import space_for
from judgebox.service.order import Order
from judgebox.service.queue import Queue, Threads
from judgebox.service.settings import Settings
from judgebox.service.store import KeyTaken, Record
from judgebox.service.telemetry import trouble
from judgebox.service.vault import Vault
from judgebox.service.watch import Watch
from judgebox.units import format_size

HangUp = Callable[[], Awaitable[object]]
"""Ends when the caller has gone away."""

_SIGN_OF_LIFE = 15
_GONE = "the caller has gone"
_STOPPING = "the server is stopping; try again"


class Busy(Unavailable):
    """There is no room for a submission just now."""


class Desk:
    """For the event loop's thread. Its coroutines may raise `Unavailable`."""

    def __init__(self, settings: Settings, vault: Vault, queue: Queue) -> None:
        self.settings, self.queue = settings, queue
        self.store, self.problems = vault.store, vault.problems
        self._threads = queue if isinstance(queue, Threads) else None
        self._watch = Watch(self.store, 0.25 if self._threads else 0.02)
        if self._threads:
            self._threads.changed = self._watch.poke
        self.unstored: set[Cancellation] = set()
        self._stored, self._counted_at, self._adding = 0, -math.inf, 0
        self._closed = False

    def language(self, name: str) -> str:
        """Return a language's own name. Raises `InputError` unless it can be judged."""
        own = catalog.named(name[:100]).name
        if self.queue.lacks(own):
            known = ", ".join(self.queue.languages) or "none yet"
            raise InputError(f"no worker has {own}; install it on one, or choose from: {known}")
        return own

    async def submit(self, records: Sequence[Record]) -> None:
        """Store submissions and queue them. Raises `KeyTaken`."""
        await self._require_room(len(records))
        self._adding += len(records)
        try:
            await asyncio.to_thread(self._add, records)
            self._stored += len(records)
        finally:
            self._adding -= len(records)

    async def submit_once(self, record: Record) -> Record:
        """Return the submission that has this one's key: an earlier one, else itself."""
        while not (earlier := await asyncio.to_thread(self.store.with_key, record.key or "")):
            with contextlib.suppress(KeyTaken):
                await self.submit([record])
                return record
        return earlier

    def _add(self, records: Sequence[Record]) -> None:
        self.store.add(records)
        try:
            for record in records:
                self.queue.send(record.token, record.language)
        except Unavailable as error:
            trouble("it will be sent later", reason=error)

    async def decide(self, record: Record, hang_up: HangUp, *, keep: bool) -> Record:
        """Return a new submission once it is final."""
        assert record.order
        if self._threads and not record.order.callback:
            return await self._decide_here(self._threads, record, hang_up, keep)
        await self.submit([record])
        try:
            return await self.final(record, hang_up)
        except Busy:
            if not record.order.callback:  # Nobody could ever learn its result.
                await self.cancel(record.token)
            raise

    async def _decide_here(
        self, threads: Threads, record: Record, hang_up: HangUp, keep: bool
    ) -> Record:
        await self._require_room(1)
        self.unstored.add(cancel := Cancellation())
        gone = asyncio.ensure_future(hang_up())
        gone.add_done_callback(lambda _: cancel.cancel())
        try:
            return await asyncio.wrap_future(threads.decide(record, cancel, keep=keep))
        except Cancelled:
            raise Busy(_STOPPING if self._closed else _GONE) from None
        finally:
            gone.cancel()
            self.unstored.remove(cancel)

    async def get(self, token: str) -> Record | None:
        """Return a submission as it stands."""
        return (await asyncio.to_thread(self.store.get, [token])).get(token)

    async def follow(self, record: Record) -> AsyncIterator[Record]:
        """Yield a submission now and then, and at each change, until it is final."""
        yield record
        while not record.is_final:
            if self._closed:
                raise Busy(_STOPPING)
            await self._watch.change(record, _SIGN_OF_LIFE)
            with contextlib.suppress(Unavailable):
                latest = await self.get(record.token) or replace(record, state="cancelled")
                latest.order, record = record.order, latest
            yield record

    async def final(self, record: Record, hang_up: HangUp) -> Record:
        """Return a stored submission once it is final."""

        async def last() -> Record:
            return await anext(each async for each in self.follow(record) if each.is_final)

        waiting, gone = asyncio.create_task(last()), asyncio.ensure_future(hang_up())
        try:
            await asyncio.wait([waiting, gone], return_when=asyncio.FIRST_COMPLETED)
            if not waiting.done():
                raise Busy(_GONE)
            return waiting.result()
        finally:
            waiting.cancel()
            gone.cancel()

    async def cancel(self, token: str) -> None:
        """Stop a submission, unless it has its result."""
        await asyncio.to_thread(self.store.finish, token, None)
        self._watch.poke()

    def close(self) -> None:
        """Turn away all who still wait."""
        self._closed = True
        self._watch.wake_all()
        for cancel in self.unstored:
            cancel.cancel()

    async def _require_room(self, count: int) -> None:
        def is_full() -> bool:
            return (
                self._stored + self._adding + len(self.unstored) + count > self.settings.max_queue
            )

        if is_full() or time.monotonic() > self._counted_at + 1:
            self._counted_at = time.monotonic()
            self._stored = sum((await asyncio.to_thread(self.store.backlog)).values())
        if self._closed:
            raise Busy(_STOPPING)
        if is_full():
            most = self.settings.max_queue
            raise Busy(f"the queue is full: it holds {most}; try again, or have --max-queue raised")


def check(order: Order) -> None:
    """Raise `InputError` now for what would stop an order from being judged."""
    check_tolerance(order.tolerance)
    if len(order.source) > MAX_SOURCE_SIZE:
        raise InputError(f"the source is above the maximum of {format_size(MAX_SOURCE_SIZE)}")
    space_for(files := order.include | order.data)
    if name := next((name for name in files if not name.isprintable()), None):
        raise InputError(f"the name {name[:80]!r} is not printable; change it")
