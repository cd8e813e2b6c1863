"""A problem with its own programs built, before which any number of submissions are judged."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from judgebox.blobs import Blob, Spool
from judgebox.errors import HostError, InputError
from judgebox.judging import asserts, terms
from judgebox.judging.compile import CompileError, Program, compile_program, unchecked
from judgebox.judging.grading import Grading, score_of
from judgebox.judging.options import Options, quota_for
from judgebox.judging.programs import Builder, Runnable
from judgebox.judging.protocols import PROTOCOLS, Finding, Referee
from judgebox.judging.steps import Workshop
from judgebox.judging.trial import Trial
from judgebox.judging.verdicts import PASSING, overall_verdict
from judgebox.judging.warm import can_be_warm, check_modules, require_importable
from judgebox.languages.layout import Layout, lay_out
from judgebox.languages.overrides import Overrides
from judgebox.languages.submission import Submission
from judgebox.limits import Limits, Quota
from judgebox.problems.problem import Problem, Test
from judgebox.results import CaseResult, Judgement, Run, Status, Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.units import KiB

_GLIMPSE = 4 * KiB


class Observer:
    """Hears of a judgement's progress, on the judging thread. This one lets it pass."""

    def compiling(self, language: str, quota: Quota, test_names: list[str]) -> None:
        """The submission and the problem have been read."""

    def testing(self, name: str) -> None:
        """A test is about to run."""

    def tested(self, result: CaseResult) -> None:
        """A test has its verdict."""


@dataclass(frozen=True, slots=True)
class Inquiry:
    """How much to find out beyond the verdict."""

    goes_on: Callable[[Sequence[CaseResult]], bool] = lambda _: False
    """Whether to run a test that cannot change the verdict, given the results so far."""
    margin: float = 1
    """How many times its limit a run may take before it is stopped."""
    keeps_output: bool = True
    """If not, only a glimpse of each failure's is kept."""


@dataclass(frozen=True, slots=True)
class _Staff:
    checkers: list[Referee]
    interactor: Referee | None
    grader: Runnable | None


class Court:
    """Any number of threads may use it."""

    def __init__(
        self, runner: Runner, problem: Problem, toolchains: Overrides, cancel: Cancellation | None
    ) -> None:
        self.problem = problem
        self._builder = Builder(runner, toolchains, problem.paths, cancel)
        self._lock = threading.Lock()
        self._staff: _Staff | HostError | None = None

    def staff(self) -> _Staff:
        """Return the problem's own programs, built once. Raises `HostError` if they cannot be."""
        with self._lock:
            try:
                self._staff = self._staff or self._build_staff()
            except HostError as error:
                self._staff = error
            if isinstance(self._staff, HostError):
                raise HostError(str(self._staff))
            return self._staff

    def _build_staff(self) -> _Staff:
        checking, grader, build = self.problem.checking, self.problem.grader, self._builder.helper
        referee = PROTOCOLS[checking.protocol]
        return _Staff(
            [referee(build(code), self._staffs_quota()) for code in checking.checkers],
            referee(build(checking.interactor), self._staffs_quota())
            if checking.interactor
            else None,
            build(grader) if grader else None,
        )

    def _staffs_quota(self) -> Quota:
        limits = self.problem.checking.limits
        return Quota.of(limits, Limits(wall_time=(limits.cpu_time or 0) + 1))

    def judge(
        self,
        submission: Submission,
        options: Options,
        observer: Observer | None = None,
        inquiry: Inquiry | None = None,
    ) -> Judgement:
        """Return a submission's judgement. It raises as `judgebox.judging.judge.judge` does."""
        problem, observer = self.problem, observer or Observer()
        too_large = terms.excess(problem.terms, submission)
        submission = terms.under(problem.terms, submission)
        layout, language = lay_out(submission), submission.language
        if language.name not in asserts.LANGUAGES and any(test.script for test in problem.tests):
            raise InputError(f"a test that is code needs a Python submission, not {language.title}")
        quota, workshop = quota_for(language, problem, options), self._builder.workshop(language)
        in_force = {"isolation": workshop.runner.isolation, "limiter": workshop.runner.limiter}
        judgement = partial(
            Judgement,
            score=0.0 if problem.scoring else None,
            tests_passed=0,
            tests_total=len(problem.tests),
            language=language.name,
            limits=quota.as_limits(),
        )
        observer.compiling(language.title, quota, [test.name for test in problem.tests])
        preload = _preload(workshop, options)
        # Running a lone script shows that it compiles, and checking first would cost far more.
        checks_late = preload is not None and len(layout.sources) == 1 and not too_large
        try:
            program = unchecked(layout) if checks_late else _compile(workshop, layout, too_large)
            if isinstance(program, CompileError):
                return _no_program(judgement, program)
            staff = self.staff()
            inquiry = inquiry or Inquiry(lambda _: bool(options.get("all")))
            trial = Trial(
                program=Runnable(submission.label, workshop, language.run, program, preload),
                quota=quota,
                checking=problem.checking,
                checkers=staff.checkers,
                interactor=staff.interactor,
                tolerance=options.get("tolerance"),
                margin=inquiry.margin,
            )
            hearing = _Hearing(problem, trial, inquiry, observer, in_force)
            heard = partial(judgement, compile_output=program.compile_output)
            if problem.scoring:
                result = hearing.scored(heard, staff.grader, self._staffs_quota())
            else:
                result = hearing.pass_or_fail(heard)
            if checks_late and _may_not_compile(result.tests[0], problem):
                program = compile_program(workshop, layout)
            return _no_program(judgement, program) if isinstance(program, CompileError) else result
        except HostError as error:
            return judgement(verdict=Verdict.JE, message=str(error), score=None)


