"""Writes a run's stdin and files. The caller does it, so they do not count as the run's memory."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from judgebox.errors import InputError
from judgebox.linux import memory_file, seal, write_all
from judgebox.units import GiB, format_size

if TYPE_CHECKING:
    from pathlib import Path

PAGE = os.sysconf("SC_PAGE_SIZE")
MAX_STDIN = 2 * GiB
MAX_FILES_SIZE = GiB
MAX_FILES = 50_000
_MAX_NAME, _MAX_PART = 1024, 255

Files = Mapping[str, "bytes | Path"]


class DiskSpace(NamedTuple):
    """Room in a run's file system: bytes, and files and folders."""

    size: int
    inodes: int


class SealedFile(NamedTuple):
    """A file in memory that nobody can change."""

    fd: int
    size: int


def seal_stdin(data: bytes | Iterable[bytes]) -> SealedFile:
    """Return a file that holds `data`, for the caller to close."""
    fd = memory_file("stdin")
    try:
        size = 0
        for chunk in (data,) if isinstance(data, bytes) else data:
            size += len(chunk)
            if size > MAX_STDIN:
                raise InputError(
                    f"the input is above the maximum of {format_size(MAX_STDIN)}; "
                    "share it as a file with --dir, or pipe it to `judgebox run`"
                )
            write_all(fd, chunk)
        seal(fd)
    except BaseException:
        os.close(fd)
        raise
    return SealedFile(fd, size)


def reopen(fd: int) -> int:
    """Return a file anew, at its start and read-only, as older kernels need for mapping it."""
    return os.open(f"/proc/self/fd/{fd}", os.O_RDONLY)


def space_for(files: Files) -> DiskSpace:
    """Return the room that `files` take. Raises `InputError` if they cannot be staged."""
    if not files:
        return DiskSpace(0, 0)
    for name in files:
        _check_name(name)
    folders = _folders(files)
    if clash := folders.intersection(files):
        raise InputError(f"{min(clash)!r} is given as both a file and a folder; rename one")
    sizes = (len(data) if isinstance(data, bytes) else _size(data) for data in files.values())
    space = DiskSpace(sum(-(-size // PAGE) * PAGE for size in sizes), len(files) + len(folders))
    if space.size > MAX_FILES_SIZE or space.inodes > MAX_FILES:
        raise InputError(
            f"a run takes at most {MAX_FILES:,} files of {format_size(MAX_FILES_SIZE)} in all; "
            "share a folder instead"
        )
    return space


def rounded_up(space: DiskSpace) -> DiskSpace:
    """Round up, so that jobs with small files of different sizes have equal specs."""
    return DiskSpace((space.size | 0xFFFF) + 1, (space.inodes | 0xF) + 1)


def stage(files: Files, work: int, owner: int | None) -> None:
    """Write `files` to a work folder in which no program has run yet."""
    for folder in sorted(_folders(files)):
        os.mkdir(folder, dir_fd=work)
        os.chmod(folder, 0o755, dir_fd=work)
        if owner:
            os.chown(folder, owner, owner, dir_fd=work)
    for name, data in files.items():
        fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=work)
        try:
            if isinstance(data, bytes):
                write_all(fd, data)
            else:
                with data.open("rb") as source:
                    while os.sendfile(fd, source.fileno(), None, GiB):
                        pass
            os.fchmod(fd, 0o755 if isinstance(data, bytes) else 0o555)
            if owner:
                os.fchown(fd, owner, owner)
        finally:
            os.close(fd)


def _folders(names: Iterable[str]) -> set[str]:
    folders = set()
    for name in names:
        while name := name.rpartition("/")[0]:
            folders.add(name)
    return folders


def _size(path: "Path") -> int:
    try:
        with path.open("rb") as file:
            return os.fstat(file.fileno()).st_size
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}; check the path") from None


def _check_name(name: str) -> None:
    try:
        encoded = os.fsencode(name)
    except UnicodeEncodeError:
        encoded = b"\0"
    parts = encoded.split(b"/")
    if 0 in encoded or any(part in (b"", b".", b"..") for part in parts):
        raise InputError(
            f"{name!r} is no path inside the work folder; write it as a.py or data/a.txt"
        )
    if len(encoded) > _MAX_NAME or max(map(len, parts)) > _MAX_PART:
        raise InputError(
            f"the name {name[:60]!r}... is too long; "
            f"the maximum is {_MAX_PART} bytes a part and {_MAX_NAME} in all"
        )
