"""The programs among a package's files."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from judgebox.errors import InputError
from judgebox.files.tree import Entry, SizeLimits, file_entry
from judgebox.problems.rules import Checking, Code
from judgebox.units import MiB, format_size

MAX_SIZE = 64 * MiB

HEADERS = (".h", ".hh", ".hpp", ".hxx")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([\w.+-]+)[">]', re.MULTILINE)


def code_of(
    label: str,
    entries: Mapping[str, Entry],
    *,
    single: bool = False,
    prepare: Callable[[bytes], bytes] = bytes,
) -> Code:
    """Return a program whose files are read when they are needed."""

    def read() -> dict[str, bytes]:
        if sum(entry.size for entry in entries.values()) > MAX_SIZE:
            raise InputError(f"{label} is above the maximum of {format_size(MAX_SIZE)}; shrink it")
        return {name: prepare(entry.read()) for name, entry in entries.items()}

    return Code(label, read, single)


def programs_in(files: Mapping[str, Entry]) -> dict[str, dict[str, Entry]]:
    """Return the files of each file or folder at the top. A file is its own folder."""
    programs: dict[str, dict[str, Entry]] = {}
    for path, entry in files.items():
        name, _, inner = path.partition("/")
        programs.setdefault(name, {})[inner or name] = entry
    return programs


def own_checker(path: Path) -> Checking:
    """Return the checking by a caller's source file, and by the headers beside it."""
    bounds = SizeLimits(file_size=MAX_SIZE)
    entries = {path.name: file_entry(path, bounds=bounds)}
    texts = [entries[path.name].read()]
    for text in texts:
        for name in map(os.fsdecode, _INCLUDE.findall(text)):
            if name not in entries and name.endswith(HEADERS) and (path.parent / name).is_file():
                entries[name] = file_entry(path.parent / name, bounds=bounds)
                texts.append(entries[name].read())
    return checking_by(entries[path.name].label, dict(zip(entries, texts, strict=True)))


def checking_by(label: str, files: dict[str, bytes]) -> Checking:
    """Return the checking by the first of some files."""
    code = Code(label, files.copy, len(files) == 1)
    is_testlib = b"testlib" in next(iter(files.values()))
    return Checking(protocol="testlib" if is_testlib else "icpc", checkers=(code,))
