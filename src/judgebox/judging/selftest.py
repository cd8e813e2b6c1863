"""Checking that a language works here, by judging the small program in its definition."""

from judgebox.errors import JudgeboxError
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.languages import catalog
from judgebox.languages.source import Source
from judgebox.problems.problem import Case
from judgebox.results import Verdict

_SUM = Case(input="20 22\n", answer="42\n")


def self_test(builder: ProgramBuilder, language_name: str) -> str | None:
    """Return what is wrong with a language on this host, or None if nothing is."""
    source = Source(catalog.named(language_name).self_test, language_name)
    try:
        judgement = ProblemJudge.load(builder, [_SUM], JudgeOptions()).judge(source)
    except JudgeboxError as error:
        return str(error)
    if judgement.verdict == Verdict.AC:
        return None
    return f"its self-test is {judgement.verdict}: {judgement.message}"
