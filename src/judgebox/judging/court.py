"""A problem with its own programs built, before which any number of submissions are judged."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from judgebox.errors import HostError
from judgebox.judging import asserts, terms
from judgebox.judging.compile import CompileError, compile_program, unchecked
from judgebox.judging.hearing import Hearing, Inquiry, Observer
from judgebox.judging.options import Options, limits_for
from judgebox.judging.programs import Builder, Runnable
from judgebox.judging.protocols import PROTOCOLS, Referee
from judgebox.judging.steps import Workshop
from judgebox.judging.trial import Trial
from judgebox.judging.warm import can_be_warm, check_modules, require_importable
from judgebox.languages.layout import lay_out
from judgebox.languages.overrides import Overrides
from judgebox.languages.submission import Submission
from judgebox.limits import Limits, ResolvedLimits, public_limits, resolve_limits
from judgebox.problems.problem import Problem
from judgebox.results import CaseResult, Judgement, Status, Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner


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

    def _staffs_quota(self) -> ResolvedLimits:
        limits = self.problem.checking.limits
        return resolve_limits(limits, Limits(wall_time=(limits.cpu_time or 0) + 1))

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
        asserts.require_python(language, problem.tests)
        limits = limits_for(language, problem, options)
        workshop = self._builder.workshop(language, submission.building.beside)
        in_force = {"isolation": workshop.runner.isolation, "limiter": workshop.runner.limiter}
        judgement = partial(
            Judgement,
            score=0.0 if problem.scoring else None,
            tests_passed=0,
            tests_total=len(problem.tests),
            language=language.name,
            limits=public_limits(limits),
        )
        observer.compiling(language.title, limits, [test.name for test in problem.tests])
        if too_large:
            return judgement(verdict=Verdict.CE, message=too_large)
        inquiry = inquiry or Inquiry(lambda _: bool(options.get("all")))
        preload = _preload(workshop, options)
        compiled = partial(compile_program, workshop, layout, may_be_old=inquiry.may_be_old)
        # Running a lone script shows that it compiles, and checking first would cost far more.
        checks_late = preload is not None and len(layout.sources) == 1
        try:
            program = unchecked(layout) if checks_late else compiled()
            if isinstance(program, CompileError):
                return _no_program(judgement, program)
            staff = self.staff()
            trial = Trial(
                program=Runnable(submission.label, workshop, language.run, program, preload),
                limits=limits,
                checking=problem.checking,
                checkers=staff.checkers,
                interactor=staff.interactor,
                tolerance=options.get("tolerance"),
                margin=inquiry.margin,
            )
            hearing = Hearing(problem, trial, inquiry, observer, in_force)
            heard = partial(judgement, compile_output=program.compile_output)
            if problem.scoring:
                result = hearing.scored(heard, staff.grader, self._staffs_quota())
            else:
                result = hearing.pass_or_fail(heard)
            if checks_late and _may_not_compile(result.tests[0], problem):
                program = compiled()
            return _no_program(judgement, program) if isinstance(program, CompileError) else result
        except HostError as error:
            return judgement(verdict=Verdict.JE, message=str(error), score=None)


def _preload(workshop: Workshop, options: Options) -> tuple[str, ...] | None:
    if not (options.get("warm") and can_be_warm(workshop.language)):
        return None
    modules = check_modules(options.get("preload", ()))
    require_importable(workshop, modules)
    return modules


def _no_program(judgement: Callable[..., Judgement], error: CompileError) -> Judgement:
    return judgement(
        verdict=Verdict.CE,
        message=error.message,
        compile_output=error.compile_output,
        compile_status=error.status,
    )


def _may_not_compile(first: CaseResult, problem: Problem) -> bool:
    """A script that has begun to run fails with a traceback, and one that has not, with none."""
    if problem.checking.interactor and first.verdict != Verdict.AC:
        return True
    failed = first.status not in (None, Status.OK) and first.verdict != Verdict.WA
    return failed and not first.stderr_blob.head(64).startswith(
        b"Traceback (most recent call last)"
    )
