"""The stored submissions. They alone say what is to be judged; a queue only prompts the workers.

A submission is queued, running (under a lease), and then done or cancelled, which are final.
"""

import contextlib
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import sqlalchemy as sql

from judgebox.service.job import Dialect, Job, Json, Outcome
from judgebox.service.storage.database import Database, bodies, submissions

State = Literal["queued", "running", "done", "cancelled"]
Condition = sql.ColumnElement[bool]

row = submissions.c
UNFINISHED = row.state.in_([sql.literal_column(x) for x in ("'queued'", "'running'")])

_PARTS: dict[str, tuple[str, Any]] = {
    "order": ("job", Job.decode),
    "progress": ("progress", msgspec.json.decode),
    "outcome": ("outcome", msgspec.json.Decoder(Outcome).decode),
}
"""For each `part` in the table `bodies`, its attribute of `StoredSubmission` and its decoder."""
_ADD_BODIES = sql.insert(bodies)


@dataclass(slots=True, kw_only=True)
class StoredSubmission:
    """A snapshot of a submission. `job` is loaded only on request."""

    token: str = field(default_factory=lambda: str(uuid.uuid4()))
    dialect: Dialect
    language: str
    state: State = "queued"
    version: int = 0
    created_at: float = field(default_factory=time.time)
    finished_at: float | None = None
    key: str | None = None
    fingerprint: str | None = None
    """A hash of the request that came with the idempotency key."""
    job: Job | None = None
    progress: list[Json] = field(default_factory=list)
    outcome: Outcome | None = None

    @classmethod
    def new(cls, job: Job) -> "StoredSubmission":
        """Return a queued submission with a new token."""
        return cls(dialect=job.dialect, language=job.language, job=job)

    @property
    def is_final(self) -> bool:
        """Whether it can no longer change."""
        return self.state in ("done", "cancelled")


_COLUMNS = [row[name] for name in StoredSubmission.__slots__ if name in row]


class SubmissionStore:
    """Reads and writes submissions. Every method may raise `Unavailable`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.on_change: Callable[[], object] = lambda: None
        self._add_rows = sql.insert(submissions).values(seen_at=database.now)

    def add(self, new: Sequence[StoredSubmission]) -> None:
        """Store all of the submissions or none. Raises `IntegrityError` for a key in use."""
        parts = [
            _body(submission.token, part, value)
            for submission in new
            for part, (attribute, _) in _PARTS.items()
            if (value := getattr(submission, attribute))
        ]
        with self.database.transaction() as connection:
            connection.execute(self._add_rows, list(map(_row_of, new)))
            connection.execute(_ADD_BODIES, parts)

    def get(self, tokens: Collection[str], with_jobs: bool = False) -> dict[str, StoredSubmission]:
        """Return the submissions that exist, by token."""
        wanted = bodies.c.part != ("" if with_jobs else "order")
        joined = submissions.outerjoin(bodies, (bodies.c.token == row.token) & wanted)
        query = sql.select(bodies.c.part, bodies.c.json, *_COLUMNS).select_from(joined)
        found: dict[str, StoredSubmission] = {}
        for part, json, *values in self.database.rows(query.where(_among(row.token, tokens))):
            fields = {column.name: x for column, x in zip(_COLUMNS, values, strict=True)}
            submission = found.setdefault(fields["token"], StoredSubmission(**fields))
            if part:
                attribute, decode = _PARTS[part]
                setattr(submission, attribute, decode(json))
        return found

    def size(self, tokens: Sequence[str]) -> int:
        """Return the stored size of some submissions, counting each as often as it is named."""
        query = sql.select(bodies.c.token, sql.func.length(bodies.c.json))
        sizes = self.database.rows(query.where(_among(bodies.c.token, tokens)))
        return sum(tokens.count(token) * int(size) for token, size in sizes)

    def find_by_key(self, key: str) -> StoredSubmission | None:
        """Return the submission that has an idempotency key."""
        tokens = self.database.column(sql.select(row.token).where(row.key == key))
        return self.get(tokens).get(tokens[0]) if tokens else None

    def page(self, dialect: Dialect, start: int, size: int) -> tuple[list[str], int]:
        """Return one page of a dialect's tokens, newest first, and the total count."""
        query = sql.select(row.token).order_by(row.created_at.desc()).offset(start).limit(size)
        [count] = self.database.column(sql.select(sql.func.count()).where(row.dialect == dialect))
        return self.database.column(query.where(row.dialect == dialect)), count

    def versions(self, tokens: Sequence[str]) -> dict[str, int]:
        """Return each submission's version, which grows with every change."""
        query = sql.select(row.token, row.version)
        groups = (row.token.in_(tokens[n : n + 900]) for n in range(0, len(tokens), 900))
        return dict(pair for group in groups for pair in self.database.rows(query.where(group)))

    def backlog(self) -> dict[str, int]:
        """Return how many submissions are queued, and how many running."""
        query = sql.select(row.state, sql.func.count()).where(UNFINISHED).group_by(row.state)
        return {"queued": 0, "running": 0} | dict(self.database.rows(query))

    def requeue(self, token: str, only_if: Condition, **values: object) -> None:
        """Mark a submission as queued and never sent, so that maintenance sends it again."""
        with self.transaction() as connection:
            connection.execute(self.update(token, only_if, state="queued", seen_at=0, **values))

    def finish(self, token: str, outcome: Outcome | None) -> bool:
        """Store the outcome, or with None cancel. Return False if it was final already."""
        change = self.update(token, UNFINISHED, state="done" if outcome else "cancelled").values(
            verdict=outcome and outcome.verdict,
            finished_at=self.database.now,
            callback_at=sql.case((row.callback_tries == 0, self.database.now)),
        )
        with self.transaction() as connection:
            is_first = bool(connection.execute(change).rowcount)
            if is_first and outcome:
                replace_progress(connection, token, "outcome", outcome)
        return is_first

    def delete(self, token: str) -> None:
        """Delete a submission."""
        self.database.execute(sql.delete(submissions).where(row.token == token))

    def update(self, token: str, only_if: Condition, **values: object) -> sql.Update:
        """Return a conditional UPDATE of one submission, which also advances its version."""
        usual = {"version": row.version + 1, "seen_at": self.database.now}
        return sql.update(submissions).where(row.token == token, only_if).values(usual | values)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        """Yield a transaction, and call `on_change` once it is committed."""
        with self.database.transaction() as connection:
            yield connection
        self.on_change()


def replace_progress(connection: sql.Connection, token: str, part: str, value: object) -> None:
    """Replace a submission's progress with newer progress, or with its outcome."""
    connection.execute(sql.delete(bodies).filter_by(token=token, part="progress"))
    connection.execute(_ADD_BODIES, _body(token, part, value))


def _among(column: sql.ColumnElement[str], tokens: Collection[str]) -> Condition:
    return column.in_(list(filter(str.isprintable, tokens)))  # PostgreSQL refuses a NUL.


def _row_of(submission: StoredSubmission) -> Json:
    assert submission.job
    return {column.name: getattr(submission, column.name) for column in _COLUMNS} | {
        "tries": 0,
        "verdict": submission.outcome and submission.outcome.verdict,
        "archive": submission.job.archive,
        "callback_tries": 0 if submission.job.callback else None,
    }


def _body(token: str, part: str, value: object) -> Json:
    json = value.encode() if isinstance(value, Job) else msgspec.json.encode(value)
    return {"token": token, "part": part, "json": json}
