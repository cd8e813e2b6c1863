"""The server's periodic tasks: resend lost jobs, delete old results, and count verdicts.

Several servers may run them at once on one database.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import sqlalchemy as sql

from judgebox.errors import Unavailable
from judgebox.service.job import Outcome, judge_error
from judgebox.service.storage.database import archives, problems, submissions
from judgebox.service.storage.submissions import UNFINISHED, SubmissionStore, row
from judgebox.service.telemetry import count_judgement, log_failure
from judgebox.service.workers.lease import LEASE_SECONDS, outcome_after_expiry
from judgebox.service.workers.queue import JobQueue

_TRANSIT_SECONDS = 2
_BATCH_SIZE = 500
_KEEP_RUN_CODE = 60
_KEEP_UNNAMED_ARCHIVE = 24 * 3600


class Maintenance:
    """The tasks, for `run_periodically`. Each may raise `Unavailable`."""

    def __init__(
        self, store: SubmissionStore, queue: JobQueue, keep: float, worker_wait: float
    ) -> None:
        self._store, self._queue, self._keep, self._worker_wait = store, queue, keep, worker_wait
        self._database, self._now = store.database, store.database.now
        self._missing_since: dict[str, float] = {}
        self._counted_until = time.time()

    def recover(self) -> None:
        """Queue the submissions whose lease has expired again, or end them as JE."""
        is_expired = (row.state == "running") & (row.seen_at < self._now - LEASE_SECONDS)
        query = sql.select(row.token, row.language, row.tries).where(is_expired)
        expired = self._database.rows(query)
        # After a second expiry they are retried one at a time: only one may be killing workers.
        suspects = [each for each in expired if each.tries > 1]
        for token, language, tries in [x for x in expired if x.tries <= 1] + suspects[:1]:
            log_failure("a worker fell silent", id=token, tries=tries)
            if outcome := outcome_after_expiry(language, tries):
                self._give_up(token, outcome)
            else:
                self._store.requeue(token, is_expired)

    def resend(self) -> None:
        """Resend the tokens that the queue has lost, and end as JE what no worker can judge."""
        missing_since, self._missing_since = self._missing_since, {}  # An outage restarts the wait.
        self._queue.refresh()
        languages = sql.select(row.language).filter_by(state="queued").distinct()
        for language in self._database.column(languages):
            if language not in self._queue.online:
                since = missing_since.get(language, time.monotonic())
                self._missing_since[language] = since
                if time.monotonic() >= since + self._worker_wait:
                    cure = "start one that does, with the server's --database"
                    outcome = judge_error(language, f"no worker has {language}; {cure}")
                    for token in self._lost_tokens(language, 0):
                        self._give_up(token, outcome)
            elif lost := self._lost_tokens(language, self._queue.length(language)):
                change = sql.update(submissions).where(row.token.in_(lost), row.state == "queued")
                self._database.execute(change.values(seen_at=self._now))
                for token in lost:
                    self._queue.send(token, language)

    def _lost_tokens(self, language: str, in_queue: int) -> list[str]:
        """The queue is first in, first out, so it holds only the `in_queue` tokens sent last."""
        queued = sql.select(row.token, row.seen_at).filter_by(state="queued", language=language)
        rest = queued.order_by(row.seen_at.desc()).offset(in_queue).subquery()
        query = sql.select(rest.c.token).where(rest.c.seen_at < self._now - _TRANSIT_SECONDS)
        return self._database.column(query.order_by(rest.c.seen_at).limit(_BATCH_SIZE))

    def _give_up(self, token: str, outcome: Outcome) -> None:
        if self._store.finish(token, outcome):
            log_failure("gave up", id=token, reason=outcome.judgement["message"])

    def expire(self) -> None:
        """Delete old results, and the archives that no problem or unfinished submission uses."""
        old = row.finished_at < self._now - self._keep
        since = self._now - _KEEP_RUN_CODE  # Its callers get no token, so cannot fetch a result.
        # The lower bound lets the index be used. A row that it misses is deleted once it is old.
        unreachable = (row.dialect == "run_code") & row.finished_at.between(since - 10, since)
        for condition in (old & row.callback_at.is_(None), unreachable):
            tokens = sql.select(row.token).where(condition).limit(10 * _BATCH_SIZE)
            self._database.execute(sql.delete(submissions).where(row.token.in_(tokens)))
        unused = sql.delete(archives).where(
            archives.c.digest.not_in(sql.select(problems.c.digest)),
            archives.c.used_at < self._now - _KEEP_UNNAMED_ARCHIVE,
            ~sql.exists().where(UNFINISHED, row.archive == archives.c.digest),
        )
        self._database.execute(unused)

    def count_results(self) -> None:
        """Add the submissions that remote workers have finished to the metrics."""
        [until] = self._database.column(sql.select(self._now - 1))
        query = sql.select(row.language, row.verdict, row.finished_at - row.created_at)
        recent = (row.finished_at > self._counted_until) & (row.finished_at <= until)
        for result in self._database.rows(query.where(recent, row.state == "done")):
            count_judgement(*result)
        self._counted_until = until


@contextlib.contextmanager
def run_periodically(seconds: float, *tasks: Callable[[], None]) -> Iterator[None]:
    """Repeat tasks in a thread during the block. A run of failures is logged once, by name."""

    def loop() -> None:
        failing = set()
        while not stop.is_set():
            for task in tasks:
                try:
                    task()
                    failing.discard(task)
                except Exception as error:
                    if task not in failing:
                        bug = None if isinstance(error, Unavailable) else error
                        log_failure(f"cannot {task.__name__}", bug, reason=error)
                    failing.add(task)
            stop.wait(seconds)

    stop, thread = threading.Event(), threading.Thread(target=loop, name="maintenance")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
