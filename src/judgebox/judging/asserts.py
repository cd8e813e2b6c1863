"""Tests that are code. A pass needs proof that the code ran to its end.

The harness takes a secret from a file, which it removes before the solution starts, and writes it
to stderr afterwards. No exit status and no likely marker can stand in for that.
"""

import os
from collections.abc import Iterable
from dataclasses import replace

from judgebox.blobs import Blob
from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.judging.programs import Runnable
from judgebox.judging.protocols import Finding
from judgebox.judging.warm import harness
from judgebox.languages.definition import Language
from judgebox.problems.problem import Script, Test
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job
from judgebox.units import KiB

_LANGUAGES = ("python", "pypy")
_HARNESS = "_harness.py"
_SILENCE = b"import os as _os; _os.dup2(_os.open(_os.devnull, _os.O_WRONLY), 2)\n"
"""For a second try, where a flood of stderr has left no room for the proof."""


def require_python(language: Language, tests: Iterable[Test]) -> None:
    """Raise `InputError` if a test is code, and the submission cannot be run with it."""
    if language.name not in _LANGUAGES and any(test.script for test in tests):
        raise InputError(f"a test that is code needs a Python submission, not {language.title}")


def run_with(program: Runnable, job: Job, script: Script) -> tuple[Run, Finding | None]:
    """Run a job under the harness. The finding is WA if the test's code failed or did not end."""
    proof = os.urandom(16).hex().encode()
    files = {
        _HARNESS: harness().encode(),
        "_test": b"\0".join((proof, script.before, script.after)),
    }
    at = job.command.index(program.program.values["entry"][0])
    command = [*job.command[:at], _HARNESS, *job.command[at:]]
    run = program.run(replace(job, command=command, files={**job.files, **files}))
    before, found, after = run.stderr.partition(proof)
    if run.stderr_truncated and not found and not script.before.startswith(_SILENCE):
        return run_with(program, job, replace(script, before=_SILENCE + script.before))
    if found:
        run = replace(run, stderr_blob=Blob(before + after[1:]))
    if after[:1] == b"?":
        return run, Finding(Verdict.JE, f"the test's code does not compile: {printable(before)}")
    if after[:1] == b"!" and run.status == Status.NONZERO_EXIT:
        return run, Finding(Verdict.WA, _assertion(before))
    if after[:1] != b"." and run.status == Status.OK:
        return run, Finding(Verdict.WA, "it exited before its test had run to the end")
    return run, None


def _assertion(stderr: bytes) -> str:
    """Return the line of the test that failed, and the error."""
    tail = stderr[-2 * KiB :]
    _, found, rest = tail.rpartition(b'  File "<test>", ')
    lines = rest.splitlines()[:6] if found else rest.splitlines()[-1:]
    return printable(b"\n".join(x.strip() for x in lines if x.strip(b" ^~")), multiline=True)
