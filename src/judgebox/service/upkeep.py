"""What a server does once a second, so that nothing is lost and nothing piles up.

Several servers may do it at once on one store.
"""

import time

import sqlalchemy as sql

from judgebox.service import telemetry
from judgebox.service.database import archives, problems, submissions
from judgebox.service.order import failure
from judgebox.service.pulse import LEASE, MAX_TRIES
from judgebox.service.queue import Queue
from judgebox.service.store import UNFINISHED, Store, row

_IN_TRANSIT = 2
_AT_ONCE = 500
_KEPT_WITHOUT_TOKEN = 60
_KEPT_UNNAMED = 24 * 3600


class Upkeep:
    """Every method may raise `Unavailable`. `keep` and `worker_wait` are the settings."""

    def __init__(self, store: Store, queue: Queue, keep: float, worker_wait: float) -> None:
        self._store, self._queue, self._keep, self._worker_wait = store, queue, keep, worker_wait
        self._missed_since: dict[str, float] = {}
        self._database, self._now = store.database, store.database.now
        self._counted_to = time.time()

    def recover(self) -> None:
        """Queue again what a silent worker held, unless it has outlived too many."""
        silent = (row.state == "running") & (row.seen_at < self._now - LEASE)
        with self._database.reading() as connection:
            found = connection.execute(
                sql.select(row.token, row.language, row.tries).where(silent)
            ).all()
        # Those that died together more than once go on apart, since only one may be to blame.
        suspects = [each for each in found if each.tries > 1]
        for token, language, tries in [x for x in found if x.tries <= 1] + suspects[:1]:
            telemetry.trouble("a worker fell silent", id=token, tries=tries)
            if tries >= MAX_TRIES:
                self._give_up(token, language, f"{tries} workers died while they judged it")
                continue
            change = sql.update(submissions).where(row.token == token, silent)
            with self._database.writing() as connection:
                connection.execute(
                    change.values(state="queued", seen_at=0, version=row.version + 1)
                )

    def resend(self) -> None:
        """Send again what the queue has lost, and end what no worker can take."""
        missed_since, self._missed_since = self._missed_since, {}  # An outage starts it anew.
        self._queue.refresh()
        with self._database.reading() as connection:
            languages = list(
                connection.scalars(sql.select(row.language).filter_by(state="queued").distinct())
            )
        for language in languages:
            if language not in self._queue.present:
                since = self._missed_since[language] = missed_since.get(language, time.monotonic())
                is_hopeless = time.monotonic() >= since + self._worker_wait
                for token in self._overdue(language, 0) if is_hopeless else ():
                    cure = "start one that does, with the server's --database"
                    self._give_up(token, language, f"no worker has {language}; {cure}")
            elif lost := self._overdue(language, self._queue.length(language)):
                change = sql.update(submissions).where(row.token.in_(lost), row.state == "queued")
                with self._database.writing() as connection:
                    connection.execute(change.values(seen_at=self._now))
                for token in lost:
                    self._queue.send(token, language)

    def _overdue(self, language: str, in_queue: int) -> list[str]:
        """A queue is first in, first out: what it holds are the tokens that were sent last."""
        queued = sql.select(row.token, row.seen_at).filter_by(state="queued", language=language)
        rest = queued.order_by(row.seen_at.desc()).offset(in_queue).subquery()
        query = sql.select(rest.c.token).where(rest.c.seen_at < self._now - _IN_TRANSIT)
        with self._database.reading() as connection:
            return list(connection.scalars(query.order_by(rest.c.seen_at).limit(_AT_ONCE)))

    def _give_up(self, token: str, language: str, reason: str) -> None:
        if self._store.finish(token, failure(language, reason)):
            telemetry.trouble("gave up", id=token, reason=reason)

    def expire(self) -> None:
        """Remove old results, and archives that nothing needs."""
        old = row.finished_at < self._now - self._keep
        since = self._now - _KEPT_WITHOUT_TOKEN
        # Bounded below too, so that the index serves. What this misses goes when it is old.
        unclaimed = (row.dialect == "run_code") & row.finished_at.between(since - 10, since)
        for condition in (old & row.callback_at.is_(None), unclaimed):
            some = sql.select(row.token).where(condition).limit(10 * _AT_ONCE)
            with self._database.writing() as connection:
                connection.execute(sql.delete(submissions).where(row.token.in_(some)))
        unneeded = (
            archives.c.digest.not_in(sql.select(problems.c.digest)),
            archives.c.used_at < self._now - _KEPT_UNNAMED,
            ~sql.exists().where(UNFINISHED, row.archive == archives.c.digest),
        )
        with self._database.writing() as connection:
            connection.execute(sql.delete(archives).where(*unneeded))

    def count_results(self) -> None:
        """Add to the metrics what workers elsewhere have finished."""
        with self._database.reading() as connection:
            until = connection.execute(sql.select(self._now - 1)).scalar_one()
            query = sql.select(row.language, row.verdict, row.finished_at - row.created_at)
            recent = (row.finished_at > self._counted_to) & (row.finished_at <= until)
            for result in connection.execute(query.where(recent, row.state == "done")):
                telemetry.count(*result)
        self._counted_to = until
