"""The programs among a package's files."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from judgebox.errors import InputError
from judgebox.files.tree import Entry, SizeLimits, file_entry
from judgebox.problems.rules import ProgramSource
from judgebox.units import MiB, format_size

MAX_SIZE = 64 * MiB

HEADERS = (".h", ".hh", ".hpp", ".hxx")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([\w.+-]+)[">]', re.MULTILINE)


def program_source(
    label: str,
    entries: Mapping[str, Entry],
    *,
    single: bool = False,
    prepare: Callable[[bytes], bytes] = bytes,
) -> ProgramSource:
    """Return a program whose files are read when they are needed."""

    def read() -> dict[str, bytes]:
        if sum(entry.size for entry in entries.values()) > MAX_SIZE:
            raise InputError(f"{label} is above the maximum of {format_size(MAX_SIZE)}; shrink it")
        return {name: prepare(entry.read()) for name, entry in entries.items()}

    return ProgramSource(label, read, single)


def programs_in(files: Mapping[str, Entry]) -> dict[str, dict[str, Entry]]:
    """Return the files of each file or folder at the top. A file is its own folder."""
    programs: dict[str, dict[str, Entry]] = {}
    for path, entry in files.items():
        name, _, inner = path.partition("/")
        programs.setdefault(name, {})[inner or name] = entry
    return programs


def source_with_headers(path: Path) -> ProgramSource:
    """Return the program in a source file, with the headers that it includes from beside it."""
    bounds = SizeLimits(file_size=MAX_SIZE)
    entries = {path.name: file_entry(path, bounds=bounds)}
    texts = [entries[path.name].read()]
    for text in texts:
        for name in map(os.fsdecode, _INCLUDE.findall(text)):
            if name not in entries and name.endswith(HEADERS) and (path.parent / name).is_file():
                entries[name] = file_entry(path.parent / name, bounds=bounds)
                texts.append(entries[name].read())
    files = dict(zip(entries, texts, strict=True))
    return ProgramSource(entries[path.name].label, files.copy, single=len(files) == 1)
