"""Listing and reading files on disk."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from judgebox.errors import InputError
from judgebox.files.entry import (
    CHUNK,
    Entry,
    SizeCounter,
    SizeLimits,
    changed,
    is_junk,
    label_of,
    reading,
    reopen,
    require_regular,
)


class LinkScope(NamedTuple):
    """The real folders that links may lead into, and the end of the message for other links."""

    folders: tuple[Path, ...]
    refusal: str = "its folder; replace the link with a copy"

    def allows(self, target: Path) -> bool:
        """Tell whether a link may lead to `target`. `.git` is excluded: it may hold a password."""
        inside = (target.relative_to(x) for x in self.folders if target.is_relative_to(x))
        return any(".git" not in path.parts for path in inside)


ANYWHERE = LinkScope((Path("/"),))


def names_in(path: Path, *, hidden: bool = False) -> list[str]:
    """Return the sorted names in a folder. Junk and dot files are among them only with `hidden`."""
    with reading(label_of(path)):
        return sorted(x for x in os.listdir(path) if hidden or not (is_junk(x) or x[0] == "."))


def list_folder(
    path: Path, bounds: SizeLimits, scope: LinkScope, only: Callable[[str], object]
) -> dict[str, Entry]:
    """Return the files below a folder by relative name. See `open_tree`."""
    root = path.resolve()
    counter = SizeCounter(label_of(path), bounds)

    def walk(prefix: str, parents: tuple[Path, ...]) -> Iterator[tuple[str, Entry]]:
        with reading(label_of(path / prefix)), os.scandir(parents[-1]) as children:
            for child in children:
                if is_junk(child.name) or not only(prefix + child.name):
                    continue
                name = prefix + child.name
                label = label_of(os.path.join(path, name))
                real = parents[-1] / child.name
                if child.is_symlink():
                    real = _target(real, label, scope)
                with reading(label):
                    status = real.lstat()
                if not stat.S_ISDIR(status.st_mode):
                    counter.add(label, depth=len(parents) - 1, size=status.st_size)
                    yield name, disk_entry(real, status, label)
                elif any(folder.is_relative_to(real) for folder in parents):
                    raise InputError(f"{label} links to a folder that holds it; remove the link")
                else:
                    counter.add(label, depth=len(parents) - 1)
                    yield from walk(name + "/", (*parents, real))

    return dict(walk("", (root,)))


def _target(link: Path, label: str, scope: LinkScope) -> Path:
    try:
        target = Path(os.path.realpath(link, strict=True))
    except (OSError, RecursionError) as error:
        looped = not isinstance(error, OSError) or error.errno == errno.ELOOP
        fault = "is part of a loop of links" if looped else "links to nothing that can be read"
        raise InputError(f"{label} {fault}; remove the link or mend it") from None
    if scope != ANYWHERE and not scope.allows(target):
        raise InputError(f"{label} links outside {scope.refusal}")
    return target


def disk_entry(real: Path, status: os.stat_result, label: str) -> Entry:
    """Return the entry of a readable regular file whose path holds no links."""
    require_regular(status, label)
    if not os.access(real, os.R_OK, effective_ids=True):
        raise InputError(f"{label} cannot be read by this user; check its permissions")
    return Entry(label, status.st_size, real, partial(_chunks, real, status, label))


def _chunks(real: Path, status: os.stat_result, label: str) -> Iterator[bytes]:
    with reopen(real, status, label) as file:
        left = status.st_size
        while chunk := file.read(min(left, CHUNK)):
            left -= len(chunk)
            yield chunk
        if left or file.read(1):
            raise changed(label)
