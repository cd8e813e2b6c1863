"""A test that is Python code, which runs after the solution and among its names.

A pass needs proof that the code ran to its end. The harness takes a secret from a file, which it
removes before the solution starts, and writes it to stderr afterwards. No exit status and no
printed marker can stand in for that.
"""

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from judgebox.blobs import Blob
from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.judging.checkers.base import CheckResult
from judgebox.judging.modes.base import Outcome, RunContext
from judgebox.judging.programs.warm import harness
from judgebox.languages.definition import Language
from judgebox.problems.problem import Problem, Test
from judgebox.results import Run, Status, Verdict
from judgebox.units import KiB

_LANGUAGES = ("python", "pypy")
_HARNESS = "_harness.py"
_DEFINES_TESTS = re.compile(rb"\bdef\s+test|\bclass\s+Test|\btest\w*\s*=(?!=)|unittest")
_SILENCE = b"import os as _os; _os.dup2(_os.open(_os.devnull, _os.O_WRONLY), 2)\n"
"""For a second try, where a flood of stderr has left no room for the proof."""


def recognises(problem: Problem, test: Test) -> bool:
    return test.code is not None


def require(language: Language, problem: Problem) -> None:
    if language.name not in _LANGUAGES:
        raise InputError(f"a test that is code needs a Python submission, not {language.title}")


def run(context: RunContext, test: Test) -> Outcome:
    """Once the code has passed, what was printed is checked too, if there is anything to do so."""
    run, failure = run_in_harness(context, test, b"", test.code or b"")
    run, check = (run, failure) if failure else context.check(test, run, test.input)
    return run, CheckResult(Verdict.AC) if check.verdict == Verdict.RAN else check


def run_in_harness(
    context: RunContext, test: Test, prelude: bytes, code: bytes
) -> tuple[Run, CheckResult | None]:
    """Run `prelude`, the solution and `code`. There is a result only if that did not succeed."""
    job, proof = context.job(test, test.input()), os.urandom(16).hex().encode()
    collecting = _collector() if _DEFINES_TESTS.search(code) else b""
    files = {_HARNESS: harness().encode(), "_test": b"\0".join((proof, collecting, prelude, code))}
    at = job.command.index(context.submission.program.values["entry"][0])
    command = [*job.command[:at], _HARNESS, *job.command[at:]]
    run = context.run(replace(job, command=command, files={**job.files, **files}))
    before, found, after = run.stderr.partition(proof)
    if run.stderr_truncated and not found and not prelude.startswith(_SILENCE):
        return run_in_harness(context, test, _SILENCE + prelude, code)
    if found:
        run = replace(run, stderr_blob=Blob(before + after[1:]))
    if after[:1] == b"?":
        return run, CheckResult(Verdict.JE, f"the test's code {printable(after[1:500])}")
    if after[:1] == b"!" and run.status == Status.NONZERO_EXIT:
        return run, CheckResult(Verdict.WA, _failed_assertion(before))
    if after[:1] != b"." and run.status == Status.OK:
        return run, CheckResult(Verdict.WA, "it exited before its test had run to the end")
    return run, context.failure(run)


@cache
def _collector() -> bytes:
    return Path(__file__).with_name("collector.py").read_bytes()


def _failed_assertion(stderr: bytes) -> str:
    """Return the line of the test that failed, and the error."""
    _, found, rest = stderr[-2 * KiB :].rpartition(b'  File "<test>", ')
    lines = rest.splitlines()[:6] if found else rest.splitlines()[-1:]
    return printable(b"\n".join(x.strip() for x in lines if x.strip(b" ^~")), multiline=True)
