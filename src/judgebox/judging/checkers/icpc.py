"""The output validator of the ICPC problem package format."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from judgebox.judging.checkers import base
from judgebox.judging.checkers.base import ANSWER, INPUT, Checker, CheckerInput, CheckResult
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job

_FEEDBACK = "_test/feedback/"
_SUBMISSION = "_submission"
_ACCEPT, _REJECT = 42, 43


class IcpcChecker(Checker):
    """`validator INPUT ANSWER FEEDBACK/ ARGUMENTS < OUTPUT`, which exits with 42 or 43."""

    def job(self, given: CheckerInput, output: Iterable[bytes] | None) -> Job:
        feedback = {_FEEDBACK + name: x for name, x in {".keep": b"", **given.feedback}.items()}
        globs, files = [f"{_FEEDBACK}**/*", f"{_FEEDBACK}.*"], given.files | feedback
        job = self.program.job(self.limits, [INPUT, ANSWER, _FEEDBACK], files, output or (), globs)
        if given.submission is not None:
            job = _among(given.submission, job)
        return replace(job, command=[*job.command, *given.test.checker_arguments])

    def result(self, run: Run) -> CheckResult:
        label = self.program.label
        files = {name.removeprefix(_FEEDBACK): data for name, data in run.files.items()}
        message = files.get("judgemessage.txt") or files.get("teammessage.txt") or b""
        if run.status != Status.NONZERO_EXIT or run.exit_code not in (_ACCEPT, _REJECT):
            hint = "; it must exit with 42 to accept, or 43 to reject" * (run.status == Status.OK)
            return self.judge_error(run, hint, message + files.get("judgeerror.txt", b""))
        names = ("score.txt", "score_multiplier.txt")
        scores = {name: base.number_in(files[name]) for name in names if name in files}
        if faulty := next((name for name, score in scores.items() if score is None), None):
            return CheckResult(Verdict.JE, f"{label} wrote no number to {faulty}")
        next_input = files.pop("nextpass.in", None)
        if run.exit_code == _REJECT:
            if next_input is not None:
                return CheckResult(Verdict.JE, f"{label} rejected, yet wrote nextpass.in")
            message = message or run.stderr_blob.head(base.MAX_FEEDBACK)
        verdict = Verdict.AC if run.exit_code == _ACCEPT else Verdict.WA
        score, multiplier = map(scores.get, names)
        return CheckResult(verdict, base.message_of(message), score, multiplier, next_input, files)


def _among(submission: Mapping[str, bytes], job: Job) -> Job:
    """Return a job that starts in a folder of the submission's files, below its own.

    They are kept apart from the validator's, where they could replace a module that it imports.
    """
    own = {name.partition("/")[0] for name in job.files}

    def from_below(path: str) -> str:
        return f"../{path}" if path.removeprefix("./").partition("/")[0] in own else path

    return replace(
        job,
        command=[":".join(map(from_below, word.split(":"))) for word in job.command],
        files={**job.files, **{f"{_SUBMISSION}/{name}": x for name, x in submission.items()}},
        cwd=_SUBMISSION,
    )
