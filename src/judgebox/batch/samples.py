"""What a batch judges: the records of a file, or the students in a folder."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from judgebox.batch.records import Record, read_records
from judgebox.batch.tasks import FILE_SIZE_LIMITS, Tasks
from judgebox.errors import InputError
from judgebox.files.entry import is_junk, label_of, reading
from judgebox.files.text import printable
from judgebox.files.tree import file_entry, is_tree, open_tree
from judgebox.judging.options import Options
from judgebox.languages.source import Source
from judgebox.languages.submission import Submission, load_submission
from judgebox.problems.datasets import Task

_CODE_KEYS = ("solution", "completion", "code", "source_code", "source")


class Sample(Protocol):
    """One line of the output to be."""

    place: str

    def fields(self) -> dict[str, Any]:
        """Return what its line starts with. Raises `InputError`."""

    def case(
        self, fields: dict[str, Any], tasks: Tasks, options: Options
    ) -> tuple[Submission, Task]:
        """Return what to judge. Raises `InputError`."""


class _Line:
    def __init__(self, record: Record) -> None:
        self._record, self.place = record, record.place

    def fields(self) -> dict[str, Any]:
        return self._record.fields()

    def case(
        self, fields: dict[str, Any], tasks: Tasks, options: Options
    ) -> tuple[Submission, Task]:
        task = tasks.find(fields)
        key = next((key for key in _CODE_KEYS if fields.get(key) is not None), None)
        if key is None or not isinstance(fields[key], str):
            raise InputError("it needs a completion or a solution that is text")
        language = fields.get("language") or options.get("language") or task.language or "python"
        text = task.prompt * (key == "completion") + fields[key]
        submission = load_submission(
            Source(text, language), entry=options.get("entry"), include=options.get("include", ())
        )
        return submission, task


class _Student:
    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder, self.place = path, folder, printable(path.name)

    def fields(self) -> dict[str, Any]:
        name = self._path.name if self._path.is_dir() else self._path.stem
        return {"student": printable(name), "path": self.place}

    def case(
        self, fields: dict[str, Any], tasks: Tasks, options: Options
    ) -> tuple[Submission, Task]:
        assert tasks.only
        self.check_link()
        submission = load_submission(
            self._path,
            language=options.get("language"),
            entry=options.get("entry"),
            include=options.get("include", ()),
            skip=tasks.only.problem.paths,
        )
        return submission, tasks.only

    def check_link(self) -> None:
        if not Path(os.path.realpath(self._path)).is_relative_to(self._folder.resolve()):
            raise InputError("it links outside the folder; replace the link with a copy")

    def digest(self) -> object:
        try:
            self.check_link()
            return self.place, digest_of(self._path)
        except InputError:
            return self.place


class Samples:
    """`others` are the batch's own paths, which are no students if they lie in the folder."""

    def __init__(self, path: Path, others: list[Path]) -> None:
        self.is_class = path.is_dir()
        if self.is_class:
            with reading(label_of(path)):
                names = sorted(x for x in os.listdir(path) if not (is_junk(x) or x.startswith(".")))
            taken = {each.resolve() for each in others}
            self._students = [
                _Student(path / x, path) for x in names if path.resolve() / x not in taken
            ]
            self.count = len(self._students)
            self.digest = _digest(repr(each.digest()).encode() for each in self._students)
        elif is_tree(path):
            raise InputError(
                f"{label_of(path)} is a zip; unpack it, and give the folder of students"
            )
        else:
            self._file = file_entry(path, bounds=FILE_SIZE_LIMITS)
            self.count, self.digest = sum(1 for _ in self), _digest(self._file.chunks())
        if not self.count:
            raise InputError(f"{label_of(path)} holds no samples")

    def __iter__(self) -> Iterator[Sample]:
        yield from self._students if self.is_class else map(_Line, read_records(self._file))


def digest_of(path: Path) -> str:
    """Return what changes when a file, or the content of a folder or a zip, does."""
    files = open_tree(path).files if is_tree(path) else {"": file_entry(path)}
    return _digest(repr((name, _digest(x.chunks()))).encode() for name, x in files.items())


def _digest(chunks: Iterator[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
