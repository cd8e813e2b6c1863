"""The tables, as of the newest migration, and the connection to SQLite or PostgreSQL."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Column, Double, Integer, LargeBinary, Table, Text

from judgebox.errors import HostError, InputError, Unavailable

_MIGRATION_LOCK = 0x6A75646765
_CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "CAST(extract(epoch FROM statement_timestamp()) AS double precision)",
}

tables = sql.MetaData()
identity = Table("identity", tables, Column("name", Text, primary_key=True))
submissions = Table(
    "submissions",
    tables,
    Column("token", Text, primary_key=True),
    Column("dialect", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),  # when it was last sent, or its lease renewed
    Column("finished_at", Double),
    Column("verdict", Text),
    Column("archive", Text),
    Column("key", Text),
    Column("fingerprint", Text),
    Column("callback_at", Double),
    Column("callback_tries", Integer),
    sql.Index("by_state", "state", "language", "seen_at"),
    sql.Index("by_end", "finished_at"),
    sql.Index("by_key", "key", unique=True),
    sql.Index("by_callback", "callback_at"),
)
bodies = Table(  # A separate table, since SQLite rewrites a whole row on any change.
    "bodies",
    tables,
    Column("token", sql.ForeignKey("submissions.token", ondelete="CASCADE"), primary_key=True),
    Column("part", Text, primary_key=True),
    Column("json", LargeBinary, nullable=False),
)
problems = Table(
    "problems",
    tables,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("summary", LargeBinary, nullable=False),
)
archives = Table(
    "archives",
    tables,
    Column("digest", Text, primary_key=True),
    Column("used_at", Double, nullable=False),
    Column("zip", LargeBinary, nullable=False),
)


class Database:
    """A connection pool for any number of threads. Its methods may raise `Unavailable`."""

    def __init__(self, url: str) -> None:
        self._engine = _create_engine(url)
        self.is_sqlite = self._engine.name == "sqlite"
        file = os.path.realpath(str(self._engine.url.database))
        self.files = [file, f"{file}-wal", f"{file}-shm"] if self.is_sqlite else []
        self.now = sql.literal_column(_CLOCKS[self._engine.name], Double)  # The database's clock.
        # SQLite polls for its write lock, so threads are faster waiting for this one.
        self._write_lock = threading.Lock() if self.is_sqlite else contextlib.nullcontext()

    @contextlib.contextmanager
    def connect(self) -> Iterator[sql.Connection]:
        """Yield a connection, for reading."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except sql.exc.IntegrityError:
            raise
        except (sql.exc.DBAPIError, sql.exc.TimeoutError) as error:
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"the database cannot be used: {reason}") from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        """Yield a transaction, which is on disk when the block ends."""
        with self._write_lock, self.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def rows(self, query: sql.Executable) -> list[Any]:
        """Return a query's rows."""
        with self.connect() as connection:
            return list(connection.execute(query))

    def column(self, query: sql.Executable) -> list[Any]:
        """Return the values in a query's first column."""
        return [each[0] for each in self.rows(query)]

    def execute(self, statement: sql.Executable) -> int:
        """Run a statement in its own transaction, and return how many rows it changed."""
        with self.transaction() as connection:
            return connection.execute(statement).rowcount

    def migrate(self) -> str:
        """Bring the tables up to date, and return the database's unique name."""
        from alembic import command, config, util

        settings = config.Config()
        folder = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        try:
            with self.transaction() as connection:
                if not self.is_sqlite:
                    connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                settings.attributes["connection"] = connection
                command.upgrade(settings, "head")
                return str(connection.scalar(sql.select(identity.c.name)))
        except util.CommandError:
            raise InputError("a later judgebox wrote this database; upgrade this one") from None
        except Unavailable as error:
            raise HostError(f"{error}; check --database or --data") from None

    def close(self) -> None:
        """Close the connections. Later use opens new ones."""
        self._engine.dispose()


def _create_engine(text: str) -> sql.Engine:
    forms = "write it as postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    try:
        url = sql.make_url(text)
    except (sql.exc.ArgumentError, ValueError):
        raise InputError(f"--database is not a URL; {forms}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
        try:
            return sql.create_engine(url, pool_pre_ping=True)
        except ImportError:
            raise HostError("PostgreSQL needs a driver: pip install 'judgebox[cluster]'") from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:") or url.host:
        raise InputError(f"--database is neither PostgreSQL nor an SQLite file; {forms}")
    url = url.set(drivername="sqlite")
    engine = sql.create_engine(url, max_overflow=-1, connect_args={"timeout": 30})
    sql.event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {setting}")
