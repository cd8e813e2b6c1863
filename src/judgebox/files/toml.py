"""A TOML file that a person wrote, whose faults are named by file, line and key."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from judgebox.errors import InputError
from judgebox.files.entry import Entry
from judgebox.files.text import clean_text, printable
from judgebox.units import KiB, format_size

MAX_SIZE = 64 * KiB

Key = tuple[str | int, ...]
"""The way to a value: names in tables, and positions in lists."""

_TOKEN = re.compile(
    r"""  "{3} (?:\\.|[^\\])*? "{3,5} | '{3} .*? '{3,5} | " (?:\\.|[^"\\])* " | ' [^']* '
        | \# [^\n]* | [][{}\n]""",
    re.VERBOSE | re.DOTALL,
)


class TomlFile:
    """A parsed file. Raises `InputError` for one that is too large or is no TOML."""

    def __init__(self, entry: Entry) -> None:
        self.label = entry.label
        if entry.size > MAX_SIZE:
            raise InputError(
                f"{self.label} is above the maximum of {format_size(MAX_SIZE)}; shrink it"
            )
        data = b"".join(clean_text([entry.read()]))
        try:
            self._text = data.decode()
            self.document = tomllib.loads(self._text)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{self.label}, line {line}: save the file as UTF-8") from None
        except RecursionError:
            raise InputError(f"{self.label} is nested too deeply; flatten it") from None
        except ValueError as error:
            raise self._syntax_fault(str(error)) from None

    def _syntax_fault(self, message: str) -> InputError:
        lines = self._text.removesuffix("\n").split("\n")
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", message)
        number = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
        reason = message[: place.start()] if place else message
        quoted = printable(f"({reason[:200]}): {lines[number - 1].strip()[:80]}")
        return InputError(
            f"{self.label}, line {number} is not valid TOML {quoted}; "
            'write key = value, with text in "straight quotes"'
        )

    def has(self, key: Key) -> bool:
        """Tell whether the file sets a key."""
        return _has(self.document, key)

    def fault(self, key: Key, message: str) -> InputError:
        """Return the error for a key. One that is missing is placed at the table that lacks it."""
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:]
        while key and not self.has(key):
            key = key[:-1]
        line = f", line {self._line_of(key)}" if key else ""
        return InputError(f"{self.label}{line}: {printable(f'{name[:200]}: {message}')}")

    def unknown(self, key: Key, known: Iterable[str]) -> InputError:
        """Return the error for a key that means nothing, with the one that was likely meant."""
        close = get_close_matches(str(key[-1]).lower()[:200], names := list(known), n=1)
        cure = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(names)}"
        return self.fault(key, f"unknown key; {cure}")

    @contextmanager
    def blaming(self, key: Key) -> Iterator[None]:
        """Turn an `InputError` in the block into the fault of a key."""
        try:
            yield
        except InputError as error:
            raise self.fault(key, str(error)) from None

    def _line_of(self, key: Key) -> int:
        """tomllib keeps no positions, so find the first statement after which the key is set."""
        ends, depth = [0], 0
        for token in _TOKEN.finditer(self._text):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if token[0] == "\n" and not depth:
                ends.append(token.end())
        index = bisect_left(ends, True, key=lambda end: _has(tomllib.loads(self._text[:end]), key))
        return self._text.count("\n", 0, ends[index - 1]) + 1


def _has(value: Any, key: Key) -> bool:
    try:
        for part in key:
            value = value[part]
    except (LookupError, TypeError):
        return False
    return True
