"""Searching PATH, conda and the usual install folders for a toolchain's program."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator

from judgebox.languages.definition import ToolchainSpec


def search_path() -> list[str]:
    """Return PATH without relative entries, which would find programs among submissions."""
    return list(filter(os.path.isabs, os.get_exec_path()))


def programs(spec: ToolchainSpec, override: str | None, prefer: str) -> Iterator[str]:
    """Yield the programs at `override`, else those on PATH, in conda and in the usual homes."""
    names = sorted(spec.programs, key=lambda name: name != prefer)
    if override and not os.path.isdir(override):
        folder, name = os.path.split(override)
        if name in names or name not in spec.tools:
            yield override
            return
        override = folder
    seen = set()
    for folders in [_inside([override], spec)] if override else _places(spec):
        for program in (os.path.join(folder, name) for name in names for folder in folders):
            if program not in seen and shutil.which(program):
                seen.add(program)
                yield program


def _places(spec: ToolchainSpec) -> Iterator[list[str]]:
    path = search_path()
    yield path
    prefixes = [os.path.dirname(folder.rstrip("/")) for folder in path]
    yield [os.path.join(prefix, below) for prefix in prefixes for below in spec.subfolders]
    for pattern in ("$CONDA_PREFIX", *spec.homes):
        yield _inside(_homes(pattern), spec)


def _inside(prefixes: Iterable[str], spec: ToolchainSpec) -> list[str]:
    folders = ("bin", "", *spec.subfolders)
    return [os.path.join(prefix, folder) for prefix in prefixes for folder in folders]


def _homes(pattern: str) -> list[str]:
    """Return what matches a glob that may start with `~` or `$NAME`, the highest version first."""
    start, slash, rest = pattern.partition("/")
    start = os.environ.get(start[1:], ".") if start[:1] == "$" else os.path.expanduser(start)
    pattern = glob.escape(start) + slash + rest
    found = glob.glob(pattern) if os.path.isabs(pattern) else []
    return sorted(found, key=lambda home: list(map(int, re.findall("[0-9]+", home))), reverse=True)
