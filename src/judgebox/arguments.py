"""Checking the arguments that several public functions take alike."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from judgebox.errors import InputError

StrPath = str | os.PathLike[str]

_TRUE = ("1", "true", "t", "yes", "y", "on")
_FALSE = ("", "0", "false", "f", "no", "n", "off")


def text_of(value: Any, name: str) -> str:
    """Return a `str` or a path as text."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        raise InputError(f"{name} must be a str or a path, not {value!r}")
    return text


def texts_of(values: Any, name: str, example: str) -> list[str]:
    """Return a list of texts. A lone string is refused, as it would be taken letter by letter."""
    if type(values) is not list and (
        isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable)
    ):
        raise InputError(f"{name} must be a list, not {type(values).__name__}, as in {example}")
    return [each if type(each) is str else text_of(each, f"each item of {name}") for each in values]


def command_words(command: Any) -> list[str]:
    """Return a command's program and arguments."""
    words = texts_of(command, "the command", '["python3", "a.py"]; no shell splits it')
    if not words:
        raise InputError("the command is empty; give the program and its arguments")
    return words


def is_switched_on(variable: str) -> bool:
    """Read a boolean from the environment. Unset or empty is false."""
    value = os.environ.get(variable, "").strip().lower()
    if value not in (*_TRUE, *_FALSE):
        raise InputError(f"{variable} takes true or false, not {value!r}; set it to 1 or 0")
    return value in _TRUE


def variables_of(env: Any) -> dict[str, str]:
    """Return the variables of an environment."""
    if not isinstance(env, Mapping):
        raise InputError('env must map names to values, as in {"DEBUG": "1"}')
    return {
        text_of(name, "a name in env"): text_of(value, f"env[{name!r}]")
        for name, value in env.items()
    }
