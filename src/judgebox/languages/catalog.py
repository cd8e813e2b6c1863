"""The registry of languages: one TOML file each, built in or a user's, read on first use."""

import os
import re
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.languages.definition import Language
    from judgebox.languages.user_definitions import UserDefinition

_FOLDER = os.path.join(os.path.dirname(__file__), "definitions")
_COMMON = os.path.join(_FOLDER, "common")


@cache
def _texts(folder: str = _FOLDER) -> Mapping[str, str]:
    texts = {}
    for name, extension in sorted(map(os.path.splitext, os.listdir(folder))):
        if extension == ".toml":
            with open(f"{folder}/{name}.toml", encoding="utf-8") as file:
                texts[name] = file.read()
    return texts


@cache
def _document(name: str, folder: str = _FOLDER) -> dict[str, Any]:
    import tomllib

    return with_base(tomllib.loads(_texts(folder)[name]))


def with_base(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return a definition merged over the file of `definitions/common` that it `extends`."""
    own = dict(document)
    if (base := own.pop("extends", None)) is None:
        return own
    if str(base) not in _texts(_COMMON):
        raise InputError(f"choose from {', '.join(_texts(_COMMON))}")
    return merge(_document(base, _COMMON), own)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two definitions. Tables merge key by key; any other value is replaced whole."""
    merged = dict(base)
    for name, value in changes.items():
        are_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = merge(base[name], value) if are_tables else value
    return merged


def _user_folders() -> list[str]:
    """Return the folders of users' files, the one that overrides all others first."""
    folders = list(filter(None, os.environ.get("JUDGEBOX_LANGUAGES", "").split(os.pathsep)))
    # platformdirs would slow every start. A relative path could lead among submissions.
    homes = (os.environ.get("XDG_CONFIG_HOME", ""), os.path.expanduser("~/.config"))
    own = [f"{home}/judgebox/languages" for home in homes if os.path.isabs(home)][:1]
    return [*map(os.path.expanduser, folders), *filter(os.path.isdir, own)]


@cache
def _user_files() -> Mapping[str, list[str]]:
    """Return each language's files, the one that overrides all others last."""
    files: dict[str, list[str]] = {}
    for folder in reversed(_user_folders()):
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            raise InputError(
                f"cannot read the languages in {folder!r}: {error.strerror}; "
                "JUDGEBOX_LANGUAGES takes readable folders, separated by colons"
            ) from None
        for file in names:
            name, extension = os.path.splitext(file.lower().removesuffix(".txt"))
            if extension == ".toml" and not name.startswith("."):
                path = os.path.abspath(os.path.join(folder, file))
                if not re.fullmatch(r"[a-z][a-z0-9_+#.-]{0,39}", name):
                    raise InputError(f"{path!r} has no language's name; call it like lua5.4.toml")
                files.setdefault(name, []).append(path)
    return files


def _names() -> list[str]:
    """Return the built-in languages, then those added. The first to claim something has it."""
    return [*_texts(), *sorted(_user_files().keys() - _texts().keys())]


def _user_definition(name: str) -> "UserDefinition":
    from judgebox.languages.user_definitions import UserDefinition

    return UserDefinition(name, _document(name) if name in _texts() else {}, _user_files()[name])


def _read(name: str) -> "Language":
    from judgebox.languages.definition import parse_language

    if name in _user_files():
        return _user_definition(name).language
    return parse_language(name, _document(name))


@cache
def load(name: str) -> "Language":
    """Return the language with exactly this name. Raises `InputError` for a user's bad file."""
    if name not in _user_files():
        return _read(name)
    definition = _user_definition(name)
    definition.check_values({other: partial(_read, other) for other in _names()})
    return definition.language


@cache
def languages() -> "Mapping[str, Language]":
    """Return every language by its own name."""
    return {name: load(name) for name in _names()}


def named(name: str) -> "Language":
    """Return the language with this name, else with this alias, in any letter case."""
    wanted = name.lower() if isinstance(name, str) else None
    if wanted in languages():
        return languages()[name.lower()]
    for language in languages().values():
        if wanted in map(str.lower, language.aliases):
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

    Plain runs ask this, so of the built-in files it parses only those that spell the word as
    `"word"` or `tools.word`.
    """
    for name in _names():
        if name in _user_files():
            spec = load(name).toolchain
            if word in spec.programs or word in spec.tools:
                return name
        elif f'"{word}"' in _texts()[name] or f"tools.{word}" in _texts()[name]:
            toolchain = _document(name)["toolchain"]
            if word in toolchain["programs"] or word in toolchain["tools"]:
                return name
    return None
