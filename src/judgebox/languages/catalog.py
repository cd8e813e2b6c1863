"""The languages there are: one TOML file each, read on first use."""

import os
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.languages.definition import Language

_FOLDER = os.path.join(os.path.dirname(__file__), "definitions")


@cache
def _texts() -> Mapping[str, str]:
    texts = {}
    for name, extension in sorted(map(os.path.splitext, os.listdir(_FOLDER))):
        if extension == ".toml":
            with open(f"{_FOLDER}/{name}.toml", encoding="utf-8") as file:
                texts[name] = file.read()
    return texts


@cache
def _document(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(_texts()[name])


@cache
def load(name: str) -> "Language":
    """Return the language with this very name, and read no other."""
    from judgebox.languages.definition import parse_language

    return parse_language(name, _document(name))


@cache
def languages() -> "Mapping[str, Language]":
    """Return every language by its own name."""
    return {name: load(name) for name in _texts()}


def named(name: str) -> "Language":
    """Return the language with this name or alias, in any letter case."""
    for language in languages().values():
        if isinstance(name, str) and name.lower() in (language.name, *language.aliases):
            return language
    raise InputError(f"there is no language {name!r}; choose one of {', '.join(languages())}")


def of_file(name: str) -> "Language | None":
    """Return the language of a file's extension. `.C` is C++, but `.PY` is still Python."""
    extension = os.path.splitext(name)[1]
    for spelling in (extension, extension.lower()):
        for language in languages().values():
            if spelling in language.extensions:
                return language
    return None


@lru_cache(maxsize=256)
def of_command(word: str) -> str | None:
    """Return the name of the language whose toolchain has this command.

    Plain runs ask this, so it validates nothing, and parses only the files that spell the word
    as `"word"` or `tools.word`.
    """
    for name, text in _texts().items():
        if f'"{word}"' in text or f"tools.{word}" in text:
            toolchain = _document(name)["toolchain"]
            if word in toolchain["programs"] or word in toolchain["tools"]:
                return name
    return None
