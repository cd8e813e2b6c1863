"""Warm runs: Python scripts that are forked from an interpreter that has already started."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from judgebox.errors import InputError
from judgebox.judging.programs.executor import Executor
from judgebox.judging.verdicts import explain_failure
from judgebox.languages.definition import Language
from judgebox.limits import Limits, resolve_limits
from judgebox.results import Status
from judgebox.sandbox.job import Job, Warm

COMMON_MODULES = (
    *("bisect", "collections", "copy", "decimal", "fractions", "functools", "heapq", "itertools"),
    *("json", "math", "operator", "random", "re", "string", "traceback", "typing"),
)

_importable: set[object] = set()


def can_be_warm(language: Language) -> bool:
    """Tell whether a language's programs are scripts of CPython's."""
    return language.name == "python" and language.run.command[-1] == "{entry}"


@cache
def harness() -> str:
    """Return the harness of tests that are code, which a warm interpreter compiles once."""
    return (Path(__file__).parents[1] / "modes" / "harness.py").read_text("utf-8")


def warmed(job: Job, preload: tuple[str, ...]) -> Job:
    """Return a job, whose last word is a script, as one that may be warm."""
    warm = Warm(
        tuple(job.command[:-1]), COMMON_MODULES + preload, tuple(job.env.items()), harness()
    )
    return replace(job, warm=warm)


def require_importable(executor: Executor, modules: tuple[str, ...]) -> None:
    """Raise `InputError` unless runs can import the modules. Each set is tried once."""
    if not modules:
        return
    if (
        key := (executor.toolchain.tools["python3"], executor.toolchain.image, modules)
    ) in _importable:
        return
    step, files = executor.language.run, {"main.py": f"import {', '.join(modules)}".encode()}
    limits = resolve_limits(Limits(cpu_time=120, memory="4GiB"))
    run = executor.run(step, executor.job(step, limits, files, {"entry": ["main.py"]}))
    if run.status != Status.OK:
        reason = explain_failure(run, limits).rpartition("\n")[2]
        raise InputError(f"cannot preload {', '.join(modules)}: {reason}; install it for {key[0]}")
    _importable.add(key)
