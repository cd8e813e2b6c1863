"""Readers that all yield one `Problem`."""

import os
from collections.abc import Iterable
from pathlib import Path

from judgebox.errors import InputError
from judgebox.problems.cases import read_cases
from judgebox.problems.plain import read_plain
from judgebox.problems.problem import Case, Problem, Test

__all__ = ["Case", "Problem", "Test", "load_problem"]


def load_problem(
    problem: str | os.PathLike[str] | Iterable[Case], *, raw_input: bool = False
) -> Problem:
    """Read a folder or a zip of tests, or cases. Raises `InputError` unless every test is clear.

    Text in files is cleaned as it is read; `raw_input` keeps the bytes of the inputs.
    """
    if not isinstance(problem, str | os.PathLike):
        return read_cases(problem)
    if not os.fspath(problem):
        raise InputError("the path of the tests is empty; give a folder or a zip")
    return read_plain(Path(os.fsdecode(problem)), raw_input=raw_input)
