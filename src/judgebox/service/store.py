"""Submissions on disk. The store alone says what is to be judged: a queue only hints at it.

    queued --claim--> running --finish--> done
       ^--- its worker fell silent ---'
Either of the first two can become cancelled. Nothing leaves done or cancelled.
"""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import sqlalchemy as sql

from judgebox.service.database import Database, bodies, submissions
from judgebox.service.order import Dialect, Json, Order, Outcome

State = Literal["queued", "running", "done", "cancelled"]

row = submissions.c
UNFINISHED = row.state.in_([sql.literal_column(x) for x in ("'queued'", "'running'")])

_PARTS: dict[str, Any] = {"order": Order, "progress": list[Json], "outcome": Outcome}
_ADD_BODIES = sql.insert(bodies)


@dataclass(slots=True, kw_only=True)
class Record:
    """A submission as it stood at one moment. Its order is there only if it was asked for."""

    token: str = field(default_factory=lambda: str(uuid.uuid4()))
    dialect: Dialect
    language: str
    state: State = "queued"
    version: int = 0
    created_at: float = field(default_factory=time.time)
    finished_at: float | None = None
    key: str | None = None
    fingerprint: str | None = None
    """Of the request that came with the idempotency key."""
    order: Order | None = None
    progress: list[Json] = field(default_factory=list)
    outcome: Outcome | None = None

    @classmethod
    def of(cls, order: Order) -> "Record":
        """Return a new record."""
        return cls(dialect=order.dialect, language=order.language, order=order)

    @property
    def is_final(self) -> bool:
        """Whether it can no longer change."""
        return self.state in ("done", "cancelled")


_COLUMNS = [row[name] for name in Record.__slots__ if name not in _PARTS]


class KeyTaken(Exception):
    """Another submission has that idempotency key."""


