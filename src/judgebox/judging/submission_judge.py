"""Taking one submission through a problem's tests to its judgement."""

from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from typing import Protocol

from judgebox.blobs import Blob, Spool
from judgebox.errors import HostError
from judgebox.judging.checkers.base import CheckResult
from judgebox.judging.problem_programs import ProblemPrograms
from judgebox.judging.programs.compile import CompileError
from judgebox.judging.scoring import Grade, GroupScorer, fails_without_scores, grade_of
from judgebox.judging.verdicts import PASSING, overall_verdict, with_report
from judgebox.limits import ResolvedLimits, public_limits
from judgebox.problems.problem import Test
from judgebox.results import CaseResult, Judgement, Run, Verdict
from judgebox.units import KiB

_EXCERPT = 4 * KiB
_RUN_FIELDS = [field.name for field in fields(Run)]


class TestRunner(Protocol):
    """Compiles one submission and runs it on tests: in the sandbox, or in a container."""

    language: str
    title: str
    limits: ResolvedLimits
    isolation: str
    limiter: str
    compile_output: str

    def compile(self) -> None:
        """Make the submission ready to run. Raises `CompileError` or `HostError`."""

    def run(self, test: Test) -> tuple[Run | CaseResult, CheckResult]:
        """Return a test's figures and outputs, and its verdict. It raises as `compile` does."""


class Observer:
    """Follows a judgement on the judging thread, and chooses what is kept. This one keeps all."""

    def compiling(self, language: str, limits: ResolvedLimits, test_names: list[str]) -> None:
        """Called once the submission and the problem have been read."""

    def testing(self, name: str) -> None:
        """Called before a test runs."""

    def tested(self, result: CaseResult) -> None:
        """Called when a test has its verdict."""

    def keep(self, result: CaseResult) -> CaseResult:
        """Return the result with as much of its outputs as the judgement should hold."""
        return result

    def wants_more(self, results: Sequence[CaseResult]) -> bool:
        """Tell whether to run a test that can no longer change the verdict."""
        return False


class ExcerptObserver(Observer):
    """Keeps only an excerpt of the outputs of failures, for judging in bulk."""

    def keep(self, result: CaseResult) -> CaseResult:
        size = 0 if result.verdict in PASSING else _EXCERPT
        stdout, stderr = result.stdout_blob, result.stderr_blob
        if max(stdout.size, stderr.size) <= size:
            return result
        stdout, stderr = Blob(stdout.head(size)), Blob(stderr.tail(size))
        return replace(result, stdout_blob=stdout, stderr_blob=stderr)


class SubmissionJudge:
    """Compiles, runs the tests that the verdict or the score needs, and builds the `Judgement`."""

    def __init__(
        self, programs: ProblemPrograms, runner: TestRunner, observer: Observer, run_all: bool
    ) -> None:
        self._problem, self._programs, self._runner = programs.problem, programs, runner
        self._observer, self._run_all = observer, run_all
        self._results: list[CaseResult] = []
        self._linked: dict[Hashable, tuple[CaseResult, CheckResult]] = {}
        self._grades: dict[str, Grade] = {}
        self._spool = Spool()

    def judge(self) -> Judgement:
        """Return the judgement. A `HostError` becomes the verdict JE."""
        problem, runner = self._problem, self._runner
        self._observer.compiling(runner.title, runner.limits, [x.name for x in problem.tests])
        try:
            runner.compile()
            self._programs.build()
            if not problem.scoring:
                return self._judgement(self._run_until_failure())
            scorer = GroupScorer(self._grade_test, self._wants_more, self._programs.grader)
            verdict, score, _ = scorer.grade(problem.scoring)
            return replace(self._judgement(verdict, score=score), groups=[*scorer.groups.values()])
        except CompileError as error:
            judgement = self._judgement(Verdict.CE, str(error), 0.0 if problem.scoring else None)
            return replace(judgement, compile_output=error.output, compile_status=error.status)
        except HostError as error:
            return self._judgement(Verdict.JE, str(error))

    def _judgement(
        self, verdict: Verdict, message: str = "", score: float | None = None
    ) -> Judgement:
        results = self._results
        return Judgement(
            verdict=verdict,
            message=message or next((x.message for x in results if x.verdict == verdict), ""),
            score=score,
            tests_passed=sum(each.verdict in PASSING for each in results),
            tests_total=len(self._problem.tests),
            language=self._runner.language,
            limits=public_limits(self._runner.limits),
            compile_output=self._runner.compile_output,
            tests=results,
        )

    def _wants_more(self) -> bool:
        return self._run_all or self._observer.wants_more(self._results)

    def _run_until_failure(self) -> Verdict:
        failed = False
        for test in self._problem.tests:
            if failed and not self._wants_more():
                break
            result = self._judge_test(test)
            failed |= result.verdict not in PASSING
            if result.verdict == Verdict.JE and result.status:  # The checker would fail again.
                break
        return overall_verdict([each.verdict for each in self._results])

    def _grade_test(self, test: Test) -> Grade:
        if (result := self._judge_test(test)).verdict == Verdict.JE:
            raise HostError(result.message)  # After it, no score would be right.
        return self._grades[test.name]

    def _judge_test(self, test: Test) -> CaseResult:
        self._observer.testing(test.name)
        linked = self._linked.get(test.same_as)
        try:
            result = self._result(test, *linked) if linked else self._run(test)
        except HostError as error:
            result = CaseResult(
                name=test.name,
                verdict=Verdict.JE,
                message=str(error),
                isolation=self._runner.isolation,
                limiter=self._runner.limiter,
            )
        self._results.append(result)
        self._observer.tested(result)
        return result

    def _run(self, test: Test) -> CaseResult:
        run, check = self._runner.run(test)
        result = self._observer.keep(self._result(test, run, check))
        stdout, stderr = map(self._spool.keep, (result.stdout_blob, result.stderr_blob))
        if stdout is not result.stdout_blob or stderr is not result.stderr_blob:
            result = replace(result, stdout_blob=stdout, stderr_blob=stderr)
        if test.same_as is not None:
            self._linked[test.same_as] = result, replace(check, feedback={}, transcript=b"")
        return result

    def _result(self, test: Test, run: Run | CaseResult, check: CheckResult) -> CaseResult:
        verdict, message, score = check.verdict, check.message, None
        if self._problem.scoring and verdict != Verdict.JE:
            try:
                verdict, score, _ = self._grades[test.name] = grade_of(test.points, check)
            except HostError as error:
                verdict, message = Verdict.JE, str(error)
        elif fails_without_scores(test.points, check):
            verdict = Verdict.WA
        message = "" if verdict in PASSING else message or "the checker rejects the output"
        return CaseResult(
            name=test.name,
            verdict=verdict,
            message=with_report(message, run) if verdict == Verdict.WA else message,
            score=score,
            feedback=check.message,
            **{name: getattr(run, name) for name in _RUN_FIELDS},
        )
