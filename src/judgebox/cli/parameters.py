"""Declaring a command's parameters without Typer, whose import takes longer than most runs.

`app` turns these declarations into Typer's, and `parse` reads a well-formed line from them alone.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from typing import Annotated, Any, get_args, get_origin

Command = Callable[..., object]


class Option:
    """Stands for `typer.Option` in an annotation, with its flags spelled out."""

    def __init__(
        self, *flags: str, help: str, metavar: str | None = None, envvar: str | None = None
    ) -> None:
        self.flags, self.help, self.metavar, self.envvar = flags, help, metavar, envvar
        self.panel: str | None = None


class Rest:
    """Marks the parameter that takes the first word that is no option, and all after it."""

    def __init__(self, metavar: str) -> None:
        self.metavar = metavar


class Group:
    """Options that a command takes as one parameter, and that its help shows in one panel.

    A subclass declares each as an attribute with a default. Names are unique across a command.
    """

    def __init_subclass__(cls, panel: str) -> None:
        for hint in cls.__annotations__.values():
            get_args(hint)[1].panel = panel

    def __init__(self, arguments: Mapping[str, object]) -> None:
        for name in type(self).__annotations__:
            setattr(self, name, arguments.get(name, getattr(self, name)))


def flattened(command: Command) -> list[Parameter]:
    """Return a command's parameters, with the options of each group in its place."""
    parameters = []
    for each in signature(command).parameters.values():
        if group := _group_of(each):
            parameters += [
                Parameter(name, each.KEYWORD_ONLY, default=getattr(group, name), annotation=hint)
                for name, hint in group.__annotations__.items()
            ]
        else:
            parameters.append(each.replace(kind=each.KEYWORD_ONLY))
    return parameters


def call(command: Command, arguments: Mapping[str, object]) -> object:
    """Call a command with the arguments for its flattened parameters."""
    own: dict[str, object] = {}
    for name, each in signature(command).parameters.items():
        if group := _group_of(each):
            own[name] = group(arguments)
        elif name in arguments:
            own[name] = arguments[name]
    return command(**own)


def _group_of(parameter: Parameter) -> type[Group] | None:
    hint = parameter.annotation
    return hint if isinstance(hint, type) and issubclass(hint, Group) else None


def declared(parameter: Parameter) -> tuple[Any, object]:
    """Return a parameter's type and its marker, if it has one."""
    hint = parameter.annotation
    return get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, None)


def parse(command: Command, line: Sequence[str]) -> dict[str, Any] | None:
    """Return the arguments that Typer would find for a command with a `Rest`.

    None leaves the line to Typer: it asks for help, is wrong, or is spelled in a rare way.
    """
    arguments: dict[str, Any] = {}
    options: dict[str, tuple[str, Any]] = {}
    parameters, rest = flattened(command), None
    for each in parameters:
        kind, marker = declared(each)
        if isinstance(marker, Rest):
            rest = each.name
        elif isinstance(marker, Option):
            options |= dict.fromkeys(marker.flags, (each.name, kind))
            if marker.envvar and (value := os.environ.get(marker.envvar)):
                if kind is not str and (kind, value) != (bool, "1"):
                    return None
                arguments[each.name] = kind(value)
    words = list(line)
    if not (rest and _take_options(words, options, arguments) and words):
        return None
    arguments[rest] = words
    required = {each.name for each in parameters if each.default is each.empty}
    return arguments if required <= arguments.keys() else None


def _take_options(
    words: list[str], options: Mapping[str, tuple[str, Any]], arguments: dict[str, Any]
) -> bool:
    """Move the leading options from `words` to `arguments`. Tell whether all were plain."""
    while words and words[0].startswith("-") and (word := words.pop(0)) != "--":
        flag, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
        if flag not in options or not (equals or words):
            return False
        name, kind = options[flag]
        if kind is bool and not equals:
            arguments[name] = True
            continue
        value = value if equals else words.pop(0)
        if kind in (str, str | None):
            arguments[name] = value
        elif kind == list[str] | None:
            arguments.setdefault(name, []).append(value)
        elif kind == int | None and value.isascii() and value.isdigit() and len(value) < 20:
            arguments[name] = int(value)
        else:
            return False
    return True
