"""A problem's own programs: its checkers, its interactor and its grader."""

import threading
from collections.abc import Mapping
from dataclasses import replace

from judgebox.blobs import Blob
from judgebox.errors import HostError
from judgebox.judging.checkers import CHECKERS
from judgebox.judging.checkers.base import ANSWER, INPUT, Checker, CheckerInput, CheckResult
from judgebox.judging.checkers.builtin.compare import Stream, first_difference
from judgebox.judging.grader import CustomGrader
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.limits import Limits, resolve_limits
from judgebox.problems.problem import Problem, Test
from judgebox.results import Verdict

_ACCEPTED = CheckResult(Verdict.AC)
_SCORE_FIELDS = ("score", "multiplier", "fails_unscored", "lacks_score")


class ProblemPrograms:
    """Builds them once for all threads, and checks outputs. Call `build` before the rest."""

    def __init__(self, builder: ProgramBuilder, problem: Problem) -> None:
        self.problem, self._builder = problem, builder
        self.checkers: list[Checker] = []
        self.interactor: Checker | None = None
        self.grader: CustomGrader | None = None
        self._lock, self._failure = threading.Lock(), ""
        self._is_built = not problem.programs()

    def require_toolchains(self) -> None:
        """Raise `HostError` if one of the programs is in a language that this host lacks."""
        for source in () if self._is_built or self._failure else self.problem.programs():
            self._builder.require_toolchain(source)

    def build(self) -> None:
        """Compile the programs, unless that is done. Raises `HostError` if one cannot be built."""
        with self._lock:
            if not (self._is_built or self._failure):
                try:
                    self._build()
                except HostError as error:
                    self._failure = str(error)
        if self._failure:
            raise HostError(self._failure)

    def _build(self) -> None:
        checking, grader, build = self.problem.checking, self.problem.grader, self._builder.build
        wall_time = (checking.limits.cpu_time or 0) + 1
        limits = resolve_limits(checking.limits, Limits(wall_time=wall_time))
        convention = CHECKERS[checking.checker_type]
        self.checkers = [convention(build(source), limits) for source in checking.checkers]
        if checking.interactor:
            self.interactor = convention(build(checking.interactor), limits)
        self.grader = CustomGrader(build(grader), limits) if grader else None
        self._is_built = True

    def checker_input(
        self,
        test: Test,
        stdin: Stream,
        feedback: Mapping[str, bytes] | None = None,
        submission: Mapping[str, bytes] | None = None,
    ) -> CheckerInput:
        """Read what a checker or an interactor is given for one pass of a test."""
        files = {INPUT: b"".join(stdin()), ANSWER: b"".join(test.answer()) if test.answer else b""}
        shown = submission if self.problem.checking.shows_submission else None
        return CheckerInput(test, files, feedback or {}, shown)

    def check(
        self,
        test: Test,
        output: Blob,
        stdin: Stream,
        feedback: Mapping[str, bytes] | None = None,
        submission: Mapping[str, bytes] | None = None,
    ) -> CheckResult:
        """Check an output with the checkers or, if there are none, against the answer."""
        if self.checkers:
            return self.run_checkers(self.checker_input(test, stdin, feedback, submission), output)
        if not test.answer:
            return CheckResult(Verdict.RAN)
        how, as_saved = test.comparison, test.answer_as_saved
        difference = first_difference(output.chunks, test.answer, how)
        if difference and as_saved and how.spacing == "exact":
            difference = first_difference(output.chunks, as_saved, how) and difference
        return CheckResult(Verdict.WA, difference) if difference else _ACCEPTED

    def run_checkers(
        self, given: CheckerInput, output: Blob, result: CheckResult = _ACCEPTED
    ) -> CheckResult:
        """Run each checker until one does not accept. `result` is the interactor's, if any."""
        for checker in self.checkers:
            if result.verdict == Verdict.AC:
                new = checker.check(given, output.chunks())
                is_plain = new.score is None and new.multiplier is None and not new.lacks_score
                if new.verdict == Verdict.AC and is_plain:  # An earlier partial result stands.
                    earlier = {name: getattr(result, name) for name in _SCORE_FIELDS}
                    new = replace(new, **earlier)
                result = new
        return result
