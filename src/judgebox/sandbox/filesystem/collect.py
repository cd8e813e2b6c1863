"""Taking files out of the work folder of a run that has ended."""

import contextlib
import os
import stat
from collections.abc import Sequence
from fnmatch import fnmatchcase

from judgebox.errors import InputError
from judgebox.sandbox.filesystem.walk import walk


class TooLarge(Exception):
    """The files are larger than the run could have written: they are sparse, or hard links."""


def check_globs(globs: Sequence[str]) -> None:
    """Raise `InputError` for a glob that could never match."""
    for glob in globs:
        if glob.startswith("/") or ".." in glob.split("/") or not _parts(glob):
            raise InputError(
                f"cannot collect {glob!r}; give a glob inside the work folder, as in out/*.txt"
            )


def is_collected(name: str, globs: Sequence[str]) -> bool:
    """Whether `collect` would take a regular file at this path in the work folder."""
    return any(_matches(_parts(name), _parts(glob)) for glob in globs)


def collect(work: int, globs: Sequence[str], room: int) -> dict[str, bytes]:
    """Return the regular files that match, which may take `room` bytes in all."""
    patterns = [_parts(glob) for glob in globs]
    files = {}
    with contextlib.suppress(PermissionError):  # The program may have locked its own folder.
        for folder, path, status in walk(work):
            if stat.S_ISREG(status.st_mode) and any(_matches(path, each) for each in patterns):
                room -= status.st_size
                if room < 0:
                    raise TooLarge
                if (data := _read(folder, path[-1], status.st_size)) is not None:
                    files["/".join(path)] = data
    return files


def _read(folder: int, name: str, size: int) -> bytes | None:
    try:
        fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except PermissionError:
        return None
    with open(fd, "rb") as file:
        return file.read(size)


def _parts(glob: str) -> list[str]:
    return [part for part in glob.split("/") if part not in ("", ".")]


def _matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Match part by part, keeping every position in `path` that the pattern so far can reach."""
    reached = {0}
    for part in pattern:
        if part == "**":
            for at, name in enumerate(path):
                if at in reached and _fits(name, "*"):
                    reached.add(at + 1)
        else:
            reached = {at + 1 for at in reached if at < len(path) and _fits(path[at], part)}
    return len(path) in reached


def _fits(name: str, part: str) -> bool:
    """As in a shell, no wildcard matches a leading dot."""
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
