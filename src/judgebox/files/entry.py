"""A file in a folder or a zip, the size limits on such files, and which of them are junk."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from judgebox.errors import InputError
from judgebox.files.text import clean_text, printable
from judgebox.units import GiB, KiB, format_size

CHUNK = 256 * KiB

_JUNK = re.compile(
    r"""
      \.DS_Store | __MACOSX | \._.* | Icon\r | \.Spotlight-V100 | \.fseventsd | \.Trash.* | .*\.dSYM
    | (eh)?Thumbs\.db | desktop\.ini | \$RECYCLE\.BIN | .*[:\uf03a]Zone\.Identifier | lost\+found
    | \.git | \.hg | \.svn | \.idea | \.vs | \.vscode | \.ipynb_checkpoints
    | __pycache__ | \.(mypy|pytest|ruff)_cache | \.?venv
    | .*~ | \..*\.sw[op] | \.\#.* | \#.*\#
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def is_junk(name: str) -> bool:
    """Tell whether a file or folder is one that systems, editors and tools leave behind."""
    return _JUNK.fullmatch(name) is not None


@dataclass(frozen=True, slots=True)
class SizeLimits:
    """The limits on what a folder or a zip holds. Sizes are of the unpacked files."""

    files: int = 200_000
    """Files and folders together."""
    depth: int = 32
    file_size: int = 4 * GiB
    total_size: int = 64 * GiB


@dataclass(frozen=True, slots=True)
class Entry:
    """A regular file, on disk or in a zip. Any number of threads may read it at once."""

    label: str
    """Where it is, for messages. Already printable."""
    size: int
    path: Path | None
    """The real file, with links resolved. None in a zip."""
    chunks: Callable[[], Iterator[bytes]] = field(repr=False)
    """Yields the bytes in constant memory. Raises `InputError` if they are damaged or gone."""

    def read(self) -> bytes:
        """Return all the bytes."""
        return b"".join(self.chunks())

    def read_text(self, max_size: int, errors: str = "strict") -> str:
        """Return a small file's text, as `clean_text` leaves it and decoded as UTF-8."""
        if self.size > max_size:
            raise InputError(
                f"{self.label} is above the maximum of {format_size(max_size)}; shrink it"
            )
        return b"".join(clean_text(self.chunks())).decode(errors=errors)


class SizeCounter:
    """Counts what a folder or a zip holds, and raises `InputError` at the first limit exceeded."""

    def __init__(self, label: str, bounds: SizeLimits) -> None:
        self._label = label
        self._bounds = bounds
        self._count = 0
        self._size = 0

    def add(self, label: str, *, depth: int, size: int = 0) -> None:
        """Count a file or a folder. `depth` is the number of folders around it."""
        bounds = self._bounds
        self._count += 1
        self._size += size
        if self._count > bounds.files:
            raise InputError(
                f"{self._label} holds more than the limit of {bounds.files:,} files and folders; "
                "leave out those that are not needed"
            )
        if depth > bounds.depth:
            raise InputError(
                f"{label} is nested deeper than the limit of {bounds.depth} folders; move it up"
            )
        if size > bounds.file_size:
            raise InputError(
                f"{label} is {format_size(size)}, over the limit of "
                f"{format_size(bounds.file_size)} for one file; shrink it or leave it out"
            )
        if self._size > bounds.total_size:
            raise InputError(
                f"{self._label} holds more than the limit of {format_size(bounds.total_size)}; "
                "leave out the files that are not needed"
            )


def label_of(path: str | Path) -> str:
    """Return a path as messages show it."""
    return printable(os.fspath(path))


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn an `OSError` from reading a file into an `InputError`."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{label} does not exist; check the path") from None
    except OSError as error:
        raise InputError(
            f"{label} cannot be read ({error.strerror}); check the path and its permissions"
        ) from None


def require_regular(status: os.stat_result, label: str) -> None:
    """Refuse anything but a regular file, since a pipe or a device could block or never end."""
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise InputError(f"{label} is {kind}; only a regular file can be used in its place")


@contextmanager
def reopen(path: str | Path, status: os.stat_result, label: str) -> Iterator[BinaryIO]:
    """Open the file that `status` describes. Raises `InputError` if it has been replaced."""
    with reading(label), open(path, "rb", opener=_open_without_waiting) as file:
        if _identity(os.fstat(file.fileno())) != _identity(status):
            raise changed(label)
        yield file


def changed(label: str) -> InputError:
    """Return the error for a file that is no longer what was listed."""
    return InputError(f"{label} changed while it was in use; try again once it is complete")


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)


def _identity(status: os.stat_result) -> tuple[int, int, int, int]:
    return status.st_dev, status.st_ino, stat.S_IFMT(status.st_mode), status.st_size
