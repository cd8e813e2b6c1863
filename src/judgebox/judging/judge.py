"""The one function that judges, for the library and the command line alike."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import TypedDict

from judgebox.arguments import StrPath
from judgebox.blobs import Spool
from judgebox.errors import HostError, InputError
from judgebox.judging.compare import check_tolerance, first_difference
from judgebox.judging.compile import CompileError, Program, compile_program
from judgebox.judging.steps import Workshop
from judgebox.judging.toolchains import toolchain_for
from judgebox.judging.verdicts import (
    PASSING,
    Check,
    explain_failure,
    overall_verdict,
    verdict_of,
)
from judgebox.languages import catalog
from judgebox.languages.definition import Language
from judgebox.languages.layout import lay_out
from judgebox.languages.overrides import Overrides
from judgebox.languages.source import Source
from judgebox.languages.submission import load_submission
from judgebox.limits import MAX_SECONDS, Limits, Quota
from judgebox.problems import load_problem
from judgebox.problems.problem import Case, Problem, Test
from judgebox.results import CaseResult, Judgement, Status, Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner


class Options(TypedDict, total=False):
    """How to judge: the keywords of every entry point. `judgebox.judge` says what each means."""

    limits: Limits | None
    language_limits: Mapping[str, Limits] | None
    time_factors: bool
    language: str | None
    entry: str | None
    include: Iterable[StrPath]
    all: bool
    tolerance: float | None
    raw_input: bool


def check_options(options: Options) -> None:
    """Raise `TypeError` for a keyword that is no option, and `InputError` for a bad value."""
    if unknown := options.keys() - Options.__annotations__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; the options are {known}")
    check_tolerance(options.get("tolerance"))
    Quota.of(options.get("limits"))


class Observer:
    """Hears of a judgement's progress, on the judging thread. This one lets it pass."""

    def compiling(self, language: str, quota: Quota, test_names: list[str]) -> None:
        """The submission and the problem have been read."""

    def testing(self, name: str) -> None:
        """A test is about to run."""

    def tested(self, result: CaseResult) -> None:
        """A test has its verdict."""


def judge(
    runner: Runner,
    source: StrPath | Source,
    problem: StrPath | Iterable[Case],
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
    observer = observer or Observer()
    check_options(options)
    loaded = load_problem(problem, raw_input=options.get("raw_input", False))
    hidden = tuple(loaded.paths)
    submission = load_submission(
        source,
        language=options.get("language"),
        entry=options.get("entry"),
        include=options.get("include", ()),
        skip=hidden,
    )
    layout, language = lay_out(submission), submission.language
    quota = quota_for(language, loaded, options)
    workshop = Workshop(
        runner=runner,
        language=language,
        toolchain=toolchain_for(runner, language, toolchains),
        hidden=hidden,
        cancel=cancel,
    )
    isolation, limiter = runner.isolation, runner.limiter
    judgement = partial(
        Judgement,
        tests_passed=0,
        tests_total=len(loaded.tests),
        language=language.name,
        limits=quota.as_limits(),
    )

    observer.compiling(language.title, quota, [test.name for test in loaded.tests])
    try:
        program = compile_program(workshop, layout)
    except HostError as error:
        return judgement(verdict=Verdict.JE, message=str(error))
    if isinstance(program, CompileError):
        return judgement(
            verdict=Verdict.CE, message=program.message, compile_output=program.compile_output
        )

    results, spool = [], Spool()
    for test in loaded.tests:
        observer.testing(test.name)
        try:
            result = _judge_test(workshop, program, test, quota, options.get("tolerance"), spool)
        except HostError as error:
            result = CaseResult(
                name=test.name,
                verdict=Verdict.JE,
                message=str(error),
                isolation=isolation,
                limiter=limiter,
            )
        results.append(result)
        observer.tested(result)
        if result.verdict not in PASSING and not options.get("all"):
            break

    failures = [result for result in results if result.verdict not in PASSING]
    return judgement(
        verdict=overall_verdict([result.verdict for result in results]),
        message=failures[0].message if failures else "",
        tests_passed=len(results) - len(failures),
        compile_output=program.compile_output,
        tests=results,
    )


def quota_for(language: Language, problem: Problem, options: Options) -> Quota:
    """Return the limits of each test. A time stated for the language is never multiplied."""
    factor = language.time_factor if options.get("time_factors") else 1
    return Quota.of(
        _limits_of(language, options.get("language_limits"), "language_limits"),
        _slowed(options.get("limits"), factor),
        _limits_of(language, problem.language_limits, "the problem's limits"),
        _slowed(problem.limits, factor),
        _slowed(Limits(cpu_time=Quota.of().cpu_time), factor),
    )


def _slowed(limits: Limits | None, factor: float) -> Limits | None:
    if limits is None or factor == 1:
        return limits
    cpu_time, wall_time = (
        seconds and min(float(f"{seconds * factor:.12g}"), MAX_SECONDS)
        for seconds in (limits.cpu_time, limits.wall_time)
    )
    return replace(limits, cpu_time=cpu_time, wall_time=wall_time)


def _limits_of(language: Language, given: Mapping[str, Limits] | None, label: str) -> Limits | None:
    """Pick a language's limits. Every name is checked, since a misspelt one changes verdicts."""
    if given is None:
        return None
    if not isinstance(given, Mapping) or not all(isinstance(x, Limits) for x in given.values()):
        raise InputError(f"{label} must be like {{'java': judgebox.Limits(cpu_time=3)}}")
    try:
        by_name = {catalog.named(name).name: limits for name, limits in given.items()}
    except InputError as error:
        raise InputError(f"in {label}, {error}") from None
    if len(by_name) < len(given):
        raise InputError(f"in {label}, one language has two of the names {list(given)}; keep one")
    return by_name.get(language.name)


def _judge_test(
    workshop: Workshop,
    program: Program,
    test: Test,
    quota: Quota,
    tolerance: float | None,
    spool: Spool,
) -> CaseResult:
    step = workshop.language.run
    run = workshop.run(step, quota, program.files, program.values, stdin=test.input())
    check, message = Check.NOT_CHECKED, ""
    if run.status != Status.OK:
        message = explain_failure(run, quota)
    elif test.answer is not None:
        difference = first_difference(run._stdout.chunks, test.answer, tolerance=tolerance)
        check, message = (Check.MATCHES, "") if difference is None else (Check.DIFFERS, difference)
    run = replace(run, _stdout=spool.keep(run._stdout), _stderr=spool.keep(run._stderr))
    return CaseResult(
        name=test.name,
        verdict=verdict_of(run.status, check),
        message=message,
        **{field.name: getattr(run, field.name) for field in fields(run)},
    )
