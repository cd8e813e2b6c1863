"""The output validator of the ICPC problem package format."""

from collections.abc import Iterable

from judgebox.judging.checkers import base
from judgebox.judging.checkers.base import ANSWER, INPUT, Checker, CheckerInput, CheckResult
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job

_FEEDBACK = "_test/feedback/"
_ACCEPT, _REJECT = 42, 43


class IcpcChecker(Checker):
    """`validator INPUT ANSWER FEEDBACK/ ARGUMENTS < OUTPUT`, which exits with 42 or 43."""

    def job(self, given: CheckerInput, output: Iterable[bytes] | None) -> Job:
        feedback = {_FEEDBACK + name: x for name, x in {".keep": b"", **given.feedback}.items()}
        arguments = [INPUT, ANSWER, _FEEDBACK, *given.test.checker_arguments]
        globs = [f"{_FEEDBACK}**/*", f"{_FEEDBACK}.*"]
        return self.program.job(self.limits, arguments, given.files | feedback, output or (), globs)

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