def _preload(workshop: Workshop, options: Options) -> tuple[str, ...] | None:
    if not (options.get("warm") and can_be_warm(workshop.language)):
        return None
    modules = check_modules(options.get("preload", ()))
    require_importable(workshop, modules)
    return modules


def _compile(workshop: Workshop, layout: Layout, too_large: str | None) -> Program | CompileError:
    return CompileError(too_large, "") if too_large else compile_program(workshop, layout)


def _no_program(judgement: Callable[..., Judgement], error: CompileError) -> Judgement:
    return judgement(verdict=Verdict.CE, message=error.message, compile_output=error.compile_output)


def _may_not_compile(first: CaseResult, problem: Problem) -> bool:
    """A script that has begun to run fails with a traceback, and one that has not, with none."""
    if problem.checking.interactor and first.verdict != Verdict.AC:
        return True
    failed = first.status not in (None, Status.OK) and first.verdict != Verdict.WA
    return failed and not first._stderr.head(64).startswith(b"Traceback (most recent call last)")


class _Hearing:
    """One submission's way through the tests."""

    def __init__(
        self,
        problem: Problem,
        trial: Trial,
        inquiry: Inquiry,
        observer: Observer,
        in_force: dict[str, str],
    ) -> None:
        self._problem, self._trial, self._inquiry = problem, trial, inquiry
        self._observer, self._in_force = observer, in_force
        self._results: list[CaseResult] = []
        self._known: dict[Hashable, tuple[Run, Finding]] = {}
        self._spool = Spool()

    def pass_or_fail(self, judgement: Callable[..., Judgement]) -> Judgement:
        failed = False
        for test in self._problem.tests:
            if failed and not self._goes_on():
                break
            result = self._judge(test)
            failed |= result.verdict not in PASSING
            if result.verdict == Verdict.JE and result.status:  # The checker would fail again.
                break
        return self._conclude(judgement, overall_verdict([each.verdict for each in self._results]))

    def scored(
        self, judgement: Callable[..., Judgement], grader: Runnable | None, quota: Quota
    ) -> Judgement:
        assert self._problem.scoring
        grading = Grading(self._judge, self._goes_on, grader, quota)
        try:
            verdict, score = grading.grade(self._problem.scoring)
        except HostError as error:
            return replace(self._conclude(judgement, Verdict.JE), message=str(error), score=None)
        groups = list(grading.groups.values())
        return replace(self._conclude(judgement, verdict), score=score, groups=groups)

    def _goes_on(self) -> bool:
        return self._inquiry.goes_on(self._results)

    def _conclude(self, judgement: Callable[..., Judgement], verdict: Verdict) -> Judgement:
        results = self._results
        return judgement(
            verdict=verdict,
            message=next((each.message for each in results if each.verdict == verdict), ""),
            tests_passed=sum(each.verdict in PASSING for each in results),
            tests=results,
        )

    def _judge(self, test: Test) -> CaseResult:
        self._observer.testing(test.name)
        try:
            run, finding = self._known.get(test.same_as) or self._try(test)
        except HostError as error:
            known: dict[str, Any] = self._in_force
            result = CaseResult(name=test.name, verdict=Verdict.JE, message=str(error), **known)
        else:
            result = self._result(test, run, finding)
        self._results.append(result)
        self._observer.tested(result)
        return result

    def _try(self, test: Test) -> tuple[Run, Finding]:
        run, finding = self._trial.hold(test)
        if self._inquiry.keeps_output:
            stdout, stderr = self._spool.keep(run._stdout), self._spool.keep(run._stderr)
        else:
            size = 0 if finding.verdict in PASSING else _GLIMPSE
            stdout, stderr = Blob(run._stdout.head(size)), Blob(run._stderr.tail(size))
        outcome = (
            replace(run, _stdout=stdout, _stderr=stderr),
            replace(finding, feedback={}, transcript=b""),
        )
        if test.same_as is not None:
            self._known[test.same_as] = outcome
        return outcome

    def _result(self, test: Test, run: Run, finding: Finding) -> CaseResult:
        verdict, message, score = finding.verdict, finding.message, None
        if self._problem.scoring and verdict != Verdict.JE:
            try:
                score = score_of(test.worth, finding)
            except HostError as error:
                verdict, message = Verdict.JE, str(error)
        elif self._problem.checking.protocol == "testlib" and finding.score is not None:
            verdict = verdict if finding.score > 0 else Verdict.WA
        return CaseResult(
            name=test.name,
            verdict=verdict,
            message="" if verdict in PASSING else message or "the checker rejects the output",
            score=score,
            _feedback=finding.message,
            **{field.name: getattr(run, field.name) for field in fields(run)},
        )
