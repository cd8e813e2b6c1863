"""What a mode is, and the steps that modes share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from judgebox.blobs import Blob
from judgebox.judging.checkers.base import CheckResult
from judgebox.judging.checkers.builtin.compare import Stream
from judgebox.judging.problem_programs import ProblemPrograms
from judgebox.judging.programs.builder import Runnable
from judgebox.judging.verdicts import explain_failure, verdict_of_failure
from judgebox.languages.definition import Language
from judgebox.limits import ResolvedLimits
from judgebox.problems.problem import Problem, Test
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job

Outcome = tuple[Run, CheckResult]

_FIGURES = ("cpu_time", "wall_time", "peak_memory")
_MERGE_STDERR = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")


@dataclass(frozen=True, slots=True)
class RunContext:
    """A compiled submission, with what all its tests share."""

    submission: Runnable
    files: Mapping[str, bytes]
    """The files that were submitted, those that are included, and those that were compiled."""
    limits: ResolvedLimits
    programs: ProblemPrograms
    time_margin: float
    """How many times its limit a run may take before it is stopped."""

    def job(self, test: Test, stdin: Iterable[bytes]) -> Job:
        """Return the job that starts the submission on a test."""
        files, limits = {name: entry.read() for name, entry in test.files.items()}, self.limits
        checking = self.programs.problem.checking
        if checking.input_file:
            files[checking.input_file], stdin = b"".join(stdin), ()
        if self.time_margin > 1:
            cpu_time = limits.cpu_time * self.time_margin
            wall_time = max(limits.wall_time, cpu_time + 0.5)
            limits = replace(limits, cpu_time=cpu_time, wall_time=wall_time)
        collect = [checking.output_file] if checking.output_file else test.collect
        job = self.submission.job(limits, test.arguments, files, stdin, collect)
        if test.merges_stderr:
            return replace(job, command=[*_MERGE_STDERR, *job.command], warm=None)
        return job

    def run(self, job: Job) -> Run:
        """Run one of the submission's jobs."""
        return self.normalised(self.submission.run(job))

    def normalised(self, run: Run) -> Run:
        """Return a run as it would be with no time margin, and with all its output counted."""
        size = run.stdout_blob.size + run.stderr_blob.size + run.stderr_truncated
        counts_stderr = self.programs.problem.checking.counts_stderr
        if counts_stderr and size > self.limits.output and run.status == Status.OK:
            return replace(run, status=Status.OUTPUT_LIMIT)
        if self.time_margin > 1 and run.cpu_time > self.limits.cpu_time:
            return replace(run, status=Status.CPU_LIMIT, cause=None)
        return run

    def check(
        self, test: Test, run: Run, stdin: Stream, feedback: Mapping[str, bytes] | None = None
    ) -> Outcome:
        """Check what a run printed or, where the problem names one, wrote to its output file."""
        if name := self.programs.problem.checking.output_file:
            data = run.files.get(name)
            run = replace(run, stdout_blob=Blob((data or b"")[: self.limits.output]), files={})
            if run.status == Status.OK and data is None:
                return run, CheckResult(Verdict.WA, f"it wrote no file called {name}")
            if run.status == Status.OK and len(data or b"") > self.limits.output:
                run = replace(run, status=Status.OUTPUT_LIMIT)
        if failure := self.failure(run):
            return run, failure
        return run, self.programs.check(test, run.stdout_blob, stdin, feedback, self.files)

    def failure(self, run: Run) -> CheckResult | None:
        """Return the result of a run that crashed or went over a limit, else None."""
        if run.status == Status.OK:
            return None
        return CheckResult(verdict_of_failure(run.status), explain_failure(run, self.limits))


class Mode(Protocol):
    """One way to run a test."""

    def recognises(self, problem: Problem, test: Test) -> bool:
        """Tell whether the test is of this mode's kind."""

    def require(self, language: Language, problem: Problem) -> None:
        """Raise `InputError` for a language or a kind of checking that it cannot honour."""

    def run(self, context: RunContext, test: Test) -> Outcome:
        """Run the submission on the test, and check what it did."""


def run_passes(
    context: RunContext, test: Test, run_pass: Callable[[Stream, Mapping[str, bytes]], Outcome]
) -> Outcome:
    """Run a test, and again while the validator gives a next input. The greatest figures count."""
    passes = context.programs.problem.checking.passes
    run, check = run_pass(test.input, {})
    for _ in range(1, passes):
        if check.next_input is None:
            break
        earlier = run
        run, check = run_pass(Blob(check.next_input).chunks, check.feedback)
        run = replace(run, **{x: max(getattr(run, x), getattr(earlier, x)) for x in _FIGURES})
    if check.next_input is not None:
        message = f"the validator wants more passes than the {passes} allowed"
        return run, CheckResult(Verdict.JE, message)
    return run, check
