"""Running the steps of a language's definition in the sandbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from judgebox.blobs import Blob
from judgebox.judging.programs.cache import cache_folder
from judgebox.judging.programs.support import with_support
from judgebox.languages.definition import Build, Language, Step, Values, expand, expand_env
from judgebox.languages.toolchain import Toolchain
from judgebox.limits import Limits, ResolvedLimits, resolve_limits
from judgebox.results import Run, Status
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.job import Job, View
from judgebox.sandbox.runner import Runner
from judgebox.units import KiB, MiB

_STDERR_TAIL = 8 * KiB
_BUILD_OUTPUT = 16 * MiB


@dataclass(frozen=True, slots=True, kw_only=True)
class Executor:
    """Runs one language's compile and run steps, with its toolchain, in the sandbox."""

    runner: Runner
    language: Language
    toolchain: Toolchain
    hidden: tuple[str, ...] = ()
    cancel: Cancellation | None = None

    def job(
        self,
        step: Step,
        limits: ResolvedLimits,
        files: Mapping[str, bytes],
        values: Values,
        visible: tuple[str, ...] = (),
    ) -> Job:
        """Return the job for a step."""
        sizes = {name: [size.text(limits.memory)] for name, size in step.sizes.items()}
        toolchain = with_support(self.toolchain)
        values = {**toolchain.values, **sizes, **values}
        return Job(
            command=expand(step.command, values),
            limits=limits,
            view=View(
                toolchain=toolchain.paths + visible,
                hidden=(*self.hidden, str(cache_folder())),
            ),
            files={**files, **own_files(step)} if isinstance(step, Build) else files,
            env={**toolchain.env, **expand_env(step.env, values)},
            collect=step.artifacts if isinstance(step, Build) else (),
            address_grace=None if isinstance(step, Build) else self.language.address_grace_bytes(),
        )

    def run(self, step: Step, job: Job) -> Run:
        """Run a step's job."""
        return with_runtime_memory_errors(step, self.runner.run(job, self.cancel))

    def build(
        self, step: Build, files: Mapping[str, bytes], values: Values, visible: tuple[str, ...] = ()
    ) -> Run:
        """Run a step that has limits of its own."""
        return self.run(step, self.job(step, build_limits(step), files, values, visible))

    def identity(self, step: Build | None = None) -> list[object]:
        """Return all that a build's result depends on, apart from its files.

        With `step`, the rest of the language's definition is left out.
        """
        return [
            step or self.language,
            self.toolchain.identity(),
            self.runner.isolation == "none",
            [path for path in self.hidden if self.toolchain.shows(path)],
        ]


def own_files(build: Build) -> dict[str, bytes]:
    """Return the files that the language itself gives to a build."""
    return {name: text.encode() for name, text in build.files.items()}


def build_limits(build: Build) -> ResolvedLimits:
    """Return a build's own limits."""
    return resolve_limits(
        Limits(cpu_time=build.cpu_time, memory=build.memory, disk=build.disk, output=_BUILD_OUTPUT)
    )


def with_runtime_memory_errors(step: Step, run: Run) -> Run:
    """Return a run, with the status `memory_limit` if its runtime died for want of memory."""
    failed = run.status in (Status.NONZERO_EXIT, Status.SIGNAL)
    cause = out_of_memory(step, run.exit_code, run.signal, run.stderr_blob) if failed else None
    return replace(run, status=Status.MEMORY_LIMIT, cause=cause) if cause else run


def out_of_memory(
    step: Step, exit_code: int | None, signal: str | None, stderr: Blob
) -> str | None:
    """Return the cause, if a step that failed did so as its runtime does when refused memory."""
    last_words = stderr.tail(_STDERR_TAIL).decode(errors="replace")
    for sign in step.out_of_memory:
        ended_so = signal == sign.signal if sign.signal else exit_code == sign.exit_code
        if ended_so and re.search(sign.stderr, last_words, re.MULTILINE):
            return sign.cause
    return None
