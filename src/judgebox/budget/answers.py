"""Finds a tool's answer lines in its output, fast enough to keep up with it."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from judgebox.budget.tool.output import Write
from judgebox.errors import InputError


def watcher(pattern: str, found: Callable[[str], None]) -> Write:
    """Return a function that takes output and calls `found` with its last matching line."""
    try:
        search = re.compile(pattern).search
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"--answer {pattern!r} is no regular expression: {error}") from None
    literals = _required_literals(pattern)

    def watch(data: bytes) -> None:
        if literals is None or any(_contains(data, literal) for literal in literals):
            lines = data.decode(errors="surrogateescape").replace("\r\n", "\n").split("\n")[-2::-1]
            if line := next(filter(search, filter(None, lines)), None):
                found(line)

    return watch


def _contains(data: bytes, literal: bytes) -> bool:
    """Test for single bytes first: that is ten times as fast, and most output lacks one."""
    return all(byte in data for byte in literal[:8]) and literal in data


def _required_literals(pattern: str) -> list[bytes] | None:
    """Return literals of which every match has one, or None, to filter output before `re`."""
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
            choices.append([literal for branch in branches for literal in branch or ()])
    return max(filter(None, choices), key=lambda literals: min(map(len, literals)), default=None)
