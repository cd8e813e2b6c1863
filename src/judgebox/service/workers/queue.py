"""The queue that takes submissions to workers, and its default: threads in the server."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from judgebox.judging.parallel import check_jobs
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.languages.overrides import Overrides
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.settings import Settings
from judgebox.service.storage.storage import Storage
from judgebox.service.storage.submissions import StoredSubmission
from judgebox.service.telemetry import count_judgement
from judgebox.service.workers.judge import Judge, installed_languages


class JobQueue(Protocol):
    """Tells workers which submissions to claim. It may lose or repeat a token."""

    languages: dict[str, str]
    """The version of each language that a worker has, or had until recently."""
    online: set[str]
    """The languages that have a live worker."""
    slots: int
    """How many submissions can be judged at once."""

    def refresh(self) -> None:
        """Update the attributes above, if they can change. Raises `Unavailable`."""
        return

    def lacks(self, language: str) -> bool:
        """Tell whether a new submission in a language is to be refused."""
        return language not in self.languages

    def send(self, token: str, language: str) -> None:
        """Ask a worker to judge a submission. Raises `Unavailable`."""

    def length(self, language: str) -> int:
        """Return how many tokens are waiting. Raises `Unavailable`."""

    def close(self, deadline: float) -> None:
        """Finish the jobs of this process, cancelling them at `deadline` (`time.monotonic`)."""


class LocalQueue(JobQueue):
    """A thread pool in the server, shared by stored submissions and those whose caller waits."""

    def __init__(
        self, runner: Runner, toolchains: Overrides, settings: Settings, storage: Storage
    ) -> None:
        self.slots = check_jobs(settings.jobs) * (1 if settings.jobs else 2)
        self.languages = installed_languages(runner, toolchains)
        self.online = set(self.languages)
        ProgramBuilder(runner, toolchains, storage.hidden).require_preload(settings.preload)
        self._store, self._judge = storage.submissions, Judge(runner, toolchains, storage)
        self._pool = ThreadPoolExecutor(self.slots, thread_name_prefix="judge")
        self._lock, self._waiting = threading.Lock(), Counter[str]()
        self._stop = Cancellation()

    def send(self, token: str, language: str) -> None:
        with self._lock:
            self._waiting[language] += 1
        self._pool.submit(self._judge_stored, token, language, time.time())

    def length(self, language: str) -> int:
        return self._waiting[language]

    def judge(self, new: StoredSubmission, cancel: Cancellation, keep: bool) -> Future[None]:
        """Judge a submission in place, with no lease. With `keep`, store it afterwards."""
        return self._pool.submit(self._judge_unstored, new, cancel, keep)

    def close(self, deadline: float) -> None:
        timer = threading.Timer(deadline - time.monotonic(), self._stop.cancel)
        timer.start()
        self._pool.shutdown()
        timer.cancel()

    def _judge_stored(self, token: str, language: str, sent_at: float) -> None:
        with self._lock:
            self._waiting[language] -= 1
        if not self._stop.cancelled:
            with self._cancelled_on_stop(cancel := Cancellation()):
                if outcome := self._judge.judge_stored(token, cancel):
                    count_judgement(language, outcome.verdict, time.time() - sent_at)

    def _judge_unstored(self, new: StoredSubmission, cancel: Cancellation, keep: bool) -> None:
        assert new.job
        with self._cancelled_on_stop(cancel):
            new.outcome = self._judge.judge(new.token, new.job, [], cancel)
        new.state, new.finished_at = "done", time.time()
        if keep:
            self._store.add([new])
        count_judgement(new.language, new.outcome.verdict, new.finished_at - new.created_at)

    @contextlib.contextmanager
    def _cancelled_on_stop(self, cancel: Cancellation) -> Iterator[None]:
        self._stop.attach(cancel.cancel)
        try:
            yield
        finally:
            self._stop.detach(cancel.cancel)
