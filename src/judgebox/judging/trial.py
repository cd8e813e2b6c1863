"""One submission on one test: its runs, and what the problem's checking makes of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from judgebox.blobs import Blob
from judgebox.judging import asserts
from judgebox.judging.compare import first_difference
from judgebox.judging.programs import Runnable
from judgebox.judging.protocols import Exhibit, Finding, Referee
from judgebox.judging.steps import as_its_runtime_means
from judgebox.judging.verdicts import explain_failure, verdict_of_failure
from judgebox.limits import MAX_SECONDS, ResolvedLimits
from judgebox.problems.problem import Test
from judgebox.problems.rules import Checking
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job

_MERGING = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """With a `margin` above 1, a run may go on past its time limit, to show by how much."""

    program: Runnable
    limits: ResolvedLimits
    checking: Checking
    checkers: Sequence[Referee]
    interactor: Referee | None
    tolerance: float | None
    margin: float = 1

    def hold(self, test: Test) -> tuple[Run, Finding]:
        """Return the last pass's run, with the greatest figures of any, and the verdict."""
        run, finding = self._pass(test, test.input(), {})
        for _ in range(1, self.checking.passes):
            if finding.next_input is None:
                break
            before = run
            run, finding = self._pass(test, [finding.next_input], finding.feedback)
            run = replace(
                run,
                cpu_time=max(run.cpu_time, before.cpu_time),
                wall_time=max(run.wall_time, before.wall_time),
                peak_memory=max(run.peak_memory, before.peak_memory),
            )
        if finding.next_input is not None:
            message = f"the validator wants more passes than the {self.checking.passes} allowed"
            return run, Finding(Verdict.JE, message)
        return run, finding

    def _pass(
        self, test: Test, source: Iterable[bytes], feedback: Mapping[str, bytes]
    ) -> tuple[Run, Finding]:
        if test.script:
            run, failure = asserts.run_with(self.program, self._job(test, source), test.script)
            return run, failure or self._failure(run) or self._compared(test, run)
        if not (self.checkers or self.interactor):
            run = self._timed(self.program.run(self._job(test, source)))
            return run, self._failure(run) or self._compared(test, run)
        answer = b"".join(test.answer()) if test.answer else b""
        exhibit = Exhibit(b"".join(source), answer, test.checker_arguments, feedback)
        if self.interactor:
            run, finding = self._interact(self._job(test, ()), self.interactor, exhibit)
            output = Blob(finding.transcript)
        else:
            run = self._timed(self.program.run(self._job(test, [exhibit.input])))
            finding, output = self._failure(run) or Finding(Verdict.AC), run.stdout_blob
        for checker in self.checkers:
            if finding.verdict == Verdict.AC:
                found = checker.finding(checker.program.run(checker.job(exhibit, output.chunks())))
                keeps_score = found.verdict == Verdict.AC and found.score is None
                finding = replace(found, score=finding.score) if keeps_score else found
        return run, finding

    def _job(self, test: Test, source: Iterable[bytes]) -> Job:
        files, limits = {name: entry.read() for name, entry in test.files.items()}, self.limits
        if self.checking.input_file:
            source = [b"".join(source)]
            files[self.checking.input_file] = source[0]
        if self.margin > 1:
            cpu_time = limits.cpu_time * self.margin
            limits = replace(
                limits, cpu_time=cpu_time, wall_time=max(limits.wall_time, cpu_time + 0.5)
            )
        collect = [self.checking.output_file] if self.checking.output_file else test.collect
        job = self.program.job(limits, test.arguments, files, source, collect)
        if test.merges_stderr:
            return replace(job, command=[*_MERGING, *job.command], warm=None)
        return job

    def _timed(self, run: Run) -> Run:
        """Return the run as it would be with no margin, and with its output where ours is."""
        if name := self.checking.output_file:
            run = replace(run, stdout_blob=Blob(run.files.get(name, b"")), files={})
        if self.margin > 1 and run.cpu_time > self.limits.cpu_time:
            return replace(run, status=Status.CPU_LIMIT, cause=None)
        return run

    def _failure(self, run: Run) -> Finding | None:
        if run.status == Status.OK:
            return None
        return Finding(verdict_of_failure(run.status), explain_failure(run, self.limits))

    def _compared(self, test: Test, run: Run) -> Finding:
        if test.script and test.script.check:
            difference = test.script.check(run.stdout, self.tolerance)
        elif test.answer:
            how = test.comparison.within(self.tolerance)
            difference = first_difference(run.stdout_blob.chunks, test.answer, how)
        else:
            return Finding(Verdict.AC if test.script else Verdict.RAN)
        return Finding(Verdict.WA, difference) if difference else Finding(Verdict.AC)

    def _interact(self, job: Job, interactor: Referee, exhibit: Exhibit) -> tuple[Run, Finding]:
        """Whoever failed first is to blame: the other may only have lost its partner."""
        from judgebox.sandbox.interactive import run_interactive

        own = interactor.job(exhibit, None)
        patience = min(own.limits.wall_time + job.limits.wall_time, MAX_SECONDS)
        dialogue = run_interactive(
            self.program.workshop.runner,
            job,
            replace(own, limits=replace(own.limits, wall_time=patience)),
            is_final=lambda run: interactor.finding(run).verdict != Verdict.AC,
            cancel=self.program.workshop.cancel,
        )
        run = self._timed(as_its_runtime_means(self.program.step, dialogue.program))
        failure = self._failure(run)
        if failure and (dialogue.program_ended_first or run.cpu_time > self.limits.cpu_time):
            return run, failure
        finding = interactor.finding(dialogue.interactor)
        return run, (failure or finding) if finding.verdict == Verdict.AC else finding
