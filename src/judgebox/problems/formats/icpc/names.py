"""The names in a package that are no part of the problem."""

import re
from collections.abc import Mapping

from judgebox.files.text import printable
from judgebox.files.tree import Entry

_VALID = re.compile(r"[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,254}")
_LEFTOVERS = (".template", ".bak", ".backup", ".orig", ".old", ".rej", ".tmp", ".disabled")


def without_ignored(
    files: Mapping[str, Entry], *, strict: bool
) -> tuple[dict[str, Entry], list[str]]:
    """Return the files that count, and a warning for tests and submissions that do not.

    The specification ignores every name with a character outside its set. Older packages do have
    tests and submissions such as `a+b.py`, so only `strict` goes that far.
    """
    ignored = [name for name in files if _is_ignored(name, strict=strict)]
    meant = [x for x in ignored if x.endswith(".in") or x.startswith("submissions/")]
    warnings = [f"{printable(name)} is ignored because of its name" for name in meant[:10]]
    return {name: files[name] for name in sorted(files.keys() - ignored)}, warnings


def with_valid_names(files: dict[str, Entry]) -> dict[str, Entry]:
    """Return the files of a folder of validators or graders, less copies such as `check (1).py`."""
    return {
        name: x for name, x in files.items() if not _is_ignored(f"/{name}", strict=True)
    } or files


def _is_ignored(name: str, *, strict: bool) -> bool:
    parts = name.split("/")
    if parts[0] != "data" and any(part.lower().endswith(_LEFTOVERS) for part in parts):
        return True
    return any(not _VALID.fullmatch(x) if strict else x.startswith("-") for x in parts[1:])
