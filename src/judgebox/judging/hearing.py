"""One submission's way through a problem's tests, and what its caller hears of that."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from judgebox.blobs import Blob, Spool
from judgebox.errors import HostError
from judgebox.judging.grading import Grading, score_of
from judgebox.judging.programs import Runnable
from judgebox.judging.protocols import Finding
from judgebox.judging.trial import Trial
from judgebox.judging.verdicts import PASSING, overall_verdict
from judgebox.limits import ResolvedLimits
from judgebox.problems.problem import Problem, Test
from judgebox.results import CaseResult, Judgement, Run, Verdict
from judgebox.units import KiB

_GLIMPSE = 4 * KiB


class Observer:
    """Hears of a judgement's progress, on the judging thread. This one lets it pass."""

    def compiling(self, language: str, limits: ResolvedLimits, test_names: list[str]) -> None:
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
    trim: Callable[[Run], Run] = lambda run: run
    """Gives what is to be kept of a run whose output has been checked."""
    may_be_old: bool = False
    """Whether the submission is the jury's: see `compile_program`."""


class Hearing:
    """`in_force` names the isolation and the limiter, for a test that leaves no run."""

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
        """Judge until a test fails."""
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
        self, judgement: Callable[..., Judgement], grader: Runnable | None, limits: ResolvedLimits
    ) -> Judgement:
        """Judge the tests that the groups' rules need."""
        assert self._problem.scoring
        grading = Grading(self._judge, self._goes_on, grader, limits)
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
            run = self._inquiry.trim(run)
            stdout, stderr = self._spool.keep(run.stdout_blob), self._spool.keep(run.stderr_blob)
        else:
            size = 0 if finding.verdict in PASSING else _GLIMPSE
            stdout, stderr = Blob(run.stdout_blob.head(size)), Blob(run.stderr_blob.tail(size))
        outcome = (
            replace(run, stdout_blob=stdout, stderr_blob=stderr),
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
            feedback=finding.message,
            **{field.name: getattr(run, field.name) for field in fields(run)},
        )
