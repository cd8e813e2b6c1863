"""The one function that judges, for the library and the command line alike."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import partial

from judgebox.blobs import Spool
from judgebox.errors import HostError
from judgebox.judging.compare import check_tolerance, first_difference
from judgebox.judging.compile import CompileError, Program, compile_program
from judgebox.judging.steps import Workshop
from judgebox.judging.verdicts import (
    PASSING,
    Check,
    explain_failure,
    overall_verdict,
    verdict_of,
)
from judgebox.languages.layout import lay_out
from judgebox.languages.overrides import Overrides
from judgebox.languages.source import Source
from judgebox.languages.submission import StrPath, load_submission
from judgebox.languages.toolchain import require
from judgebox.limits import Limits, Quota
from judgebox.problems import load_problem
from judgebox.problems.problem import Case, Test
from judgebox.results import CaseResult, Judgement, Status, Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How to judge. `judgebox.judge` says what each option means."""

    limits: Limits | None = None
    language: str | None = None
    entry: str | None = None
    include: Iterable[StrPath] = ()
    all: bool = False
    tolerance: float | None = None
    raw_input: bool = False

    def __post_init__(self) -> None:
        check_tolerance(self.tolerance)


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
    loaded = load_problem(problem, raw_input=options.raw_input)
    quota = Quota.of(options.limits, loaded.limits)
    hidden = tuple(loaded.paths)
    submission = load_submission(
        source, language=options.language, entry=options.entry, include=options.include, skip=hidden
    )
    layout, language = lay_out(submission), submission.language
    workshop = Workshop(
        runner=runner,
        language=language,
        toolchain=require(language, toolchains.get(language.name)),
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
            result = _judge_test(workshop, program, test, quota, options.tolerance, spool)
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
        if result.verdict not in PASSING and not options.all:
            break

    failures = [result for result in results if result.verdict not in PASSING]
    return judgement(
        verdict=overall_verdict([result.verdict for result in results]),
        message=failures[0].message if failures else "",
        tests_passed=len(results) - len(failures),
        compile_output=program.compile_output,
        tests=results,
    )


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
