"""The checkers and interactors of testlib, as Polygon and Codeforces run them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from judgebox.judging.checkers import base
from judgebox.judging.checkers.base import ANSWER, INPUT, OUTPUT, Checker, CheckerInput, CheckResult
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job
from judgebox.units import KiB

_REJECT, _POINTS = (1, 2, 4, 8), 7
_PARTIAL_BASES = (0, 50)
"""`_pc(n)` exits with n, or with 50 + n in a build for Testsys."""
_LAST_MESSAGE = re.compile(
    rb"(?:^(?:ok|wrong answer|wrong output format|unexpected eof|FAIL)\b"
    rb"|partially correct \((?P<percent>\d{1,9})\)"
    rb"|^\s*points\s+(?P<is_info>points_info=)?(?P<points>\S*)).*",
    re.MULTILINE,
)
_CRASH = re.compile(rb"^(?:Traceback \(most recent call last\)|Exception in thread )", re.MULTILINE)


class TestlibChecker(Checker):
    """`checker INPUT OUTPUT ANSWER`, which exits with 0 to accept. An interactor writes OUTPUT."""

    @staticmethod
    def recognises(source: bytes) -> bool:
        return b"testlib" in source

    def job(self, given: CheckerInput, output: Iterable[bytes] | None) -> Job:
        arguments, test = [INPUT, OUTPUT, ANSWER], given.test
        if output is None:
            return self.program.job(self.limits, arguments, given.files, collect=[OUTPUT])
        if test.testset and self._takes_testset:
            arguments += [
                "--testset",
                test.testset,
                *(["--group", test.group] if test.group else []),
            ]
        return self.program.job(self.limits, arguments, given.files | {OUTPUT: b"".join(output)})

    @cached_property
    def _takes_testset(self) -> bool:
        """Whether it knows `--testset` and `--group`. An older testlib fails on more arguments."""
        files = dict(self.program.program.files)
        header = files.pop("testlib.h", None)
        if header is not None and self.program.executor.language.name in ("c", "cpp"):
            return b"checker.setTestset" in header
        return any(b"--testset" in data or b"--group" in data for data in files.values())

    def result(self, run: Run) -> CheckResult:
        text = run.stderr_blob if run.stderr_blob.size else run.stdout_blob
        message, end = base.message_of(text.head(base.MAX_FEEDBACK)), text.tail(64 * KiB)
        # An interpreter that crashes exits with 1 too, which must not pass for a rejection.
        crashed = run.exit_code and _CRASH.search(run.stderr_blob.tail(64 * KiB))
        if crashed or run.status not in (Status.OK, Status.NONZERO_EXIT):
            return self.judge_error(run)
        *_, last = None, *_LAST_MESSAGE.finditer(end)
        result = self._result(run, message, last.groupdict() if last else {})
        return replace(result, transcript=run.files.get(OUTPUT, b""))

    def _result(self, run: Run, message: str, last: dict[str, bytes | None]) -> CheckResult:
        """The exit code of a partial result can be any other's, so the message is read first."""
        percent, points = last.get("percent"), last.get("points")
        if percent and any(run.exit_code == (x + int(percent)) % 256 for x in _PARTIAL_BASES):
            if int(percent) > 100:
                return self.judge_error(run, "; _pc takes a percentage, from 0 to 100")
            return base.partial_result(int(percent) / 100, message)
        if run.exit_code == 0 or run.exit_code in _REJECT:
            return CheckResult(Verdict.WA if run.exit_code else Verdict.AC, message)
        if run.exit_code == _POINTS and points is not None:
            if (score := base.number_in(points)) is not None:
                return CheckResult(Verdict.AC, message, score, fails_unscored=score <= 0)
            if last["is_info"]:
                return CheckResult(Verdict.AC, message, lacks_score=True)
        return self.judge_error(run)
