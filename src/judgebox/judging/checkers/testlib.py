"""The checkers and interactors of testlib, as Polygon and Codeforces run them."""

import re
from collections.abc import Iterable

from judgebox.judging.checkers import base
from judgebox.judging.checkers.base import ANSWER, INPUT, OUTPUT, Checker, CheckerInput, CheckResult
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job
from judgebox.units import KiB

_REJECT, _POINTS = (1, 2, 4, 8), 7
_CRASH = re.compile(rb"^(?:Traceback \(most recent call last\)|Exception in thread )", re.MULTILINE)


class TestlibChecker(Checker):
    """`checker INPUT OUTPUT ANSWER`, which exits with 0 to accept. An interactor writes OUTPUT."""

    @staticmethod
    def recognises(source: bytes) -> bool:
        return b"testlib" in source

    def job(self, given: CheckerInput, output: Iterable[bytes] | None) -> Job:
        arguments = [INPUT, OUTPUT, ANSWER]
        if output is None:
            return self.program.job(self.limits, arguments, given.files, collect=[OUTPUT])
        return self.program.job(self.limits, arguments, given.files | {OUTPUT: b"".join(output)})

    def result(self, run: Run) -> CheckResult:
        text = run.stderr_blob.head(base.MAX_FEEDBACK) or run.stdout_blob.head(base.MAX_FEEDBACK)
        message, transcript = base.message_of(text), run.files.get(OUTPUT, b"")
        if run.status == Status.OK:
            return CheckResult(Verdict.AC, message, transcript=transcript)
        # An interpreter that crashes exits with 1 too, which must not pass for a rejection.
        if run.status == Status.NONZERO_EXIT and not _CRASH.search(run.stderr_blob.tail(64 * KiB)):
            if run.exit_code in _REJECT:
                return CheckResult(Verdict.WA, message)
            points = re.match(rb"\s*points\s+(\S+)", text)
            score = base.number_in(points[1]) if points else None
            if run.exit_code == _POINTS and score is not None:
                return CheckResult(
                    Verdict.AC, message, score, transcript=transcript, fails_unscored=score <= 0
                )
        return self.judge_error(run)
