"""What a batch judges: the records of a file, or the students in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from judgebox.batch.digests import digest_of, path_digest
from judgebox.batch.records import Record, read_records
from judgebox.batch.tasks import FILE_SIZE_LIMITS, Tasks
from judgebox.errors import InputError
from judgebox.files.entry import label_of
from judgebox.files.folder import names_in
from judgebox.files.text import printable
from judgebox.files.tree import file_entry, is_tree
from judgebox.judging.problem_judge import read_submission
from judgebox.languages.source import Source
from judgebox.languages.submission import Submission, load_submission
from judgebox.problems.datasets.base import Task

_CODE_KEYS = ("solution", "completion", "code", "source_code", "source")


class Sample(Protocol):
    """One program to judge, which gets one line of the output."""

    @property
    def place(self) -> str:
        """Where it is, for messages."""

    def fields(self) -> dict[str, Any]:
        """Return what its line starts with. Raises `InputError`."""

    def read(self, fields: dict[str, Any], tasks: Tasks) -> tuple[Submission, Task]:
        """Return what to judge. Raises `InputError`."""


class _Line(Record):
    def read(self, fields: dict[str, Any], tasks: Tasks) -> tuple[Submission, Task]:
        task = tasks.find(fields)
        key = next((key for key in _CODE_KEYS if fields.get(key) is not None), None)
        if key is None or not isinstance(fields[key], str):
            raise InputError("it needs a completion or a solution that is text")
        options = tasks.options_of(task)
        language = fields.get("language") or options.language or task.language or "python"
        text = task.prompt * (key == "completion") + fields[key]
        source = Source(text, language)
        return load_submission(source, entry=options.entry, include=options.include), task


class _Student:
    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder, self.place = path, folder, printable(path.name)

    def fields(self) -> dict[str, Any]:
        name = self._path.name if self._path.is_dir() else self._path.stem
        return {"student": printable(name), "path": self.place}

    def read(self, fields: dict[str, Any], tasks: Tasks) -> tuple[Submission, Task]:
        assert tasks.only
        self.check_link()
        return read_submission(self._path, tasks.only.problem, tasks.options), tasks.only

    def check_link(self) -> None:
        if not Path(os.path.realpath(self._path)).is_relative_to(self._folder.resolve()):
            raise InputError("it links outside the folder; replace the link with a copy")

    def digest(self) -> object:
        try:
            self.check_link()
            return self.place, path_digest(self._path)
        except InputError:
            return self.place


class Samples:
    """The samples at a path. `others` are the batch's own files, which are never students."""

    def __init__(self, path: Path, others: list[Path]) -> None:
        self.is_class = path.is_dir()
        if self.is_class:
            taken, real = {each.resolve() for each in others}, path.resolve()
            names = (name for name in names_in(path) if real / name not in taken)
            self._students = [_Student(path / name, path) for name in names]
            self.count = len(self._students)
            self.digest = digest_of(repr(each.digest()).encode() for each in self._students)
        elif is_tree(path):
            raise InputError(
                f"{label_of(path)} is a zip; unpack it, and give the folder of students"
            )
        else:
            self._file = file_entry(path, bounds=FILE_SIZE_LIMITS)
            self.count, self.digest = sum(1 for _ in self), digest_of(self._file.chunks())
        if not self.count:
            raise InputError(f"{label_of(path)} holds no samples")

    def __iter__(self) -> Iterator[Sample]:
        yield from self._students if self.is_class else map(_Line._make, read_records(self._file))
