"""Compiling a submission's layout into a program that is ready to run."""

import hashlib
import re
from dataclasses import dataclass, replace

import msgspec

from judgebox.errors import HostError
from judgebox.files.text import printable
from judgebox.judging.programs import cache
from judgebox.judging.programs.executor import Executor, build_limits
from judgebox.judging.programs.prepared import prepared_folder
from judgebox.judging.verdicts import limit_reached
from judgebox.languages.definition import Build, Values, expand
from judgebox.languages.jvm import main_class
from judgebox.languages.layout import BUILD_FOLDER, Layout, lay_out
from judgebox.languages.source import Source
from judgebox.languages.submission import load_submission
from judgebox.limits import ResolvedLimits, capped
from judgebox.results import Run, Status
from judgebox.units import GiB, KiB, format_size

MAX_COMPILE_OUTPUT = 64 * KiB

_MAX_STATIC_DATA = 2 * GiB
"""No more than this can be linked into a program."""
_TO_STDERR = ("/bin/sh", "-c", 'exec "$@" >&2', "sh")
_DISK_FULL = re.compile(rb"No space left on device|File too large|File size limit exceeded")


@dataclass(frozen=True, slots=True)
class Program:
    """The files and placeholders of the language's run step."""

    files: dict[str, bytes]
    values: Values
    compile_output: str


class CompileError(Exception):
    """A submission does not compile. `status` is how the compiler ended, if it failed."""

    def __init__(self, message: str, output: str = "", status: Status | None = None) -> None:
        super().__init__(message)
        self.output, self.status = output, status


def compile_program(
    executor: Executor,
    layout: Layout,
    *,
    legacy_code: bool = False,
    memory: int = 0,
    max_limits: ResolvedLimits | None = None,
) -> Program:
    """Compile, or take from the cache. Raises `CompileError`, or `HostError` for the host's fault.

    `legacy_code` is a package's own, and is tried again with flags for less strict compilers.
    `memory` is the program's memory limit. A compiler that runs out of disk or memory is tried
    again with room for a program of that size, as far as `max_limits` allow.
    """
    if layout.error or not (layout.building.checks_syntax or executor.language.compile.artifacts):
        return unchecked(layout)
    step = _step(executor, layout)
    compiled = _compile(executor, layout, step, legacy_code)
    if isinstance(compiled, Run) and _ran_out_of_space(compiled):
        usual, step = step, _with_room(step, memory, max_limits)
        if build_limits(step) != build_limits(usual):
            compiled = _compile(executor, layout, step, legacy_code)
    if isinstance(compiled, Run):
        _check_toolchain(executor)
        message = _explain(compiled, build_limits(step))
        raise CompileError(message, _output(compiled), compiled.status)
    entry = layout.entry
    if executor.language.sources.entry == "class":
        entry = main_class(compiled.artifacts, layout)
        if entry is None:
            raise CompileError("no class has a main method", compiled.output)
    if executor.language.compile.artifacts and not compiled.artifacts:
        raise CompileError("it compiles, but not to a program", compiled.output)
    return Program(layout.files | compiled.artifacts, _values(layout, entry), compiled.output)


def unchecked(layout: Layout) -> Program:
    """Return a script as its program, with no check of its syntax. Raises `CompileError`."""
    if layout.error:
        raise CompileError(layout.error, layout.error)
    return Program(layout.files, _values(layout, layout.entry), "")


def _compile(
    executor: Executor, layout: Layout, step: Build, legacy_code: bool = False
) -> cache.Compiled | Run:
    """Return what compiling makes, or the run that failed. No failure is ever cached."""
    digests = sorted((name, hashlib.sha256(data).digest()) for name, data in layout.files.items())
    inputs = (digests, layout.sources, layout.entry, layout.building.options)
    key = cache.key_of(executor.identity(), step.memory, step.disk, *inputs)
    old_key = cache.key_of(key, "old")
    if compiled := cache.load(key) or (cache.load(old_key) if legacy_code else None):
        return compiled
    prepared = _prepared(executor, layout)
    run = _run_compiler(executor, layout, step, prepared)
    retry = prepared and executor.language.prepare and executor.language.prepare.retry
    if retry and run.status not in (Status.OK, Status.CPU_LIMIT, Status.WALL_LIMIT):
        run = _run_compiler(executor, layout, step, None)  # The short cut may be what failed.
    for words in executor.language.compile.for_old_code if legacy_code else ():
        if run.status == Status.NONZERO_EXIT:
            lenient = msgspec.structs.replace(step, command=step.command + words)
            again = _run_compiler(executor, layout, lenient, None)
            run, key = (again, old_key) if again.status == Status.OK else (run, key)
    if run.status != Status.OK:
        return run
    compiled = cache.Compiled(_output(run), dict(run.files))
    cache.store(key, compiled)
    return compiled


