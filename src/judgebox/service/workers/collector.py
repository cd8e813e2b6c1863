"""Collects a job's results while it is judged, and limits how much output is kept."""

import time
from dataclasses import replace

from judgebox.blobs import Blob
from judgebox.judging.submission_judge import ExcerptObserver
from judgebox.results import CaseResult, Judgement, Status
from judgebox.service.job import Job, Json, Outcome, Output
from judgebox.units import KiB, MiB

MAX_STDERR = MiB

_KEPT_OVER_LIMIT = 64 * KiB


class ResultCollector(ExcerptObserver):
    """Appends each finished test to `tests`, and builds the outcome.

    The tests share one allowance for output, in order. Of repeated runs, only the last is kept.
    """

    def __init__(self, job: Job, tests: list[Json]) -> None:
        self._tests, self._started_at, self._first_test_at = tests, time.monotonic(), 0.0
        self._remaining, self._repeats = job.max_limits.output + MAX_STDERR, job.runs > 1
        self._truncated: list[bool] = []
        self._is_secret = bool(job.archive)

    def testing(self, name: str) -> None:
        self._first_test_at = self._first_test_at or time.monotonic()

    def tested(self, result: CaseResult) -> None:
        self._tests.append(result.to_dict())

    def keep(self, result: CaseResult) -> CaseResult:
        """Cut the output to the remaining allowance, or a secret test's to an excerpt."""
        if self._is_secret:
            return super().keep(result)
        over_limit = result.status == Status.OUTPUT_LIMIT
        allowed = min(self._remaining, _KEPT_OVER_LIMIT) if over_limit else self._remaining
        stdout = _head(result.stdout_blob, allowed)
        stderr = _head(result.stderr_blob, min(self._remaining - stdout.size, MAX_STDERR))
        self._remaining -= 0 if self._repeats else stdout.size + stderr.size
        self._truncated.append(over_limit or stdout is not result.stdout_blob)
        cut = result.stderr_truncated or stderr is not result.stderr_blob
        return replace(result, stdout_blob=stdout, stderr_blob=stderr, stderr_truncated=cut)

    def outcome(self, judgement: Judgement) -> Outcome:
        """Return a judgement's outcome. An excerpt counts as truncated."""
        outcome = Outcome(judgement.to_dict(), compiler=judgement.compile_status)
        outcome.compile_time = (self._first_test_at or time.monotonic()) - self._started_at
        cuts = iter(self._truncated)
        for test in judgement.tests:
            cut = next(cuts, True) if test.status else False
            if self._repeats and test is not judgement.tests[-1]:
                outcome.outputs.append(Output(stdout_truncated=True))
            else:
                outcome.outputs.append(Output(test.stdout, test.stderr, cut, dict(test.files)))
        return outcome


def _head(blob: Blob, size: int) -> Blob:
    return blob if blob.size <= size else Blob(blob.head(size))