class Store:
    """Every method may raise `Unavailable`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._add_rows = sql.insert(submissions).values(seen_at=database.now)

    def add(self, records: Sequence[Record]) -> None:
        """Store all or none. Raises `KeyTaken`."""
        parts = [
            _body(record.token, part, value)
            for record in records
            for part in _PARTS
            if (value := getattr(record, part))
        ]
        try:
            with self.database.writing() as connection:
                connection.execute(self._add_rows, list(map(_row_of, records)))
                connection.execute(_ADD_BODIES, parts)
        except sql.exc.IntegrityError:
            raise KeyTaken from None

    def get(self, tokens: Collection[str], *, orders: bool = False) -> dict[str, Record]:
        """Return those of the submissions that exist."""
        wanted = bodies.c.part != ("" if orders else "order")
        joined = submissions.outerjoin(bodies, (bodies.c.token == row.token) & wanted)
        query = sql.select(bodies.c.part, bodies.c.json, *_COLUMNS).select_from(joined)
        records: dict[str, Record] = {}
        with self.database.reading() as connection:
            known = [token for token in tokens if token.isprintable()]
            for part, json, *values in connection.execute(query.where(row.token.in_(known))):
                fields = {column.name: x for column, x in zip(_COLUMNS, values, strict=True)}
                record = records.setdefault(fields["token"], Record(**fields))
                if part:
                    setattr(record, part, msgspec.json.decode(json, type=_PARTS[part]))
        return records

    def size(self, tokens: Sequence[str]) -> int:
        """Return the bytes that some submissions take, each as often as it is named."""
        query = sql.select(bodies.c.token, sql.func.length(bodies.c.json))
        known = bodies.c.token.in_([token for token in tokens if token.isprintable()])
        with self.database.reading() as connection:
            return sum(
                tokens.count(x) * int(size) for x, size in connection.execute(query.where(known))
            )

    def with_key(self, key: str) -> Record | None:
        """Return the submission that has an idempotency key."""
        with self.database.reading() as connection:
            token = connection.scalar(sql.select(row.token).where(row.key == key))
        return self.get([token]).get(token) if token else None

    def page(self, dialect: Dialect, start: int, size: int) -> tuple[list[str], int]:
        """Return some of a dialect's tokens, the newest first, and how many there are."""
        query = sql.select(row.token).order_by(row.created_at.desc()).offset(start).limit(size)
        with self.database.reading() as connection:
            tokens = list(connection.scalars(query.where(row.dialect == dialect)))
            return tokens, connection.scalar(
                sql.select(sql.func.count()).where(row.dialect == dialect)
            ) or 0

    def versions(self, tokens: Sequence[str]) -> dict[str, int]:
        """Return for each submission a number that grows with its every change."""
        query, versions = sql.select(row.token, row.version), dict[str, int]()
        with self.database.reading() as connection:
            for start in range(0, len(tokens), 900):
                some = row.token.in_(tokens[start : start + 900])
                versions.update(iter(connection.execute(query.where(some))))
        return versions

    def backlog(self) -> dict[str, int]:
        """Return how many are queued, and how many running."""
        query = sql.select(row.state, sql.func.count()).where(UNFINISHED).group_by(row.state)
        with self.database.reading() as connection:
            return {"queued": 0, "running": 0} | dict(iter(connection.execute(query)))

    def claim(self, token: str) -> tuple[Order, int] | None:
        """Take a queued submission. Return its order, and the number of this try."""
        with self.database.writing() as connection:
            change = self._change(token, row.state == "queued", state="running")
            if not connection.execute(change.values(tries=row.tries + 1)).rowcount:
                return None
            query = sql.select(bodies.c.json, row.tries).join_from(bodies, submissions)
            wanted = (row.token == token) & (bodies.c.part == "order")
            json, tries = connection.execute(query.where(wanted)).one()
        return msgspec.json.decode(json, type=Order), tries

    def renew(self, token: str, tries: int, progress: list[Json] | None) -> bool:
        """Say that a try goes on. Tell whether it is still wanted."""
        change = self._change(token, UNFINISHED & (row.tries == tries), state="running")
        with self.database.writing() as connection:
            changed = connection.execute(
                change.values(version=row.version + (1 if progress else 0))
            )
            if changed.rowcount and progress:
                _replace_progress(connection, token, "progress", progress)
            return bool(changed.rowcount)

    def release(self, token: str, tries: int) -> None:
        """Give up a try that was not at fault, so that it does not count."""
        ours = (row.state == "running") & (row.tries == tries)
        with self.database.writing() as connection:
            connection.execute(
                self._change(token, ours, state="queued", tries=tries - 1, seen_at=0)
            )

    def finish(self, token: str, outcome: Outcome | None) -> bool:
        """Record the outcome, or with none a cancellation, unless there is a result already."""
        change = self._change(
            token,
            UNFINISHED,
            state="done" if outcome else "cancelled",
            verdict=str(outcome.judgement["verdict"]) if outcome else None,
            finished_at=self.database.now,
            callback_at=sql.case((row.callback_tries == 0, self.database.now)),
        )
        with self.database.writing() as connection:
            is_first = bool(connection.execute(change).rowcount)
            if is_first and outcome:
                _replace_progress(connection, token, "outcome", outcome)
            return is_first

    def delete(self, token: str) -> None:
        """Forget a submission."""
        with self.database.writing() as connection:
            connection.execute(sql.delete(submissions).where(row.token == token))

    def _change(self, token: str, only_if: sql.ColumnElement[bool], **values: object) -> sql.Update:
        usual = {"version": row.version + 1, "seen_at": self.database.now}
        return sql.update(submissions).where(row.token == token, only_if).values(usual | values)


def _row_of(record: Record) -> Json:
    assert record.order
    return {column.name: getattr(record, column.name) for column in _COLUMNS} | {
        "tries": 0,
        "verdict": str(record.outcome.judgement["verdict"]) if record.outcome else None,
        "archive": record.order.archive,
        "callback_tries": 0 if record.order.callback else None,
    }


def _body(token: str, part: str, value: object) -> Json:
    return {"token": token, "part": part, "json": msgspec.json.encode(value)}


def _replace_progress(connection: sql.Connection, token: str, part: str, value: object) -> None:
    connection.execute(sql.delete(bodies).filter_by(token=token, part="progress"))
    connection.execute(_ADD_BODIES, _body(token, part, value))
