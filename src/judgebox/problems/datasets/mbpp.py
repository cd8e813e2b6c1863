"""MBPP, full or sanitized: a list of asserts."""

from judgebox.errors import InputError
from judgebox.problems.datasets.base import Fields, Task, field, problem_of, text_list
from judgebox.problems.problem import Case


def recognises(fields: Fields) -> bool:
    return "test_list" in fields


def read(fields: Fields) -> Task:
    if not (tests := text_list(fields, "test_list")):
        raise InputError("it has no tests")
    setup = [*text_list(fields, "test_imports", []), field(fields, "test_setup_code", str, "")]
    return Task(problem_of([Case(code="\n".join([*setup, *tests]))]), language="python")
