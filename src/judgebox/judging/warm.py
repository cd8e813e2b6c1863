"""Which runs can be forks of an interpreter that has already started."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from judgebox.arguments import texts_of
from judgebox.errors import InputError
from judgebox.judging.steps import Workshop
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


def check_modules(preload: Iterable[str]) -> tuple[str, ...]:
    """Return the modules to preload. Raises `InputError` for what is no module's name."""
    names = texts_of(preload, "preload", '["numpy"]')
    for name in names:
        if not re.fullmatch(r"[^\W\d]\w*(?:\.\w+)*", name) or len(name) > 200:
            raise InputError(f"cannot preload {name[:80]!r}; name one module, as in numpy")
    return tuple(names)


def can_be_warm(language: Language) -> bool:
    """Tell whether a language's programs are scripts of CPython's."""
    return language.name == "python" and language.run.command[-1] == "{entry}"


@cache
def harness() -> str:
    """Return the text of harness.py."""
    with open(os.path.join(os.path.dirname(__file__), "harness.py"), encoding="utf-8") as file:
        return file.read()


def warmed(job: Job, preload: tuple[str, ...]) -> Job:
    """Return a job, whose last word is a script, as one that may be warm."""
    warm = Warm(
        tuple(job.command[:-1]), COMMON_MODULES + preload, tuple(job.env.items()), harness()
    )
    return replace(job, warm=warm)


def require_importable(workshop: Workshop, modules: tuple[str, ...]) -> None:
    """Raise `InputError` unless runs can import the modules. Each set is tried once."""
    key = (workshop.toolchain.tools["python3"], workshop.toolchain.image, modules)
    if not modules or key in _importable:
        return
    step, files = workshop.language.run, {"main.py": f"import {', '.join(modules)}".encode()}
    limits = resolve_limits(Limits(cpu_time=120, memory="4GiB"))
    run = workshop.run(step, workshop.job(step, limits, files, {"entry": ["main.py"]}))
    if run.status != Status.OK:
        reason = explain_failure(run, limits).rpartition("\n")[2]
        raise InputError(f"cannot preload {', '.join(modules)}: {reason}; install it for {key[0]}")
    _importable.add(key)
