"""The checkers of CMS, the Contest Management System."""

import re
from collections.abc import Iterable

from judgebox.judging.checkers import base
from judgebox.judging.checkers.base import ANSWER, INPUT, OUTPUT, Checker, CheckerInput, CheckResult
from judgebox.results import Run, Status
from judgebox.sandbox.job import Job

_STOCK_MESSAGES = {
    b"translate:success": b"the output is correct",
    b"translate:partial": b"the output is partially correct",
    b"translate:wrong": b"the output is not correct",
}
_SIGNS = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+CMS\b|" + b"|".join(_STOCK_MESSAGES), re.MULTILINE)


class CmsChecker(Checker):
    """`checker INPUT ANSWER OUTPUT`, which exits with 0 and prints an outcome from 0.0 to 1.0."""

    @staticmethod
    def recognises(source: bytes) -> bool:
        return _SIGNS.search(source) is not None

    def job(self, given: CheckerInput, output: Iterable[bytes] | None) -> Job:
        files = given.files | {OUTPUT: b"".join(output or ())}
        return self.program.job(self.limits, [INPUT, ANSWER, OUTPUT], files)

    def result(self, run: Run) -> CheckResult:
        if run.status != Status.OK:
            return self.judge_error(run)
        outcome = base.number_in(run.stdout_blob.head(200).partition(b"\n")[0])
        if outcome is None or not 0 <= outcome <= 1:
            return self.judge_error(run, "; it must print an outcome from 0.0 to 1.0")
        text = run.stderr_blob.head(base.MAX_FEEDBACK).strip()
        return base.partial_result(outcome, base.message_of(_STOCK_MESSAGES.get(text, text)))
