"""The one function that judges, for the library and the command line alike."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from judgebox.arguments import StrPath, text_of
from judgebox.errors import InputError
from judgebox.judging.court import Court
from judgebox.judging.hearing import Observer
from judgebox.judging.options import Options, check_options
from judgebox.languages.overrides import Overrides
from judgebox.languages.source import Source
from judgebox.languages.submission import load_submission
from judgebox.problems import load_problem
from judgebox.problems.problem import Case, Problem
from judgebox.problems.programs import own_checker
from judgebox.problems.rules import Checking
from judgebox.results import Judgement
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner


def judge(
    runner: Runner,
    source: StrPath | Source,
    problem: StrPath | Iterable[Case] | Problem,
    options: Options,
    toolchains: Overrides,
    *,
    observer: Observer | None = None,
    cancel: Cancellation | None = None,
) -> Judgement:
    """Compile once, run the tests in order, and give the verdict.

    Raises `InputError` for bad input, `HostError` for a host with no toolchain or no sandbox,
    and `Cancelled`. Any later fault of the host is the verdict JE.
    """
    check_options(options)
    loaded = problem if isinstance(problem, Problem) else problem_for(problem, options)
    submission = load_submission(
        source,
        language=options.get("language"),
        entry=options.get("entry"),
        include=options.get("include", ()),
        skip=loaded.paths,
    )
    return Court(runner, loaded, toolchains, cancel).judge(submission, options, observer)


def problem_for(problem: StrPath | Iterable[Case], options: Options) -> Problem:
    """Return a problem, with the caller's checker in place of its own checking."""
    loaded = load_problem(
        problem, raw_input=options.get("raw_input", False), root=options.get("root")
    )
    if (checker := options.get("checker")) is not None:
        loaded = with_checker(loaded, own_checker(Path(text_of(checker, "the checker"))))
    if options.get("tolerance") is not None and (
        loaded.checking.checkers or loaded.checking.interactor
    ):
        raise InputError("a checker decides on this problem's outputs; leave out --tolerance")
    return loaded


def with_checker(problem: Problem, own: Checking) -> Problem:
    """Return a problem with a caller's checker."""
    if problem.checking.interactor or problem.checking.passes > 1:
        raise InputError("this problem needs its own validator; leave out --checker")
    checking = replace(problem.checking, protocol=own.protocol, checkers=own.checkers)
    return replace(problem, checking=checking)
