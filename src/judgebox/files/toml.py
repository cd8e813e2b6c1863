"""Reading a user's TOML file, with errors that name the file and the key."""

import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from judgebox.errors import InputError
from judgebox.files.entry import Entry
from judgebox.files.text import printable
from judgebox.units import KiB

MAX_SIZE = 64 * KiB

Key = tuple[str | int, ...]
"""The path to a value: names in tables, and positions in lists."""


class TomlFile:
    """A parsed file. Raises `InputError` for one that is too large or is not TOML."""

    def __init__(self, entry: Entry) -> None:
        self.label = entry.label
        try:
            self.document = tomllib.loads(entry.read_text(MAX_SIZE))
        except InputError:
            raise
        except RecursionError:
            raise InputError(f"{self.label} is nested too deeply; flatten it") from None
        except ValueError as error:
            raise InputError(
                f"{self.label} is not valid TOML: {printable(str(error)[:200])}; "
                'write key = value in UTF-8, with text in "straight quotes"'
            ) from None

    def has(self, key: Key) -> bool:
        """Tell whether the file sets a key."""
        value: Any = self.document
        try:
            for part in key:
                value = value[part]
        except (LookupError, TypeError):
            return False
        return True

    def error(self, key: Key, message: str) -> InputError:
        """Return an error about a key."""
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:]
        return InputError(f"{self.label}: {printable(f'{name[:200]}: {message}')}")

    def unknown(self, key: Key, known: Iterable[str]) -> InputError:
        """Return the error for an unknown key, with the one that was likely meant."""
        close = get_close_matches(str(key[-1]).lower()[:200], names := list(known), n=1)
        cure = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(names)}"
        return self.error(key, f"unknown key; {cure}")

    @contextmanager
    def checking(self, key: Key) -> Iterator[None]:
        """Add the file and the key to an `InputError` that the block raises."""
        try:
            yield
        except InputError as error:
            raise self.error(key, str(error)) from None
