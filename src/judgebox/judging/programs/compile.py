"""Compiling a submission's layout into a program that is ready to run."""

import hashlib
import re
from dataclasses import dataclass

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
from judgebox.limits import ResolvedLimits
from judgebox.results import Run, Status
from judgebox.units import KiB, format_size

MAX_COMPILE_OUTPUT = 64 * KiB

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


def compile_program(executor: Executor, layout: Layout, *, legacy_code: bool = False) -> Program:
    """Compile, or take from the cache. Raises `CompileError`, or `HostError` for the host's fault.

    `legacy_code` is a package's own, and is tried again with flags for less strict compilers.
    """
    if not (layout.building.checks_syntax or executor.language.compile.artifacts):
        return unchecked(layout)
    compiled = _compile(executor, layout, legacy_code)
    if isinstance(compiled, Run):
        _check_toolchain(executor)
        limits = build_limits(_step(executor, layout))
        raise CompileError(_explain(compiled, limits), _output(compiled), compiled.status)
    entry = layout.entry
    if executor.language.sources.entry == "class":
        entry = main_class(compiled.artifacts, layout)
        if entry is None:
            raise CompileError("no class has a main method", compiled.output)
    if executor.language.compile.artifacts and not compiled.artifacts:
        raise CompileError("it compiles, but not to a program", compiled.output)
    return Program(layout.files | compiled.artifacts, _values(layout, entry), compiled.output)


def unchecked(layout: Layout) -> Program:
    """Return a script as its program, with no check of its syntax."""
    return Program(layout.files, _values(layout, layout.entry), "")


def _compile(executor: Executor, layout: Layout, legacy_code: bool = False) -> cache.Compiled | Run:
    """Return what compiling makes, or the run that failed. No failure is ever cached."""
    digests = sorted((name, hashlib.sha256(data).digest()) for name, data in layout.files.items())
    key = cache.key_of(
        executor.identity(), digests, layout.sources, layout.entry, *layout.building.options
    )
    old_key = cache.key_of(key, "old")
    if compiled := cache.load(key) or (cache.load(old_key) if legacy_code else None):
        return compiled
    prepared = _prepared(executor, layout)
    run = _run_compiler(executor, layout, prepared)
    retry = prepared and executor.language.prepare and executor.language.prepare.retry
    if retry and run.status not in (Status.OK, Status.CPU_LIMIT, Status.WALL_LIMIT):
        run = _run_compiler(executor, layout, None)  # The short cut may be what failed.
    for words in executor.language.compile.for_old_code if legacy_code else ():
        if run.status == Status.NONZERO_EXIT:
            again = _run_compiler(executor, layout, None, words)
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


def _step(executor: Executor, layout: Layout, more: tuple[str, ...] = ()) -> Build:
    step, building = executor.language.compile, layout.building
    usual = build_limits(step).cpu_time
    return msgspec.structs.replace(
        step,
        command=step.command + more + ("{options}",) * bool(building.options),
        cpu_time=min(building.cpu_time or usual, usual),
    )


def _run_compiler(
    executor: Executor, layout: Layout, prepared: str | None, more: tuple[str, ...] = ()
) -> Run:
    step, prepare = _step(executor, layout, more), executor.language.prepare
    visible = (prepared,) if prepared else ()
    arguments = expand(prepare.arguments, {"prepared": visible}) if prepare and prepared else []
    values = {**_values(layout, layout.entry), "prepared": visible, "prepared_arguments": arguments}
    files = layout.files | {f"{BUILD_FOLDER}/.keep": b""}
    return executor.build(step, files, values, visible)


def _values(layout: Layout, entry: str | None) -> Values:
    libraries = [name for name in layout.files if name.startswith(f"{BUILD_FOLDER}/libraries/")]
    return {
        "library_path": [":".join([BUILD_FOLDER, *libraries])],
        "sources": [_as_operand(name) for name in layout.sources],
        "options": layout.building.options,
        "entry": [_as_operand(entry)] if entry else [],
    }


def _as_operand(name: str) -> str:
    """Return a file's name so that no tool takes it for an option, or for a file of options."""
    return f"./{name}" if name[0] in "-@+" else name


def _check_toolchain(executor: Executor) -> None:
    """Make sure that the toolchain can compile anything at all, before a submission is blamed."""
    language = executor.language
    failed = _compile(executor, lay_out(load_submission(Source(language.self_test, language.name))))
    if isinstance(failed, Run):
        raise HostError(
            f"the {language.title} toolchain cannot compile a correct program in the sandbox; "
            f"repair it ({language.install}) or name another with --toolchain {language.name}=PATH"
            f"\n{_explain(failed, build_limits(language.compile))}\n{_output(failed)}".rstrip()
        )


def _explain(run: Run, limits: ResolvedLimits) -> str:
    if limit := limit_reached(run, limits):
        return f"the compiler went over {limit}"
    if _DISK_FULL.search(run.stderr_blob.tail(MAX_COMPILE_OUTPUT)) or run.signal == "SIGXFSZ":
        return f"the compiler went over the disk limit of {format_size(limits.disk)}"
    return f"the compiler was killed by {run.signal}" if run.signal else "it does not compile"


def _output(run: Run) -> str:
    start = (
        run.stdout_blob.head(MAX_COMPILE_OUTPUT) + run.stderr_blob.head(MAX_COMPILE_OUTPUT)
    ).rstrip()
    text = printable(start[:MAX_COMPILE_OUTPUT], multiline=True)
    cut = max(run.stdout_blob.size + run.stderr_blob.size, len(text)) > MAX_COMPILE_OUTPUT
    return text[:MAX_COMPILE_OUTPUT] + ("\n[the rest is left out]" if cut else "")
