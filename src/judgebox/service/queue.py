"""How submissions reach workers, and the default way: threads of this process."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from judgebox.errors import Unavailable
from judgebox.sandbox.cancel import Cancellation
from judgebox.service import telemetry
from judgebox.service.judge import Judge, Progress
from judgebox.service.store import Record, Store
from judgebox.service.worker import Worker


class Queue(Protocol):
    """It may lose or repeat a token: the store knows better."""

    @property
    def languages(self) -> Mapping[str, str]:
        """The version of each language that a worker has."""

    @property
    def present(self) -> Collection[str]:
        """Those of them whose worker is there just now."""

    @property
    def slots(self) -> int:
        """How many submissions can be judged at once."""

    def refresh(self) -> None:
        """Learn which workers there are. Raises `Unavailable`."""

    def lacks(self, language: str) -> bool:
        """Tell whether a new submission in a language is to be refused."""

    def send(self, token: str, language: str) -> None:
        """Have a worker look at a submission. Raises `Unavailable`."""

    def length(self, language: str) -> int:
        """Return how many tokens wait. Raises `Unavailable`."""

    def close(self, deadline: float) -> None:
        """Let the work of this process go on until a time of `time.monotonic`, and no longer."""


class Threads:
    """One line for stored submissions and for those whose caller waits."""

    def __init__(self, store: Store, judge: Judge, languages: Mapping[str, str], jobs: int) -> None:
        self.languages, self.present, self.slots = languages, set(languages), jobs
        self.changed: Callable[[], object] = tuple
        self._store, self._worker = store, Worker(store, judge, lambda: self.changed())
        self._pool = ThreadPoolExecutor(jobs, thread_name_prefix="judge")
        self._lock, self._waiting = threading.Lock(), Counter[str]()
        self._stop = Cancellation()

    def refresh(self) -> None:
        pass

    def lacks(self, language: str) -> bool:
        return language not in self.languages

    def send(self, token: str, language: str) -> None:
        with self._lock:
            self._waiting[language] += 1
        self._pool.submit(self._work, token, language, time.time())

    def length(self, language: str) -> int:
        return self._waiting[language]

    def decide(self, record: Record, cancel: Cancellation, *, keep: bool) -> Future[Record]:
        """Judge a submission whose token nobody has yet, and only then store it, if at all."""
        return self._pool.submit(self._decide, record, cancel, keep)

    def close(self, deadline: float) -> None:
        timer = threading.Timer(deadline - time.monotonic(), self._stop.cancel)
        timer.start()
        self._pool.shutdown()
        timer.cancel()

    def _work(self, token: str, language: str, sent_at: float) -> None:
        with self._lock:
            self._waiting[language] -= 1
        if not self._stop.cancelled:
            with contextlib.suppress(Unavailable), self._until_stopped(Cancellation()) as cancel:
                if outcome := self._worker.work(token, cancel):
                    telemetry.count(language, outcome.judgement["verdict"], time.time() - sent_at)

    def _decide(self, record: Record, cancel: Cancellation, keep: bool) -> Record:
        assert record.order
        with self._until_stopped(cancel):
            record.outcome = self._worker.outcome(record.token, record.order, Progress(), cancel)
        record.state, record.finished_at = "done", time.time()
        if keep:
            self._store.add([record])
        verdict = record.outcome.judgement["verdict"]
        telemetry.count(record.language, verdict, record.finished_at - record.created_at)
        return record

    @contextlib.contextmanager
    def _until_stopped(self, cancel: Cancellation) -> Iterator[Cancellation]:
        self._stop.attach(cancel.cancel)
        try:
            yield cancel
        finally:
            self._stop.detach(cancel.cancel)
