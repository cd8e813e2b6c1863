"""The lease on a stored submission: its row's `state`, `tries` and `seen_at`.

`Maintenance.recover` takes back the leases that have expired.
"""

import math
from dataclasses import dataclass, field

import sqlalchemy as sql

from judgebox.service.job import Job, Json, Outcome
from judgebox.service.storage.database import bodies
from judgebox.service.storage.submissions import UNFINISHED, SubmissionStore, replace_progress, row
from judgebox.service.workers.lease import Lease


@dataclass
class DatabaseLease(Lease[Job, Outcome]):
    """A lease that also publishes the test results which the judge appends to `progress`."""

    store: SubmissionStore
    token: str
    progress: list[Json] = field(default_factory=list)
    tries: int = 0
    _published: int = 0
    backend, outage_wait = "database", math.inf

    def claim(self) -> Job | None:
        change = self.store.update(self.token, row.state == "queued", state="running")
        query = sql.select(bodies.c.json, row.tries).where(bodies.c.token == row.token)
        with self.store.transaction() as connection:
            if not connection.execute(change.values(tries=row.tries + 1)).rowcount:
                return None
            is_job = (row.token == self.token) & (bodies.c.part == "order")
            json, self.tries = connection.execute(query.where(is_job)).one()
        return Job.decode(json)

    def renew(self) -> bool:
        tests = self.progress[:]
        is_new, is_ours = len(tests) > self._published, UNFINISHED & (row.tries == self.tries)
        change = self.store.update(self.token, is_ours, state="running")
        with self.store.transaction() as connection:
            is_held = connection.execute(change.values(version=row.version + int(is_new))).rowcount
            if is_held and is_new:
                replace_progress(connection, self.token, "progress", tests)
        self._published = len(tests)
        return bool(is_held)

    def complete(self, result: Outcome) -> bool:
        return self.store.finish(self.token, result)

    def release(self) -> None:
        is_ours = (row.state == "running") & (row.tries == self.tries)
        self.store.requeue(self.token, is_ours, tries=self.tries - 1)

    def has_progress(self) -> bool:
        return len(self.progress) > self._published
