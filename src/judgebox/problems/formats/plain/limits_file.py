"""Reading a test folder's `limits.toml`: the problem's limits, and those for single languages."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from judgebox.errors import InputError
from judgebox.files.tree import Entry, Tree
from judgebox.limits import Limits

if TYPE_CHECKING:
    from judgebox.files.toml import Key, TomlFile

_NAME = "limits.toml"


def find_limits_file(tree: Tree) -> Entry | None:
    """Return the file, if there is one. Raises `InputError` for a second one or a nested one."""
    found = None
    for name, entry in tree.files.items():
        if name.rpartition("/")[2].lower() in (_NAME, f"{_NAME}.txt"):
            if found or "/" in name:
                raise InputError(
                    f"{entry.label} would be ignored; keep one {_NAME}, at the top of {tree.label}"
                )
            found = entry
    return found


def read_limits(entry: Entry) -> tuple[Limits, dict[str, Limits]]:
    """Return the limits for all languages, and those for single ones."""
    from judgebox.files.toml import TomlFile

    file = TomlFile(entry)
    tables = {name: value for name, value in file.document.items() if isinstance(value, dict)}
    top = {name: value for name, value in file.document.items() if name not in tables}
    return _limits(file, (), top), {name: _limits(file, (name,), tables[name]) for name in tables}


def _limits(file: "TomlFile", place: "Key", table: Mapping[str, Any]) -> Limits:
    stated: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in Limits.__slots__:
            raise file.unknown((*place, key), Limits.__slots__)
        with file.checking((*place, key)):
            if name in stated:
                raise InputError("it is stated twice; keep one")
            Limits(**{name: value})
        stated[name] = value
    return Limits(**stated)
