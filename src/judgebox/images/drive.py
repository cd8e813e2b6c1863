"""Judging through any image that follows the contract.

All tests go in one container. The engine's flags and the script's status are for a whole container,
so where those show a limit that no test's status accounts for, tests go in one container each.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from judgebox.blobs import Blob, Spool
from judgebox.errors import HostError, InputError
from judgebox.files.text import clean_text, printable
from judgebox.files.tree import SizeLimits, file_entry, is_tree
from judgebox.images import engine
from judgebox.images.container import Ending, container
from judgebox.images.render import LABEL
from judgebox.judging.compare import first_difference
from judgebox.judging.compile import MAX_COMPILE_OUTPUT
from judgebox.judging.hearing import Observer
from judgebox.judging.options import Options, check_options, limits_for
from judgebox.judging.steps import build_limits, out_of_memory
from judgebox.judging.verdicts import PASSING, explain_failure, overall_verdict, verdict_of_failure
from judgebox.languages import catalog
from judgebox.languages.definition import Language
from judgebox.languages.layout import MAX_SOURCE_SIZE
from judgebox.limits import ResolvedLimits, public_limits, resolve_limits
from judgebox.problems import Test, load_problem
from judgebox.results import CaseResult, Judgement, Status, Verdict, ending_of

_NO_COMPILE, _TIME_OUT = 145, 146
_MESSAGES = "compilation_error.err"
_COMPILE_SECONDS = 30
_GREATEST_FACTOR = 5
_BY_CAP = {"memory": Status.MEMORY_LIMIT, "time": Status.WALL_LIMIT, "disk": Status.OUTPUT_LIMIT}
_CAUSES = {"memory": "oom_kill", "disk": "disk"}


class _Note(msgspec.Struct):
    """A file in `status/`."""

    exit_code: int
    time: float
    timed_out: bool = False


class _NoProgram(Exception):
    """The source does not compile."""


@dataclass(slots=True, kw_only=True)
class _Driver:
    image: str
    language: Language | None
    """Known only for an image that judgebox wrote."""
    source: bytes
    limits: ResolvedLimits
    """The wall time is what the script's own time-out comes to."""
    tolerance: float | None
    compile_output: str = ""
    spool: Spool = field(default_factory=Spool)

    def results(self, tests: Sequence[Test]) -> Iterator[CaseResult]:
        """Yield each test's result, in order."""
        while tests:
            ending, files, names = self._attempt(tests)
            notes = [_note(files.get(f"status/{name}")) for name in names]
            cap = ending.cap
            # A script that passes on its last program's status could give 146 for that too.
            timed_out = ending.exit_code == _TIME_OUT and ending.seconds >= self.limits.cpu_time
            if timed_out and not any(note and note.timed_out for note in notes):
                cap = cap or "time"
            if cap and len(tests) > 1:
                for test in tests:
                    yield from self.results([test])
                return
            for name, note in zip(names, notes, strict=True):
                test, tests = tests[0], tests[1:]
                yield self._result(test, name, files, note, cap)
                if note and note.timed_out:
                    break

    def _attempt(self, tests: Sequence[Test]) -> tuple[Ending, dict[str, Blob], list[str]]:
        names = [f"{number:06}" for number in range(1, len(tests) + 1)]
        wanted = {f"{kind}/{name}" for kind in ("output", "error", "status") for name in names}
        env, first = (
            {"timelimit": f"{self.limits.cpu_time:.3f}".rstrip("0").rstrip(".")},
            self.limits,
        )
        if self.language:
            env["stage"], building = "twice", build_limits(self.language.compile)
            first = replace(self.limits, memory=building.memory, processes=building.processes)
        with tempfile.TemporaryDirectory(prefix="judgebox-") as private:
            inputs = _write_inputs(Path(private, "inputs"), dict(zip(names, tests, strict=True)))
            with container(self.image, self.source, inputs, env, first) as box:
                seconds = len(tests) * (self.limits.wall_time + 1)
                ending = box.start(building.wall_time + 5) if self.language else None
                if not (ending and (ending.exit_code or ending.cap)):
                    if ending:
                        box.limit(self.limits)
                    ending = box.start(seconds + (5 if ending else _COMPILE_SECONDS))
                files = box.collect({_MESSAGES, *wanted}, self.spool)
                if files is None:
                    return replace(ending, cap="disk"), {}, names
                messages = files.get(_MESSAGES, Blob()).head(MAX_COMPILE_OUTPUT)
                self.compile_output = printable(messages.rstrip(), multiline=True)
                if wanted.isdisjoint(files):
                    _explain_silence(ending, printable(box.last_words().strip(), multiline=True))
        return ending, files, names

    def _result(
        self, test: Test, name: str, files: dict[str, Blob], note: _Note | None, cap: str | None
    ) -> CaseResult:
        stdout, stderr = (files.get(f"{kind}/{name}", Blob()) for kind in ("output", "error"))
        status, cause = self._status(note, cap, stdout, stderr)
        result = CaseResult(
            name=test.name,
            verdict=Verdict.JE,
            status=status,
            cause=cause,
            exit_code=note.exit_code if note and status in ("ok", "nonzero_exit") else None,
            wall_time=note.time if note else None,
            isolation="docker",
            limiter="docker",
            stdout_blob=stdout,
            stderr_blob=stderr,
        )
        if status not in (None, Status.OK):
            verdict = verdict_of_failure(status)
            return replace(result, verdict=verdict, message=explain_failure(result, self.limits))
        if f"output/{name}" not in files or (self.language and not note):
            return replace(result, message="the image's script left no result for this test")
        if test.answer is None:
            return replace(result, verdict=Verdict.RAN)
        difference = first_difference(
            stdout.chunks, test.answer, test.comparison.within(self.tolerance)
        )
        return replace(
            result, verdict=Verdict.WA if difference else Verdict.AC, message=difference or ""
        )

    def _status(
        self, note: _Note | None, cap: str | None, stdout: Blob, stderr: Blob
    ) -> tuple[Status | None, str | None]:
        if stdout.size > self.limits.output:
            return Status.OUTPUT_LIMIT, None
        if cap or (note and note.timed_out):
            return _BY_CAP[cap or "time"], _CAUSES.get(cap or "")
        if not (note and note.exit_code):
            return Status.OK if note else None, None
        signal = ending_of(note.exit_code - 128)[1] if 128 < note.exit_code <= 192 else None
        cause = self.language and out_of_memory(self.language.run, note.exit_code, signal, stderr)
        return (Status.MEMORY_LIMIT, cause) if cause else (Status.NONZERO_EXIT, None)


