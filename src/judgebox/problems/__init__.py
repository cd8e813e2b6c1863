"""Readers that all yield one `Problem`."""

import os
from collections.abc import Iterable
from pathlib import Path

from judgebox.arguments import StrPath, text_of
from judgebox.errors import InputError
from judgebox.problems.cases import read_cases
from judgebox.problems.packages import read_problem
from judgebox.problems.problem import Case, Problem, Test

__all__ = ["Case", "Problem", "Test", "load_problem"]


def load_problem(
    problem: str | os.PathLike[str] | Iterable[Case],
    *,
    raw_input: bool = False,
    root: StrPath | None = None,
) -> Problem:
    """Read a package, a folder or a zip of tests, or cases. Raises `InputError` unless it is whole.

    Text in files is cleaned as it is read; `raw_input` keeps the bytes of the inputs. A package's
    links may lead into `root`.
    """
    if not isinstance(problem, str | os.PathLike):
        return read_cases(problem)
    if not os.fspath(problem):
        raise InputError("the path of the tests is empty; give a folder or a zip")
    folder = None if root is None else Path(text_of(root, "root"))
    return read_problem(Path(os.fsdecode(problem)), folder, raw_input=raw_input)
