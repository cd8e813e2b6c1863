"""The file of results, with a line for each sample. An interrupted batch resumes from it.

Lines are only added, in the samples' order, so their number says where to resume. A file beside
it, `NAME.batch`, has the digests of the inputs that they came from.
"""

import contextlib
import csv
import fcntl
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judgebox.batch.tasks import id_of
from judgebox.errors import HostError, InputError
from judgebox.files.entry import label_of
from judgebox.files.text import printable
from judgebox.linux import write_all

Line = dict[str, Any]

FORMAT = 1

_COLUMNS = ("verdict", "passed", "tests_passed", "tests_total", "score", "message")
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[ "]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


def digests_path(path: Path) -> Path:
    """Return where the digests of an output's inputs are."""
    return path.with_name(f"{path.name}.batch")


class Output:
    """The open output. `inputs` has each input's digest. Raises `InputError` if one differs."""

    def __init__(self, path: Path, inputs: dict[str, str], *, of_class: bool) -> None:
        self._label, self._is_csv = label_of(path), path.suffix.lower() == ".csv"
        self._columns = ("student", *_COLUMNS, "path") if of_class else ("task_id", *_COLUMNS)
        if path.suffix.lower() in (".gz", ".xlsx", ".parquet") or (
            path.exists() and not path.is_file()
        ):
            raise InputError(f"cannot write {self._label}; name a .jsonl or a .csv file")
        try:
            self._file = path.open("a+b", buffering=0)
        except OSError as error:
            raise InputError(f"cannot write {self._label}: {error.strerror}; check --out") from None
        with contextlib.ExitStack() as stack, self._writing():
            stack.callback(self.close)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another batch is writing {self._label}; wait for it") from None
            self._check_digests(digests_path(path), {"format": FORMAT, **inputs})
            stack.pop_all()

    def close(self) -> None:
        """Let another batch have the file."""
        self._file.close()

    def _check_digests(self, path: Path, wanted: dict[str, object]) -> None:
        if not self._file.tell():
            with path.open("w") as file:
                json.dump(wanted, file)
                file.flush()
                os.fsync(file.fileno())
            return
        try:
            found = dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"{self._label} exists, and no {label_of(path.name)} says what it came from; "
                "remove it, or name another --out"
            ) from None
        if changed := [name for name in wanted if found.get(name) != wanted[name]]:
            raise InputError(
                f"{self._label} holds results for other {' and '.join(changed)}; "
                "remove it, or name another --out"
            )

    def earlier(self) -> Iterator[Line]:
        """Yield the lines that it has, and drop a last one that was cut short."""
        end = 0
        with open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(0)
            for number, text in enumerate(file, 1):
                if not text.endswith(b"\n"):
                    break
                end += len(text)
                if number > 1 or not self._is_csv:
                    yield self._parse(text, number)
        with self._writing():
            self._file.truncate(end)
        if self._is_csv and not end:
            self._append(_row(self._columns))

    def _parse(self, text: bytes, number: int) -> Line:
        try:
            if not self._is_csv:
                line: Line = json.loads(text)
                if "passed" in line and isinstance(line["judgement"], dict | None):
                    return line
            else:
                [cells] = csv.reader([text.decode()])
                row = dict(zip(self._columns, cells, strict=True))
                judged = row if row["verdict"] else None
                return row | {"passed": row["passed"] == "true", "judgement": judged}
        except (ValueError, LookupError, TypeError, csv.Error):
            pass
        raise InputError(f"{self._label}, line {number} was changed; cut the file before that line")

    def write(self, line: Line) -> None:
        """Add a line. Raises `HostError` where there is no room."""
        if not self._is_csv:
            self._append(json.dumps(line, separators=(",", ":")).encode() + b"\n")
            return
        cells = {"message": line.get("error"), **(line["judgement"] or {})}
        cells |= {key: line.get(key) for key in ("student", "path")}
        cells |= {"passed": str(line["passed"]).lower(), "task_id": printable(id_of(line) or "")}
        self._append(_row([cells.get(key) for key in self._columns]))

    def finish(self) -> None:
        """Make sure that all is on disk."""
        with self._writing():
            os.fsync(self._file.fileno())

    def _append(self, data: bytes) -> None:
        with self._writing():
            write_all(self._file.fileno(), data)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HostError(
                f"cannot write {self._label}: {error.strerror}; "
                "make room, and give the same command to resume"
            ) from None


def _row(values: Any) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: object) -> str:
    """Return one line that no spreadsheet takes for a formula, whatever it splits cells at."""
    if not isinstance(value, str):
        return "" if value is None else f"{value:g}"
    text = " ".join(value.split())[:300]
    return _FORMULA.sub("'", text)
