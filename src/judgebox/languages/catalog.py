"""The languages there are: one TOML file each, read on first use."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.languages.definition import Language

_FOLDER = Path(__file__).with_name("definitions")


@cache
def _documents() -> Mapping[str, dict[str, Any]]:
    import tomllib

    paths = sorted(_FOLDER.glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}


@cache
def languages() -> "Mapping[str, Language]":
    """Return every language by its own name."""
    from judgebox.languages.definition import parse_language

    return {name: parse_language(name, document) for name, document in _documents().items()}


def named(name: str) -> "Language":
    """Return the language with this name or alias, in any letter case."""
    for language in languages().values():
        if isinstance(name, str) and name.lower() in (language.name, *language.aliases):
            return language
    raise InputError(f"there is no language {name!r}; choose one of {', '.join(languages())}")


def of_file(name: str) -> "Language | None":
    """Return the language of a file's extension. `.C` is C++, but `.PY` is still Python."""
    extension = PurePosixPath(name).suffix
    for spelling in (extension, extension.lower()):
        for language in languages().values():
            if spelling in language.extensions:
                return language
    return None


@cache
def commands() -> Mapping[str, str]:
    """Return the language's name for each command that belongs to a toolchain.

    Plain runs ask this, so it spares them the import that validation needs.
    """
    return {
        command: name
        for name, document in _documents().items()
        for command in (*document["toolchain"]["programs"], *document["toolchain"]["tools"])
    }
