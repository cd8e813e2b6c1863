"""The ways in which one test is run. A mode is a module with the functions of `Mode`."""

from judgebox.judging.modes import function_call, interactive, script, standard
from judgebox.judging.modes.base import Mode
from judgebox.languages.definition import Language
from judgebox.problems.problem import Problem, Test

MODES: tuple[Mode, ...] = (function_call, script, interactive, standard)
"""The first that recognises a test runs it."""


def mode_of(problem: Problem, test: Test) -> Mode:
    """Return the mode that runs a test."""
    return next(mode for mode in MODES if mode.recognises(problem, test))


def require_judgeable(language: Language, problem: Problem) -> None:
    """Raise `InputError` if a test's mode cannot honour the language or the problem's checking."""
    for mode in {mode_of(problem, test) for test in problem.tests}:
        mode.require(language, problem)
