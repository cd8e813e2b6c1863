"""Accepts submissions from every dialect, queues them, and waits for their results."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from sqlalchemy.exc import IntegrityError
from starlette.types import Receive

from judgebox.errors import Cancelled, InputError, Unavailable
from judgebox.languages import catalog
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.job import Job
from judgebox.service.notifier import ChangeNotifier
from judgebox.service.settings import Settings
from judgebox.service.storage.problem_cache import ProblemCache
from judgebox.service.storage.storage import Storage
from judgebox.service.storage.submissions import StoredSubmission
from judgebox.service.telemetry import log_failure
from judgebox.service.workers.queue import JobQueue, LocalQueue

_KEEP_ALIVE_SECONDS = 15
_DISCONNECTED = "the client has disconnected"
_STOPPING = "the server is stopping; try again"


class Dispatcher:
    """What the routes call. Use it on the event loop; its coroutines may raise `Unavailable`."""

    def __init__(self, settings: Settings, storage: Storage, queue: JobQueue) -> None:
        self.settings, self.queue = settings, queue
        self.store, self.problems = storage.submissions, storage.problems
        self.problem_cache = ProblemCache(storage.cache_folder, storage.problems.archive)
        self._notifier = ChangeNotifier(self.store, 0.02 if settings.broker else 0.25)
        self.store.on_change = self._notifier.notify
        self.unstored: set[Cancellation] = set()
        self._stored, self._counted_at, self._adding = 0, -math.inf, 0
        self._closed = False

    def language(self, name: str) -> str:
        """Return a language's canonical name. Raises `InputError` if no worker has it."""
        language = catalog.named(name[:100]).name
        if self.queue.lacks(language):
            known = ", ".join(self.queue.languages) or "none yet"
            raise InputError(f"no worker has {language}; install it on one, or choose: {known}")
        return language

    async def submit(self, submissions: Sequence[StoredSubmission]) -> None:
        """Store submissions and queue them. Raises `IntegrityError` for a key that is in use."""
        await self._require_capacity(len(submissions))
        self._adding += len(submissions)
        try:
            await asyncio.to_thread(self._store_and_send, submissions)
            self._stored += len(submissions)
        finally:
            self._adding -= len(submissions)

    async def submit_once(self, new: StoredSubmission) -> StoredSubmission:
        """Return the earlier submission with the same idempotency key, or else submit this one."""
        while not (earlier := await asyncio.to_thread(self.store.find_by_key, new.key or "")):
            with contextlib.suppress(IntegrityError):
                await self.submit([new])
                return new
        return earlier

    def _store_and_send(self, submissions: Sequence[StoredSubmission]) -> None:
        self.store.add(submissions)
        try:
            for submission in submissions:
                self.queue.send(submission.token, submission.language)
        except Unavailable as error:
            log_failure("it will be sent later", reason=error)

    async def submit_and_wait(self, job: Job, receive: Receive, *, keep: bool) -> StoredSubmission:
        """Judge a job and return its final submission. Without `keep`, it need not be stored."""
        new = StoredSubmission.new(job)
        if isinstance(self.queue, LocalQueue) and not job.callback:
            await self._require_capacity(1)
            self.unstored.add(cancel := Cancellation())
            disconnect = asyncio.create_task(_until_disconnected(receive))
            disconnect.add_done_callback(lambda _: cancel.cancel())
            try:
                await asyncio.wrap_future(self.queue.judge(new, cancel, keep))
                return new
            except Cancelled:
                raise Unavailable(_STOPPING if self._closed else _DISCONNECTED) from None
            finally:
                disconnect.cancel()
                self.unstored.remove(cancel)
        await self.submit([new])
        try:
            return await self.wait(new, receive)
        except Unavailable:
            if not job.callback:  # Nobody could ever learn its result.
                await self.cancel(new.token)
            raise

    async def get(self, token: str) -> StoredSubmission | None:
        """Return a submission's current state."""
        return (await asyncio.to_thread(self.store.get, [token])).get(token)

    async def follow(self, current: StoredSubmission) -> AsyncIterator[StoredSubmission]:
        """Yield a submission at each change, and as a keep-alive, until it is final."""
        yield current
        while not current.is_final:
            if self._closed:
                raise Unavailable(_STOPPING)
            await self._notifier.wait_for_change(current, _KEEP_ALIVE_SECONDS)
            with contextlib.suppress(Unavailable):
                latest = await self.get(current.token) or replace(current, state="cancelled")
                latest.job, current = current.job, latest
            yield current

    async def wait(self, submission: StoredSubmission, receive: Receive) -> StoredSubmission:
        """Return a stored submission once it is final."""
        final = asyncio.ensure_future(anext(x async for x in self.follow(submission) if x.is_final))
        disconnect = asyncio.create_task(_until_disconnected(receive))
        try:
            await asyncio.wait([final, disconnect], return_when=asyncio.FIRST_COMPLETED)
            if not final.done():
                raise Unavailable(_DISCONNECTED)
            return final.result()
        finally:
            final.cancel()
            disconnect.cancel()

    async def cancel(self, token: str) -> None:
        """Cancel a submission, unless it is final."""
        await asyncio.to_thread(self.store.finish, token, None)

    def close(self) -> None:
        """Fail the requests that are still waiting, and refuse new submissions."""
        self._closed = True
        self._notifier.wake_all()
        for cancel in self.unstored:
            cancel.cancel()

    async def _require_capacity(self, count: int) -> None:
        size = self.settings.max_queue

        def is_full() -> bool:
            return self._stored + self._adding + len(self.unstored) + count > size

        if is_full() or time.monotonic() > self._counted_at + 1:
            self._counted_at = time.monotonic()
            self._stored = sum((await asyncio.to_thread(self.store.backlog)).values())
        if self._closed:
            raise Unavailable(_STOPPING)
        if is_full():
            raise Unavailable(f"the queue of {size} is full; try again, or have --max-queue raised")


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
