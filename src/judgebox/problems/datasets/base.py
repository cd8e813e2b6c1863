"""What a data set's reader is, and what readers share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from judgebox.errors import InputError
from judgebox.problems.cases import read_cases
from judgebox.problems.comparison import EXACT, Comparison
from judgebox.problems.problem import Case, Problem

Fields = Mapping[str, Any]

_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}


@dataclass(frozen=True, slots=True)
class Task:
    """A problem, with the prompt that a sample's completion continues, and its language."""

    problem: Problem
    prompt: str = ""
    language: str | None = None
    options: Fields | None = None
    """Fields among which are judging options, for those that the caller does not state."""
    record: Fields | None = None
    """What it was read from, unless that was a folder or a zip."""


class Dataset(Protocol):
    """The reader of one benchmark's records."""

    def recognises(self, fields: Fields) -> bool:
        """Tell whether a record is this benchmark's."""

    def read(self, fields: Fields) -> Task:
        """Return a record's task. Raises `InputError`."""


def field(fields: Any, key: str, kind: type, default: Any = None) -> Any:
    """Return a field, or the default if it is missing. Raises `InputError` for another type."""
    value = fields.get(key) if isinstance(fields, Mapping) else None
    value = default if value is None else value
    if not isinstance(value, kind):
        raise InputError(f"its {key} must be {_KINDS[kind]}")
    return value


def text_list(fields: Any, key: str, default: Any = None) -> list[str]:
    """Return a field that is a list of texts."""
    values: list[Any] = field(fields, key, list, default)
    if not all(isinstance(each, str) for each in values):
        raise InputError(f"its {key} must be a list of texts")
    return values


def paired(inputs: list[Any], outputs: list[Any]) -> list[tuple[Any, Any]]:
    """Return each input with its output. Raises `InputError` if their numbers differ."""
    if len(inputs) != len(outputs):
        raise InputError(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
    return list(zip(inputs, outputs, strict=True))


def problem_of(cases: list[Case], how: Comparison = EXACT) -> Problem:
    """Return the problem of some cases, whose outputs are compared as `how` says."""
    if not cases:
        raise InputError("it has no tests")
    problem = read_cases(cases)
    return replace(problem, tests=[replace(test, comparison=how) for test in problem.tests])
