"""Judging through any image that follows the contract.

All tests go in one container. The engine's flags and the script's status are for a whole container,
so where those show a limit that no test's status accounts for, tests go in one container each.
"""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from judgebox.blobs import Blob, Spool
from judgebox.errors import HostError, InputError
from judgebox.files.text import clean_text, printable
from judgebox.files.tree import SizeLimits, file_entry, is_tree
from judgebox.images import engine
from judgebox.images.container import Ending, container
from judgebox.images.render import LABEL
from judgebox.judging.applying import limits_for
from judgebox.judging.checkers.base import CheckResult
from judgebox.judging.modes import mode_of, standard
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs.compile import MAX_COMPILE_OUTPUT, CompileError
from judgebox.judging.programs.executor import build_limits, out_of_memory
from judgebox.judging.submission_judge import Observer
from judgebox.judging.verdicts import explain_failure, verdict_of_failure
from judgebox.languages import catalog
from judgebox.languages.layout import MAX_SOURCE_SIZE
from judgebox.limits import resolve_limits
from judgebox.problems.problem import Test
from judgebox.results import CaseResult, Judgement, Status, Verdict, ending_of

_NO_COMPILE, _TIME_OUT = 145, 146
_MESSAGES = "compilation_error.err"
_COMPILE_SECONDS = 30
_GREATEST_FACTOR = 5
_BY_CAP = {"memory": Status.MEMORY_LIMIT, "time": Status.WALL_LIMIT, "disk": Status.OUTPUT_LIMIT}
_CAUSES = {"memory": "oom_kill", "disk": "disk"}


class _StatusFile(msgspec.Struct):
    """A file in `status/`."""

    exit_code: int
    time: float
    timed_out: bool = False


