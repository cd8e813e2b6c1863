"""Where a toolchain's program may be, in the order in which to try the places."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator

from judgebox.languages.definition import Discovery


def search_path() -> list[str]:
    """Return PATH without relative entries, which would find programs among submissions."""
    return list(filter(os.path.isabs, os.get_exec_path()))


def programs(discovery: Discovery, override: str | None, prefer: str) -> Iterator[str]:
    """Yield the programs at `override`, else those on PATH, in conda and in the usual homes."""
    names = sorted(discovery.programs, key=lambda name: name != prefer)
    if override and not os.path.isdir(override):
        folder, name = os.path.split(override)
        if name in names or name not in discovery.tools:
            yield override
            return
        override = folder
    seen = set()
    for folders in [_inside([override], discovery)] if override else _places(discovery):
        for program in (os.path.join(folder, name) for name in names for folder in folders):
            if program not in seen and shutil.which(program):
                seen.add(program)
                yield program


def _places(discovery: Discovery) -> Iterator[list[str]]:
    path = search_path()
    yield path
    prefixes = [os.path.dirname(folder.rstrip("/")) for folder in path]
    yield [os.path.join(prefix, below) for prefix in prefixes for below in discovery.subfolders]
    for pattern in ("$CONDA_PREFIX", *discovery.homes):
        yield _inside(_homes(pattern), discovery)


def _inside(prefixes: Iterable[str], discovery: Discovery) -> list[str]:
    folders = ("bin", "", *discovery.subfolders)
    return [os.path.join(prefix, folder) for prefix in prefixes for folder in folders]


def _homes(pattern: str) -> list[str]:
    """Return what matches a glob that may start with `~` or `$NAME`, the highest version first."""
    start, slash, rest = pattern.partition("/")
    start = os.environ.get(start[1:], ".") if start[:1] == "$" else os.path.expanduser(start)
    pattern = glob.escape(start) + slash + rest
    found = glob.glob(pattern) if os.path.isabs(pattern) else []
    return sorted(found, key=lambda home: list(map(int, re.findall("[0-9]+", home))), reverse=True)
