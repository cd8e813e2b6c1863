"""Declaring a command's parameters without Typer, whose import takes longer than most runs.

`app` turns these declarations into Typer's, and `parse` reads a well-formed line from them alone.
"""

import os
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args, get_origin


class Option:
    """Stands for `typer.Option` in an annotation, with its flags spelled out."""

    def __init__(
        self,
        *flags: str,
        help: str,
        metavar: str | None = None,
        envvar: str | None = None,
        panel: str | None = None,
    ) -> None:
        self.flags, self.help, self.metavar = flags, help, metavar
        self.envvar, self.panel = envvar, panel


class Rest:
    """Marks the parameter that takes the first word that is no option, and all after it."""

    def __init__(self, metavar: str) -> None:
        self.metavar = metavar


def declared(command: Callable[..., object]) -> dict[str, tuple[Any, object]]:
    """Return the type and the marker of each parameter that has one."""
    hints = getattr(command, "__annotations__", {}).items()
    return {name: get_args(hint)[:2] for name, hint in hints if get_origin(hint) is Annotated}


def parse(command: Callable[..., object], line: Sequence[str]) -> dict[str, Any] | None:
    """Return the arguments that Typer would pass to a command with a `Rest`.

    None leaves the line to Typer: it asks for help, is wrong, or is spelled in a rare way.
    """
    arguments: dict[str, Any] = {}
    options: dict[str, tuple[str, Any]] = {}
    rest = None
    for name, (kind, marker) in declared(command).items():
        if isinstance(marker, Rest):
            rest = name
        elif isinstance(marker, Option):
            options |= dict.fromkeys(marker.flags, (name, kind))
            if marker.envvar and (value := os.environ.get(marker.envvar)):
                if kind is not str:
                    return None
                arguments[name] = value
    words = list(line)
    while words and words[0].startswith("-") and (word := words.pop(0)) != "--":
        flag, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
        if flag not in options or not (equals or words):
            return None
        (name, kind), value = options[flag], value if equals else words.pop(0)
        if kind in (str, str | None):
            arguments[name] = value
        elif kind == list[str] | None:
            arguments.setdefault(name, []).append(value)
        elif kind == int | None and value.isascii() and value.isdigit() and len(value) < 20:
            arguments[name] = int(value)
        else:
            return None
    return arguments | {rest: words} if rest and words else None