def _prepared(executor: Executor, layout: Layout) -> str | None:
    step = executor.language.prepare
    if step and all(re.match(step.when.encode(), layout.files[name]) for name in layout.sources):
        return prepared_folder(executor, step)
    return None


def _step(executor: Executor, layout: Layout) -> Build:
    """Return the compile step, with the caller's flags last unless it has a place for them."""
    step, building = executor.language.compile, layout.building
    usual = build_limits(step).cpu_time
    return msgspec.structs.replace(
        step,
        command=step.command if "{flags}" in step.command else (*step.command, "{flags}"),
        cpu_time=min(building.cpu_time or usual, usual),
    )


def _with_room(step: Build, program_memory: int, maximum: ResolvedLimits | None) -> Build:
    """Add room for an object file and an executable, which count both as disk and as memory."""
    usual, more = build_limits(step), 2 * min(program_memory, _MAX_STATIC_DATA)
    if maximum:  # Its maximum for disk is meant for what a program writes.
        maximum = replace(maximum, disk=max(maximum.disk, maximum.memory))
    raised = capped(replace(usual, memory=usual.memory + more, disk=usual.disk + more), maximum)
    memory, disk = max(usual.memory, raised.memory), max(usual.disk, raised.disk)
    return msgspec.structs.replace(step, memory=f"{memory}B", disk=f"{disk}B")


def _run_compiler(executor: Executor, layout: Layout, step: Build, prepared: str | None) -> Run:
    prepare, visible = executor.language.prepare, (prepared,) if prepared else ()
    arguments = expand(prepare.arguments, {"prepared": visible}) if prepare and prepared else []
    values = {**_values(layout, layout.entry), "prepared": visible, "prepared_arguments": arguments}
    files = layout.files | {f"{BUILD_FOLDER}/.keep": b""}
    run = executor.build(step, files, values, visible)
    if run.status == Status.OUTPUT_LIMIT and not _filled_the_disk(run):
        # Too many warnings on stdout stop a run, while stderr is only cut.
        step = msgspec.structs.replace(step, command=_TO_STDERR + step.command)
        run = executor.build(step, files, values, visible)
    return run


def _filled_the_disk(run: Run) -> bool:
    tail = run.stdout_blob.tail(4 * KiB) + run.stderr_blob.tail(MAX_COMPILE_OUTPUT)
    says_so = run.status != Status.OUTPUT_LIMIT and _DISK_FULL.search(tail) is not None
    return says_so or run.cause == "disk" or run.signal == "SIGXFSZ"


def _ran_out_of_space(run: Run) -> bool:
    return run.status == Status.MEMORY_LIMIT or _filled_the_disk(run)


def _values(layout: Layout, entry: str | None) -> Values:
    libraries = [name for name in layout.files if name.startswith(f"{BUILD_FOLDER}/libraries/")]
    return {
        "library_path": [":".join([BUILD_FOLDER, *libraries])],
        "sources": [_as_operand(name) for name in layout.sources],
        "flags": layout.building.options,
        "entry": [_as_operand(entry)] if entry else [],
    }


def _as_operand(name: str) -> str:
    """Return a file's name so that no tool takes it for an option, or for a file of options."""
    return f"./{name}" if name[0] in "-@+" else name


def _check_toolchain(executor: Executor) -> None:
    """Make sure that the toolchain can compile anything at all, before a submission is blamed."""
    language = executor.language
    layout = lay_out(load_submission(Source(language.self_test, language.name)))
    failed = _compile(executor, layout, language.compile)
    if isinstance(failed, Run):
        raise HostError(
            f"the {language.title} toolchain cannot compile a correct program in the sandbox; "
            f"repair it ({language.install}) or name another with --toolchain {language.name}=PATH"
            f"\n{_explain(failed, build_limits(language.compile))}\n{_output(failed)}".rstrip()
        )


def _explain(run: Run, limits: ResolvedLimits) -> str:
    if _filled_the_disk(run):
        return f"the compiler went over the disk limit of {format_size(limits.disk)}"
    if limit := limit_reached(run, limits):
        return f"the compiler went over {limit}"
    return f"the compiler was killed by {run.signal}" if run.signal else "it does not compile"


def _output(run: Run) -> str:
    start = (
        run.stdout_blob.head(MAX_COMPILE_OUTPUT) + run.stderr_blob.head(MAX_COMPILE_OUTPUT)
    ).rstrip()
    text = printable(start[:MAX_COMPILE_OUTPUT], multiline=True)
    cut = max(run.stdout_blob.size + run.stderr_blob.size, len(text)) > MAX_COMPILE_OUTPUT
    return text[:MAX_COMPILE_OUTPUT] + ("\n[the rest is left out]" if cut else "")
