"""The usual test: the submission reads an input and writes an output, as streams or files."""

from collections.abc import Mapping

from judgebox.judging.checkers.builtin.compare import Stream
from judgebox.judging.modes.base import Outcome, RunContext, run_passes
from judgebox.languages.definition import Language
from judgebox.problems.problem import Problem, Test


def recognises(problem: Problem, test: Test) -> bool:
    return True


def require(language: Language, problem: Problem) -> None:
    """Every language and every checker will do."""


def run(context: RunContext, test: Test) -> Outcome:
    def run_pass(stdin: Stream, feedback: Mapping[str, bytes]) -> Outcome:
        return context.check(test, context.run(context.job(test, stdin())), stdin, feedback)

    return run_passes(context, test, run_pass)
