"""The stored problems: a name points to an archive, which never changes."""

import hashlib
import tempfile
from collections import deque
from dataclasses import asdict
from pathlib import Path

import msgspec
import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from judgebox.errors import HostError, InputError
from judgebox.files.entry import label_of
from judgebox.files.folder import names_in
from judgebox.files.tree import SizeLimits, is_tree, open_tree
from judgebox.limits import ResolvedLimits
from judgebox.problems.formats import format_of
from judgebox.problems.loading import load_problem
from judgebox.problems.packing import pack
from judgebox.service.job import Json
from judgebox.service.settings import require_within
from judgebox.service.storage.database import Database, archives, problems
from judgebox.units import GiB, MiB

MAX_NAME = 100

_UNPACKED_LIMITS = SizeLimits(file_size=512 * MiB, total_size=8 * GiB)


class ProblemStore:
    """Reads and writes problems. Every method may raise `Unavailable`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, name: str, archive: bytes, max_limits: ResolvedLimits) -> Json:
        """Store a zip under a name, and return its summary. Raises `InputError` for a bad one."""
        if not _is_valid_name(name):
            raise InputError(f"a problem's name is 1 to {MAX_NAME} printable characters, with no /")
        digest = hashlib.sha256(archive).hexdigest()
        summary = {"name": name, "digest": digest} | _inspect(archive, max_limits)
        insert = sqlite.insert if self._database.is_sqlite else postgresql.insert
        used = {"used_at": self._database.now}
        named = {"digest": digest, "summary": msgspec.json.encode(summary)}
        with self._database.transaction() as connection:
            new = insert(archives).values(digest=digest, zip=archive, **used)
            connection.execute(new.on_conflict_do_update(index_elements=["digest"], set_=used))
            self._touch_archive(connection, name)
            new = insert(problems).values(name=name, **named)
            connection.execute(new.on_conflict_do_update(index_elements=["name"], set_=named))
        return summary

    def put_folder(self, folder: Path, max_limits: ResolvedLimits) -> None:
        """Store a package, or each folder and zip in `folder`, under its own name."""
        if format_of(names_in(folder, hidden=True)):
            paths = [folder.resolve()]
        else:
            paths = [folder / name for name in names_in(folder) if is_tree(folder / name)]
        if not paths:
            raise InputError(f"{label_of(folder)} holds no folder or zip; give one with problems")
        for path in paths:
            try:
                archive = pack(path, str(folder))
                self.put(path.name if path.is_dir() else path.stem, archive, max_limits)
            except InputError as error:
                raise InputError(f"cannot store {label_of(path)}: {error}") from None

    def summaries(self, name: str | None = None) -> list[Json]:
        """Return the summary of every problem, or of the one that has a name."""
        query = sql.select(problems.c.summary).order_by(problems.c.name)
        if name is not None:
            query = query.where(problems.c.name == name if _is_valid_name(name) else sql.false())
        return list(map(msgspec.json.decode, self._database.column(query)))

    def delete(self, name: str) -> None:
        """Delete a name. Submissions that have been accepted are still judged."""
        with self._database.transaction() as connection:
            self._touch_archive(connection, name)
            connection.execute(sql.delete(problems).filter_by(name=name))

    def archive(self, digest: str) -> bytes:
        """Return the zip that has a digest."""
        for data in self._database.column(sql.select(archives.c.zip).filter_by(digest=digest)):
            return bytes(data)
        raise HostError("the problem has been deleted; store it, and submit again")

    def _touch_archive(self, connection: sql.Connection, name: str) -> None:
        digest = sql.select(problems.c.digest).filter_by(name=name).scalar_subquery()
        change = sql.update(archives).where(archives.c.digest == digest)
        connection.execute(change.values(used_at=self._database.now))


def _is_valid_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME and name.isprintable() and "/" not in name


def _inspect(archive: bytes, max_limits: ResolvedLimits) -> Json:
    """Return a summary. Every file is read, so that a damaged zip is refused on upload."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "problem.zip")).write_bytes(archive)
        try:
            for entry in open_tree(path, bounds=_UNPACKED_LIMITS).files.values():
                deque(entry.chunks(), maxlen=0)
            problem = load_problem(path)
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from None
    for limits in (problem.limits, *problem.language_limits.values()):
        require_within(limits, max_limits, "the problem's")
    return {
        "tests": len(problem.tests),
        "limits": asdict(problem.limits),
        "languages": problem.submission_rules.languages,
    }
