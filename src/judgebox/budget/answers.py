"""Finding the lines that are a tool's answer, at the speed of its output."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from judgebox.budget.output import Write
from judgebox.errors import InputError


def watcher(pattern: str, found: Callable[[str], None]) -> Write:
    """Return what calls `found` with the last of any lines in which `pattern` is found."""
    try:
        search = re.compile(pattern).search
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"--answer {pattern!r} is no regular expression: {error}") from None
    clues = _clues(pattern)

    def watch(data: bytes) -> None:
        if clues is None or any(_holds(data, clue) for clue in clues):
            lines = data.decode(errors="surrogateescape").replace("\r\n", "\n").split("\n")[-2::-1]
            if line := next(filter(search, filter(None, lines)), None):
                found(line)

    return watch


def _holds(data: bytes, clue: bytes) -> bool:
    """A single byte is found ten times as fast as a word, and most output lacks one of them."""
    return all(byte in data for byte in clue[:8]) and clue in data


def _clues(pattern: str) -> list[bytes] | None:
    """Return words of which every match has one, or None. `re` is too slow to read all output."""
    try:
        parsed = re._parser.parse(pattern)  # type: ignore[attr-defined]
        return None if parsed.state.flags & re.IGNORECASE else _required(parsed)
    except (AttributeError, TypeError, ValueError):  # This Python parses in another way.
        return None


def _required(sequence: Iterable[tuple[Any, Any]]) -> list[bytes] | None:
    choices: list[list[bytes] | None] = []
    word = b""
    for kind, value in sequence:
        word = word + chr(value).encode() if kind.name == "LITERAL" else b""
        if word:
            choices.append([word])
        elif kind.name == "SUBPATTERN" and not value[1]:
            choices.append(_required(value[3]))
        elif kind.name == "BRANCH" and all(branches := list(map(_required, value[1]))):
            choices.append([clue for branch in branches for clue in branch or ()])
    return max(filter(None, choices), key=lambda clues: min(map(len, clues)), default=None)
