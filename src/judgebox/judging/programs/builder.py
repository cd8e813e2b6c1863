"""Programs that are ready to run: a submission, or a checker, interactor or grader."""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from judgebox.errors import HostError, InputError
from judgebox.files.text import clean_text
from judgebox.judging.programs import cache
from judgebox.judging.programs.compile import CompileError, Program, compile_program
from judgebox.judging.programs.executor import Executor, build_limits
from judgebox.judging.programs.toolchains import toolchain_for
from judgebox.judging.programs.warm import require_importable, warmed
from judgebox.judging.verdicts import explain_failure
from judgebox.languages import catalog
from judgebox.languages.definition import Build, Language, Step
from judgebox.languages.layout import lay_out
from judgebox.languages.overrides import Overrides
from judgebox.languages.submission import Submission, submission_of
from judgebox.limits import ResolvedLimits
from judgebox.problems.rules import ProgramSource
from judgebox.results import Run, Status
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.filesystem.mount_plan import is_inside
from judgebox.sandbox.job import Job
from judgebox.sandbox.runner import Runner

_SCRIPTS = ("build", "run")
_NO_TESTLIB = re.compile(r"testlib\.h(?:: No such file|' file not found)")
_FOR_SCRIPTS = ("c", "cpp", "python")
_BUILD_SCRIPT = Build(("./build",), artifacts=("**/*",), cpu_time=120, memory="2GiB")
_RUN_SCRIPT = Step(("./run",))


@dataclass(frozen=True, slots=True)
class Runnable:
    """A program, with the step that starts it."""

    label: str
    executor: Executor
    step: Step
    program: Program
    preload: tuple[str, ...] | None = None
    """If not None, it runs warm, with these modules besides the common ones."""

    def job(
        self,
        limits: ResolvedLimits,
        arguments: Sequence[str] = (),
        files: Mapping[str, bytes] | None = None,
        stdin: Iterable[bytes] = (),
        collect: Sequence[str] = (),
    ) -> Job:
        """Return a job that starts it, with more files in its work folder."""
        given = {**self.program.files, **files} if files else self.program.files
        job = self.executor.job(self.step, limits, given, self.program.values)
        job = job if self.preload is None else warmed(job, self.preload)
        return replace(job, command=[*job.command, *arguments], stdin=stdin, collect=collect)

    def run(self, job: Job) -> Run:
        """Run one of its jobs."""
        return self.executor.run(self.step, job)


@dataclass(frozen=True, slots=True)
class ProgramBuilder:
    """Builds programs on one sandbox. A front door makes one, and gives it to `ProblemJudge`."""

    runner: Runner
    toolchains: Overrides
    hidden: tuple[str, ...] = ()
    """Paths of the host that no run may see."""
    cancel: Cancellation | None = None
    max_limits: ResolvedLimits | None = None
    """An operator's, above which no problem and no option can raise a limit."""

    def hiding(self, paths: Iterable[str]) -> "ProgramBuilder":
        """Return a builder that hides more. Runs that hide the same paths share boxes."""
        more = [x for x in paths if not any(is_inside(x, folder) for folder in self.hidden)]
        return replace(self, hidden=(*self.hidden, *more)) if more else self

    def executor(self, language: Language, beside: Iterable[str] = ()) -> Executor:
        """Return a language's executor. Raises `HostError` if its own toolchain is missing."""
        toolchain = toolchain_for(self.runner, language, self.toolchains)
        for other in map(catalog.named, beside):
            with contextlib.suppress(HostError):
                toolchain = toolchain.beside(toolchain_for(self.runner, other, self.toolchains))
        return Executor(
            runner=self.runner,
            language=language,
            toolchain=toolchain,
            hidden=self.hidden,
            cancel=self.cancel,
        )

    def require_preload(self, modules: tuple[str, ...]) -> None:
        """Raise `InputError` unless Python runs can import the modules."""
        if modules:
            require_importable(self.executor(catalog.named("python")), modules)

    def require_toolchain(self, source: ProgramSource) -> None:
        """Raise `HostError` if a problem's program is in a language that this host lacks."""
        try:
            if source.files().keys().isdisjoint(_SCRIPTS):
                self.executor(submission_from(source).language)
        except InputError:
            return  # The program's own fault, which building it reports.
        except HostError as error:
            raise HostError(f"{source.label} cannot be built: {error}") from None

    def build(self, source: ProgramSource) -> Runnable:
        """Return one of the problem's own programs. Raises `HostError` if it cannot be built."""
        try:
            files = source.files()
            if not files.keys().isdisjoint(_SCRIPTS):
                return self._scripted(source.label, files)
            submission = submission_from(source)
            executor = self.executor(submission.language)
            program = compile_program(executor, lay_out(submission), legacy_code=True)
        except InputError as error:
            raise HostError(f"{source.label} cannot be built: {error}") from None
        except CompileError as error:
            if _NO_TESTLIB.search(error.output):
                raise HostError(
                    f"{source.label} needs testlib.h; put that file in the same folder. It is in "
                    "every Polygon package, and at github.com/MikeMirzayanov/testlib"
                ) from None
            raise HostError(f"{source.label}: {error}\n{error.output}".rstrip()) from None
        return Runnable(source.label, executor, executor.language.run, program)

    def _scripted(self, label: str, files: dict[str, bytes]) -> Runnable:
        """Build a folder that has its own `build` or `run`."""
        files |= {name: b"".join(clean_text([files[name]])) for name in _SCRIPTS if name in files}
        executor = self.executor(catalog.named("bash"), languages_for_scripts(files))
        digests = sorted((name, hashlib.sha256(data).digest()) for name, data in files.items())
        key = cache.key_of(executor.identity(), _BUILD_SCRIPT, digests)
        if "build" in files and (built := cache.load(key)):
            files = built.artifacts
        elif "build" in files:
            run = executor.build(_BUILD_SCRIPT, files, {})
            if run.status != Status.OK:
                raise HostError(
                    f"{label}/build {explain_failure(run, build_limits(_BUILD_SCRIPT))}"
                )
            files = dict(run.files)
            cache.store(key, cache.Compiled("", files))
        if "run" not in files:
            raise HostError(f"{label}/build made no file called run; mend it")
        return Runnable(label, executor, _RUN_SCRIPT, Program(files, {}, ""))


def languages_for_scripts(names: Iterable[str]) -> tuple[str, ...]:
    """Return the languages that a script may call: C, C++, Python and those of its files."""
    beside = (language.name for name in names if (language := catalog.of_file(name)))
    return tuple(dict.fromkeys((*_FOR_SCRIPTS, *beside)))


def submission_from(source: ProgramSource) -> Submission:
    """Return a package's program as a submission. Its `.py` files may be Python 2's."""
    files = source.files()
    found = submission_of(
        source.label, files, single=source.single, language=source.language, entry=source.entry
    )
    if found.language.name == "python" and not source.language:
        from judgebox.languages.python2 import is_python2

        if is_python2(data for name, data in files.items() if found.is_source(name)):
            return replace(found, language=catalog.named("python2"))
    return found
