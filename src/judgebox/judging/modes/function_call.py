"""A test that calls a function of a Python solution.

The result is printed as JSON and compared outside, so the answer is never in the sandbox.
"""

import contextlib
import json
import math
from typing import Any

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.judging.checkers.base import CheckResult
from judgebox.judging.modes import script
from judgebox.judging.modes.base import Outcome, RunContext
from judgebox.languages.definition import Language
from judgebox.problems.problem import Problem, Test
from judgebox.results import Verdict

_CALL = """
exec('''
import json, numbers, sys
def plain(value):
    if hasattr(value, "tolist"):
        return value.tolist()
    return float(value) if isinstance(value, numbers.Number) else repr(value)
def keyed(value):
    numbered = isinstance(value, dict) and all(key.lstrip("-").isdecimal() for key in value)
    return {int(key): each for key, each in value.items()} if numbered else value
function = getattr(names["Solution"](), name, None) if "Solution" in names else None
result = (function or eval(name, names))(*map(keyed, json.loads(arguments)))
sys.stdout.flush()
with open(1, "w", closefd=False) as stdout:
    print(chr(10) + chr(0) + json.dumps(result, default=plain), file=stdout)
''', {"names": globals(), "name": %a, "arguments": %a})
"""


def recognises(problem: Problem, test: Test) -> bool:
    return test.call is not None


def require(language: Language, problem: Problem) -> None:
    script.require(language, problem)
    how = problem.tests[0].comparison
    clashes = {
        "--checker": problem.checking.checkers,
        "--output-file": problem.checking.output_file,
        "--compare": how.spacing != "tokens",
        "--ignore-case": how.ignores_case,
    }
    for flag in filter(clashes.get, clashes):
        raise InputError(f"these tests compare what a function returns; leave out {flag}")


def run(context: RunContext, test: Test) -> Outcome:
    call, tolerance = test.call, test.comparison.absolute or 0
    assert call
    code = (_CALL % (call.name, json.dumps(call.arguments))).encode()
    run, failure = script.run_in_harness(context, test, call.prelude, code)
    if failure:
        return run, failure
    line = run.stdout.rpartition(b"\n\0")[2].partition(b"\n")[0]
    with contextlib.suppress(ValueError, RecursionError, OverflowError):
        result = json.loads(line)
        if any(_is_same(result, answer, tolerance) for answer in call.answers):
            return run, CheckResult(Verdict.AC)
    expected = printable(json.dumps(call.answers[-1])[:200])
    return run, CheckResult(Verdict.WA, f"expected {expected}, got {printable(line[:200])}")


def _is_same(got: Any, expected: Any, tolerance: float) -> bool:
    if got == expected or not tolerance:
        return bool(got == expected)
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        return all(_is_same(x, y, tolerance) for x, y in zip(got, expected, strict=True))
    are_numbers = all(
        type(each) in (int, float) and math.isfinite(each) for each in (got, expected)
    )
    return are_numbers and abs(got - expected) <= tolerance * max(1, abs(expected))