def judge_through(
    image: str, source: str, tests: str, options: Options, observer: Observer
) -> Judgement:
    """Return the judgement. Raises `InputError`, and `HostError` where the engine fails."""
    check_options(options)
    if is_tree(Path(source)):
        raise InputError("an image takes one source file; for a folder, use `judge --image`")
    code = file_entry(Path(source), bounds=SizeLimits(file_size=MAX_SOURCE_SIZE))
    problem = load_problem(tests, raw_input=options.get("raw_input", False))
    special = problem.checking.checkers or problem.checking.interactor or problem.scoring
    if special or problem.terms.included or any(x.files or x.arguments for x in problem.tests):
        raise InputError("an image's script can only compare outputs; use `judge --image`")
    facts = engine.inspect_image(image)
    language = catalog.languages().get((facts["Config"].get("Labels") or {}).get(LABEL, ""))
    if language:
        limits = limits_for(language, problem, options)
        limits = replace(limits, wall_time=limits.cpu_time * language.time_factor)
    else:
        limits = resolve_limits(options.get("limits"), problem.limits)
        limits = replace(
            limits, wall_time=max(limits.wall_time, limits.cpu_time * _GREATEST_FACTOR)
        )
    driver = _Driver(
        image=facts["Id"],
        language=language,
        source=b"".join(clean_text(code.chunks())),
        limits=limits,
        tolerance=options.get("tolerance"),
    )
    observer.compiling(image, limits, [test.name for test in problem.tests])
    results: list[CaseResult] = []
    try:
        for result in driver.results(problem.tests):
            results.append(result)
            observer.tested(result)
            if result.verdict not in PASSING and not options.get("all"):
                break
        verdict = overall_verdict([result.verdict for result in results])
        message = next((each.message for each in results if each.verdict not in PASSING), "")
    except _NoProgram as error:
        verdict, message = Verdict.CE, str(error)
    except HostError as error:
        verdict, message = Verdict.JE, str(error)
    return Judgement(
        verdict=verdict,
        message=message,
        tests_passed=sum(result.verdict in PASSING for result in results),
        tests_total=len(problem.tests),
        language=language.name if language else image,
        limits=public_limits(limits),
        compile_output=driver.compile_output,
        tests=results,
    )


def _explain_silence(ending: Ending, last_words: str) -> None:
    """Raise the error for a script that reached no test, unless it says that one timed out."""
    if ending.cap:
        raise _NoProgram(f"the compiler went over the container's cap on {ending.cap}")
    if ending.exit_code == _NO_COMPILE:
        raise _NoProgram("it does not compile")
    if ending.exit_code != _TIME_OUT:
        raise HostError(
            f"the image's script exited with {ending.exit_code} and left no output; "
            f"check that it follows the contract\n{last_words}".rstrip()
        )


def _note(file: Blob | None) -> _Note | None:
    try:
        return msgspec.json.decode(file.head(1024), type=_Note) if file else None
    except msgspec.DecodeError:
        return None


def _write_inputs(folder: Path, tests: dict[str, Test]) -> str:
    """Copy the inputs alone, under names that no script can stumble over."""
    folder.mkdir()
    folder.chmod(0o755)
    for name, test in tests.items():
        with (folder / name).open("wb") as file:
            file.writelines(test.input())
            os.fchmod(file.fileno(), 0o644)
    return str(folder.resolve())
