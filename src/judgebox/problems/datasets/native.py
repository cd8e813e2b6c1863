"""judgebox's own record: a list of tests, beside any of the judging options."""

from dataclasses import replace
from typing import Any

from judgebox.errors import InputError
from judgebox.limits import limits_from_json
from judgebox.problems.datasets.base import Fields, Task, field, problem_of
from judgebox.problems.problem import Case

_TEST_KEYS = {"input", "answer", "output", "code", "name"}


def recognises(fields: Fields) -> bool:
    return "tests" in fields


def read(fields: Fields) -> Task:
    problem = problem_of([_case(test) for test in field(fields, "tests", list)])
    return Task(
        replace(problem, limits=limits_from_json(field(fields, "limits", dict, {}))),
        field(fields, "prompt", str, ""),
        field(fields, "language", str, "") or None,
        options={key: x for key, x in fields.items() if key not in ("limits", "language")},
    )


def _case(test: Any) -> Case:
    if not isinstance(test, dict) or test.keys() - _TEST_KEYS:
        raise InputError("each of its tests must be an object of input, answer, code and name")
    return Case(**{key.replace("output", "answer"): x for key, x in test.items() if x is not None})