class ContainerTestRunner:
    """A `TestRunner` that runs ahead: one container does all the tests that remain."""

    isolation = limiter = "docker"

    def __init__(self, image: str, source: bytes, judge: ProblemJudge) -> None:
        facts, problem = engine.inspect_image(image), judge.problem
        self._image, self._source, self._programs = facts["Id"], source, judge.programs
        # Only an image that judgebox wrote says what its language is.
        name = (facts["Config"].get("Labels") or {}).get(LABEL, "")
        self._language = language = catalog.languages().get(name)
        if language:
            limits = limits_for(language, problem, judge.options)
            script_timeout = limits.cpu_time * language.time_factor
        else:
            if judge.options.language_limits:
                raise InputError("the image's language is not known; leave out --language-limit")
            limits = resolve_limits(judge.options.limits, problem.limits)
            script_timeout = max(limits.wall_time, limits.cpu_time * _GREATEST_FACTOR)
        self.limits = replace(limits, wall_time=script_timeout)
        self.language, self.title = language.name if language else image, image
        self.compile_output, self._spool = "", Spool()
        self._results: dict[str, CaseResult] = {}
        self._one_by_one = False

    def compile(self) -> None:
        """Run the first container, since the image's script compiles and tests in one go."""
        self._run_container(self._programs.problem.tests)

    def run(self, test: Test) -> tuple[CaseResult, CheckResult]:
        while test.name not in self._results:
            tests = self._programs.problem.tests
            self._run_container([test] if self._one_by_one else tests[tests.index(test) :])
        run = self._results.pop(test.name)
        if run.status not in (None, Status.OK):
            failure = verdict_of_failure(run.status)
            return run, CheckResult(failure, explain_failure(run, self.limits))
        if run.message:
            return run, CheckResult(Verdict.JE, run.message)
        return run, self._programs.check(test, run.stdout_blob, test.input)

    def _run_container(self, tests: Sequence[Test]) -> None:
        ending, files, names = self._attempt(tests)
        statuses = [_status_file(files.get(f"status/{name}")) for name in names]
        cap = ending.cap
        # A script that passes on its last program's status could give 146 for that too.
        timed_out = ending.exit_code == _TIME_OUT and ending.seconds >= self.limits.cpu_time
        if timed_out and not any(each and each.timed_out for each in statuses):
            cap = cap or "time"
        if cap and len(tests) > 1:
            self._one_by_one = True
            return
        for test, name, report in zip(tests, names, statuses, strict=True):
            self._results[test.name] = self._result(name, files, report, cap)
            if report and report.timed_out:
                break

    def _attempt(self, tests: Sequence[Test]) -> tuple[Ending, dict[str, Blob], list[str]]:
        names = [f"{number:06}" for number in range(1, len(tests) + 1)]
        wanted = {f"{kind}/{name}" for kind in ("output", "error", "status") for name in names}
        env = {"timelimit": f"{self.limits.cpu_time:.3f}".rstrip("0").rstrip(".")}
        first = self.limits
        if self._language:
            env["stage"], compiling = "twice", build_limits(self._language.compile)
            first = replace(self.limits, memory=compiling.memory, processes=compiling.processes)
        with tempfile.TemporaryDirectory(prefix="judgebox-") as private:
            inputs = _write_inputs(Path(private, "inputs"), dict(zip(names, tests, strict=True)))
            with container(self._image, self._source, inputs, env, first) as box:
                seconds = len(tests) * (self.limits.wall_time + 1)
                ending = box.start(compiling.wall_time + 5) if self._language else None
                if not (ending and (ending.exit_code or ending.cap)):
                    if ending:
                        box.limit(self.limits)
                    ending = box.start(seconds + (5 if ending else _COMPILE_SECONDS))
                files = box.collect({_MESSAGES, *wanted}, self._spool)
                if files is None:
                    return replace(ending, cap="disk"), {}, names
                messages = files.get(_MESSAGES, Blob()).head(MAX_COMPILE_OUTPUT)
                self.compile_output = printable(messages.rstrip(), multiline=True)
                if wanted.isdisjoint(files):
                    self._explain_no_output(ending, box.log_tail().strip())
        return ending, files, names

    def _explain_no_output(self, ending: Ending, log: bytes) -> None:
        """Raise the error for a script that reached no test, unless it says that one timed out."""
        if ending.cap:
            message = f"the compiler went over the container's cap on {ending.cap}"
            raise CompileError(message, self.compile_output)
        if ending.exit_code == _NO_COMPILE:
            raise CompileError("it does not compile", self.compile_output)
        if ending.exit_code != _TIME_OUT:
            raise HostError(
                f"the image's script exited with {ending.exit_code} and left no output; "
                f"check that it follows the contract\n{printable(log, multiline=True)}".rstrip()
            )

    def _result(
        self, name: str, files: dict[str, Blob], report: _StatusFile | None, cap: str | None
    ) -> CaseResult:
        stdout, stderr = (files.get(f"{kind}/{name}", Blob()) for kind in ("output", "error"))
        status, cause = self._status(report, cap, stdout, stderr)
        is_missing = f"output/{name}" not in files or (self._language and not report)
        return CaseResult(
            name=name,
            verdict=Verdict.JE,
            message="the image's script left no result for this test" if is_missing else "",
            status=status,
            cause=cause,
            exit_code=report.exit_code if report and status in ("ok", "nonzero_exit") else None,
            wall_time=report.time if report else None,
            isolation=self.isolation,
            limiter=self.limiter,
            stdout_blob=stdout,
            stderr_blob=stderr,
        )

    def _status(
        self, report: _StatusFile | None, cap: str | None, stdout: Blob, stderr: Blob
    ) -> tuple[Status | None, str | None]:
        if stdout.size > self.limits.output:
            return Status.OUTPUT_LIMIT, None
        if cap or (report and report.timed_out):
            return _BY_CAP[cap or "time"], _CAUSES.get(cap or "")
        if not (report and report.exit_code):
            return Status.OK if report else None, None
        code = report.exit_code
        signal = ending_of(code - 128)[1] if 128 < code <= 192 else None
        cause = self._language and out_of_memory(self._language.run, code, signal, stderr)
        return (Status.MEMORY_LIMIT, cause) if cause else (Status.NONZERO_EXIT, None)


def judge_through(
    image: str, source: str, judge: ProblemJudge, observer: Observer | None = None
) -> Judgement:
    """Return the judgement. Raises `InputError`, and `HostError` where the engine fails."""
    options, problem = judge.options, judge.problem
    options.refuse(["submission", "compile", "run"], "the image's script compiles and runs")
    if options.time_factors:
        raise InputError("the image's script has its own factor; leave out --time-factors")
    if is_tree(Path(source)):
        raise InputError("an image takes one source file; for a folder, use `judge --image`")
    code = file_entry(Path(source), bounds=SizeLimits(file_size=MAX_SOURCE_SIZE))
    checking = problem.checking
    if (
        any(mode_of(problem, x) is not standard or x.files or x.arguments for x in problem.tests)
        or (checking.passes, checking.input_file, checking.output_file) != (1, "", "")
        or problem.submission_rules.included
    ):
        raise InputError("an image's script can only run from stdin to stdout; use `judge --image`")
    runner = ContainerTestRunner(image, b"".join(clean_text(code.chunks())), judge)
    return judge.judge_with(runner, observer)


def _status_file(file: Blob | None) -> _StatusFile | None:
    try:
        return msgspec.json.decode(file.head(1024), type=_StatusFile) if file else None
    except msgspec.DecodeError:
        return None


def _write_inputs(folder: Path, tests: dict[str, Test]) -> str:
    """Copy the inputs alone, under names that are safe in any shell script."""
    folder.mkdir()
    folder.chmod(0o755)
    for name, test in tests.items():
        with (folder / name).open("wb") as file:
            file.writelines(test.input())
            os.fchmod(file.fileno(), 0o644)
    return str(folder.resolve())
