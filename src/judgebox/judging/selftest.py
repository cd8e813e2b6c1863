"""Proof that a language works here: its own small program, judged like any other."""

from judgebox.errors import JudgeboxError
from judgebox.judging.judge import judge
from judgebox.judging.options import Options
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.languages.source import Source
from judgebox.problems.problem import Case
from judgebox.results import Verdict
from judgebox.sandbox.runner import Runner

_SUM = Case(input="20 22\n", answer="42\n")


def self_test(runner: Runner, language_name: str, toolchains: Overrides) -> str | None:
    """Return what is wrong with a language on this host, or None if nothing is."""
    source = Source(catalog.named(language_name).self_test, language_name)
    try:
        judgement = judge(runner, source, [_SUM], Options(), toolchains)
    except JudgeboxError as error:
        return str(error)
    if judgement.verdict == Verdict.AC:
        return None
    return f"its self-test is {judgement.verdict}: {judgement.message}"
