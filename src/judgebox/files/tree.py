"""Reading an untrusted folder, zip or single file, within size limits."""

import os
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from judgebox.errors import InputError
from judgebox.files.entry import (
    Entry,
    SizeCounter,
    SizeLimits,
    label_of,
    reading,
    reopen,
    require_regular,
)
from judgebox.files.folder import ANYWHERE, LinkScope, disk_entry, list_folder

__all__ = ["ANYWHERE", "Entry", "SizeLimits", "Tree", "file_entry", "is_tree", "open_tree"]

_DEFAULT_BOUNDS = SizeLimits()
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")


@dataclass(frozen=True, slots=True)
class Tree:
    """The files of a folder or a zip. It holds nothing open, so it needs no closing."""

    label: str
    """The path as it was given, for messages. Already printable."""
    path: Path
    """The real folder or zip, with links resolved."""
    files: Mapping[str, Entry]
    """By relative POSIX name, sorted, with no junk and without a zip's single wrapping folder."""

    def below(self, folder: str) -> dict[str, Entry]:
        """Return the files in a folder, by their names within it."""
        prefix = folder and f"{folder}/"
        return {n[len(prefix) :]: entry for n, entry in self.files.items() if n.startswith(prefix)}


def open_tree(
    path: Path,
    *,
    reach: LinkScope | None = None,
    only: Callable[[str], object] = bool,
    bounds: SizeLimits = _DEFAULT_BOUNDS,
) -> Tree:
    """List a folder or a zip. Raises `InputError` for all that is unsafe, unreadable or too large.

    A link may lead out of a folder only within `reach`, and never out of a zip. Of a folder, just
    the relative names for which `only` holds are looked at.
    """
    status = _status(path)
    if stat.S_ISDIR(status.st_mode):
        files = list_folder(path, bounds, reach or LinkScope((path.resolve(),)), only)
    elif _is_zip(path, status):
        from judgebox.files.archive import list_zip, without_top_folder

        files = without_top_folder(list_zip(path, status, bounds))
    else:
        raise InputError(
            f"{label_of(path)} is neither a folder nor a zip; "
            "give the folder that holds the files, after unpacking any other kind of archive"
        )
    return Tree(label_of(path), path.resolve(), dict(sorted(files.items())))


def is_tree(path: Path) -> bool:
    """Tell a folder or a zip from any other regular file. Raises `InputError` for the rest."""
    status = _status(path)
    return stat.S_ISDIR(status.st_mode) or _is_zip(path, status)


def file_entry(path: Path, *, bounds: SizeLimits = _DEFAULT_BOUNDS) -> Entry:
    """Return the entry of one regular file, or of a link to one. Raises `InputError` otherwise."""
    status, label = _status(path), label_of(path)
    entry = disk_entry(path.resolve(), status, label)
    SizeCounter(label, bounds).add(label, depth=0, size=entry.size)
    return entry


def _status(path: Path) -> os.stat_result:
    with reading(label := label_of(path)):
        try:
            return path.stat()
        except ValueError:
            raise InputError(f"{label} holds a character that no path can; check it") from None


def _is_zip(path: Path, status: os.stat_result) -> bool:
    require_regular(status, label_of(path))
    with reopen(path, status, label_of(path)) as file:
        return file.read(4) in _ZIP_STARTS
