"""The problems of a batch, found by a sample's id and read when they are needed."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from judgebox.arguments import texts_of
from judgebox.batch.digests import problem_content
from judgebox.batch.records import MAX_RECORD, parse, read_records
from judgebox.errors import InputError
from judgebox.files.entry import label_of, reading
from judgebox.files.text import clean_text, printable
from judgebox.files.tree import Entry, SizeLimits, file_entry, is_tree
from judgebox.judging.applying import apply_options
from judgebox.judging.options import OPTIONS, JudgeOptions
from judgebox.problems.datasets import dataset_of, read_task
from judgebox.problems.datasets.base import Fields, Task
from judgebox.problems.loading import load_problem
from judgebox.problems.programs import source_with_headers
from judgebox.units import GiB, KiB

FILE_SIZE_LIMITS = SizeLimits(file_size=1024 * GiB, total_size=1024 * GiB)

_ID_KEYS = ("task_id", "problem_id", "question_id", "id", "name")
_APPS_FILE = "input_output.json"
_SMALL = 64 * KiB


def id_of(fields: Fields) -> str | None:
    """Return a record's id. `7`, `"7"` and `"0007"` are one."""
    value = next((fields[key] for key in _ID_KEYS if fields.get(key) is not None), None)
    if value is None:
        return None
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return (text.lstrip("0") or "0") if text.isdigit() else text


class Tasks:
    """A file of records, a folder of APPS's folders, or one problem for all samples."""

    def __init__(
        self, path: Path | None, samples: Path, stated: JudgeOptions, defaults: JudgeOptions
    ) -> None:
        self._folder = (path or samples).parent.resolve()
        self._stated, self._defaults, self.options = stated, defaults, stated.over(defaults)
        self.warnings: list[str] = []
        self._digest = hashlib.sha256()
        self._label = label_of(path) if path else ""
        self._sources: dict[str, tuple[Callable[[], Any], int]] = {}
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._small, self._large = (lru_cache(maxsize=n)(self._read) for n in (2048, 8))
        self.only: Task | None = None
        if path is None:
            return
        if not is_tree(path):
            self._index_records(file_entry(path, bounds=FILE_SIZE_LIMITS))
        elif not (path.is_dir() and self._index_folders(path)):
            self.only = Task(load_problem(path, raw_input=stated.raw_input, root=stated.root))
            for chunk in problem_content(apply_options(self.only.problem, stated)):
                self._digest.update(chunk)
        if stated.checker and not self.only:
            raise InputError("--checker is for one problem's folder, not for records; leave it out")

    def close(self) -> None:
        """Remove the copy of the records."""
        self._spool.close()

    def digest(self) -> str:
        """Return what changes when a problem does."""
        return self._digest.hexdigest()

    def options_of(self, task: Task) -> JudgeOptions:
        """Return how to judge a task: by the caller's options, else its record's, else defaults."""
        if not task.options or OPTIONS.keys().isdisjoint(task.options):
            return self.options
        fields, paths = {**task.options, "root": None}, dict[str, Any]()  # It is no package.
        if isinstance(fields.get("checker"), str):
            paths["checker"] = source_with_headers(self._beside(str(fields.pop("checker")))).files()
        if include := fields.pop("include", None):
            paths["include"] = map(self._beside, texts_of(include, "include", '["grader.cpp"]'))
        own = replace(JudgeOptions.from_json(fields), **paths)
        return self._stated.over(own.over(self._defaults))

    def _beside(self, name: str) -> Path:
        """Return a file that a record names. A downloaded data set must not reach any other."""
        path = self._folder / name
        if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(self._folder):
            raise InputError(f"{label_of(name[:200])} is not in the records' folder; move it there")
        return path

    def find(self, fields: Fields) -> Task:
        """Return a sample's task. Raises `InputError`."""
        if self.only:
            return self.only
        if not self._label:
            return read_task(fields)
        if (key := id_of(fields)) is None:
            raise InputError("it has no task_id")
        known = next((x for x in (key, key.rpartition("/")[2]) if x in self._sources), None)
        if known is None:
            raise InputError(f"{self._label} has no problem {printable(key[:100])}")
        try:
            return (self._small if self._sources[known][1] < _SMALL else self._large)(known)
        except InputError as error:
            raise InputError(f"the problem {printable(key[:100])} is faulty: {error}") from None

    def _read(self, key: str) -> Task:
        return read_task(self._sources[key][0]())

    def _index_records(self, entry: Entry) -> None:
        for position, record in enumerate(read_records(entry)):
            try:
                fields = record.fields()
            except InputError as error:
                self.warnings.append(f"{entry.label}, {record.place} is left out: {error}")
                continue
            try:
                _ = self._sources or dataset_of(fields)
            except InputError as error:
                raise InputError(f"{entry.label}, {record.place}: {error}") from None
            key, text = id_of(fields) or str(position), record.text or b""
            if key in self._sources:
                raise InputError(f"{entry.label} has two problems {printable(key[:100])}; keep one")
            self._sources[key] = partial(self._spooled, self._spool.tell(), len(text)), len(text)
            if id_of(fields | {"name": None}) is None:
                self._sources.setdefault(str(position), self._sources[key])
            self._spool.write(text)
            self._digest.update(text)
        self._spool.flush()
        if not self._sources:
            raise InputError(self.warnings[0] if self.warnings else f"{entry.label} is empty")

    def _spooled(self, offset: int, size: int) -> Any:
        return parse(os.pread(self._spool.fileno(), size, offset))

    def _index_folders(self, path: Path) -> bool:
        with reading(self._label):
            files = sorted([*path.glob(_APPS_FILE), *path.glob(f"*/{_APPS_FILE}")])
        for file in files:
            entry = file_entry(file, bounds=SizeLimits(file_size=MAX_RECORD))
            key = id_of(
                {"id": file.parent.resolve().name if file.parent == path else file.parent.name}
            )
            self._sources[key or ""] = partial(_apps_folder, entry), entry.size
            self._digest.update(repr((key, hashlib.sha256(entry.read()).digest())).encode())
        return bool(files)


def _apps_folder(entry: Entry) -> Fields:
    return {"input_output": parse(b"".join(clean_text(entry.chunks())))}
