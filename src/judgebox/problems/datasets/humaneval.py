"""HumanEval: the solution completes a prompt, and `check(entry_point)` tests it."""

from judgebox.problems.datasets.base import Fields, Task, field, problem_of
from judgebox.problems.problem import Case


def recognises(fields: Fields) -> bool:
    return "entry_point" in fields and "test" in fields


def read(fields: Fields) -> Task:
    code = f"{field(fields, 'test', str)}\ncheck({field(fields, 'entry_point', str)})\n"
    return Task(problem_of([Case(code=code)]), field(fields, "prompt", str, ""), "python")
