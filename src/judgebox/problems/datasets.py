"""The records of code benchmarks, each told by its fields, as problems."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.limits import Limits
from judgebox.problems.cases import read_cases
from judgebox.problems.comparison import EXACT, Comparison, check_tolerance
from judgebox.problems.problem import Case, Problem, Script, Test

Fields = Mapping[str, Any]

_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
_CODE_CONTESTS = ("public_tests", "private_tests", "generated_tests")
_CODE_CONTESTS_COMPARISON = Comparison(ignores_case=True, absolute=1e-5)

# APPS's starter code and solutions take these names for granted.
_TAKEN_FOR_GRANTED = b"""
import bisect, collections, fractions, functools, heapq, itertools, math, random, re
import string, sys, time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import *
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from typing import Dict, List, Optional, Set, Tuple
"""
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


@dataclass(frozen=True, slots=True)
class Task:
    """A problem, with what a sample's completion continues and the language that it is in."""

    problem: Problem
    prompt: str = ""
    language: str | None = None
    record: Fields | None = None
    """What it was read from, unless that was a folder or a zip."""


def reader_of(fields: Fields) -> Callable[[Fields], Task] | None:
    """Return what reads a record, if it has tests of a known kind."""
    if "entry_point" in fields and "test" in fields:
        return _human_eval
    if "test_list" in fields:
        return _mbpp
    if "input_output" in fields:
        return _apps
    if any(key in fields for key in _CODE_CONTESTS):
        return _code_contests
    return _native if "tests" in fields else None


def _typed(fields: Any, key: str, kind: type, default: Any = None) -> Any:
    value = fields.get(key) if isinstance(fields, Mapping) else None
    value = default if value is None else value
    if not isinstance(value, kind):
        raise InputError(f"its {key} must be {_KINDS[kind]}")
    return value


def _texts(fields: Any, key: str, default: Any = None) -> list[str]:
    values: list[Any] = _typed(fields, key, list, default)
    if not all(isinstance(each, str) for each in values):
        raise InputError(f"its {key} must be a list of texts")
    return values


def _pairs(inputs: list[Any], outputs: list[Any]) -> list[tuple[Any, Any]]:
    if len(inputs) != len(outputs):
        raise InputError(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
    return list(zip(inputs, outputs, strict=True))


def _problem(cases: list[Case], how: Comparison = EXACT) -> Problem:
    if not cases:
        raise InputError("it has no tests")
    problem = read_cases(cases)
    return replace(problem, tests=[replace(test, comparison=how) for test in problem.tests])


def _human_eval(fields: Fields) -> Task:
    code = f"{_typed(fields, 'test', str)}\ncheck({_typed(fields, 'entry_point', str)})\n"
    return Task(_problem([Case(code=code)]), _typed(fields, "prompt", str, ""), "python")


def _mbpp(fields: Fields) -> Task:
    if not (tests := _texts(fields, "test_list")):
        raise InputError("it has no tests")
    setup = [*_texts(fields, "test_imports", []), _typed(fields, "test_setup_code", str, "")]
    return Task(_problem([Case(code="\n".join([*setup, *tests]))]), language="python")


def _apps(fields: Fields) -> Task:
    tests = fields["input_output"] or {}
    try:
        tests = json.loads(tests) if isinstance(tests, str) else tests
    except (ValueError, RecursionError):
        raise InputError("its input_output is not valid JSON") from None
    pairs = _pairs(_typed(tests, "inputs", list, []), _typed(tests, "outputs", list, []))
    if not (name := _typed(tests, "fn_name", str, "")) or not pairs:
        return Task(_problem([Case(input=_lines(x), answer=_lines(y)) for x, y in pairs]))
    # APPS wraps all the answers of some problems in a list, and does not say of which.
    wrapped = all(isinstance(answer, list) and len(answer) == 1 for _, answer in pairs)
    calls = [
        _call(str(number), name, *pair, wrapped=wrapped) for number, pair in enumerate(pairs, 1)
    ]
    return Task(Problem(calls), language="python")


def _lines(value: Any) -> str:
    """APPS has some inputs and outputs as lists of lines."""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if text.endswith("\n") else f"{text}\n"


def _call(label: str, name: str, arguments: Any, expected: Any, *, wrapped: bool) -> Test:
    """The result is printed and compared outside, so the answer is never in the sandbox."""
    if isinstance(arguments, str):  # One argument a line, each as JSON.
        try:
            arguments = [json.loads(line) for line in arguments.splitlines()]
            expected = json.loads(expected) if isinstance(expected, str) else expected
        except (ValueError, RecursionError):
            arguments = [arguments] if isinstance(arguments, str) else arguments
    text = json.dumps(arguments if isinstance(arguments, list) else [arguments])
    answers = [expected, *expected] if wrapped else [expected]
    script = Script((_CALL % (name, text)).encode(), _TAKEN_FOR_GRANTED, partial(_check, answers))
    return Test(label, tuple, None, script=script)


def _check(answers: list[Any], output: bytes, tolerance: float | None) -> str | None:
    line = output.rpartition(b"\n\0")[2].partition(b"\n")[0]
    try:
        result = json.loads(line)
        if any(_is_same(result, answer, tolerance or 0) for answer in answers):
            return None
    except (ValueError, RecursionError, OverflowError):
        pass
    return f"expected {printable(json.dumps(answers[-1])[:200])}, got {printable(line[:200])}"


def _is_same(got: Any, expected: Any, tolerance: float) -> bool:
    if got == expected or not tolerance:
        return bool(got == expected)
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        return all(_is_same(x, y, tolerance) for x, y in zip(got, expected, strict=True))
    are_numbers = all(
        type(each) in (int, float) and math.isfinite(each) for each in (got, expected)
    )
    return are_numbers and abs(got - expected) <= tolerance * max(1, abs(expected))


def _code_contests(fields: Fields) -> Task:
    cases = []
    for key in _CODE_CONTESTS:
        tests = fields.get(key) or []
        if isinstance(tests, list):
            pairs = [(_typed(each, "input", str), _typed(each, "output", str)) for each in tests]
        else:
            pairs = _pairs(_texts(tests, "input"), _texts(tests, "output"))
        kind = key.removesuffix("_tests")
        cases += [Case(input=x, answer=y, name=f"{kind}/{n}") for n, (x, y) in enumerate(pairs, 1)]
    time = _typed(fields, "time_limit", dict, {})
    try:
        seconds = float(time.get("seconds") or 0) + float(time.get("nanos") or 0) / 1e9
        memory = int(fields.get("memory_limit_bytes") or 0)
    except (TypeError, ValueError, OverflowError):
        raise InputError("its time_limit and memory_limit_bytes must be numbers") from None
    limits = Limits(cpu_time=seconds or None, memory=memory or None)
    return Task(replace(_problem(cases, _CODE_CONTESTS_COMPARISON), limits=limits))


def _native(fields: Fields) -> Task:
    cases = []
    for test in _typed(fields, "tests", list):
        if not isinstance(test, dict) or test.keys() - {
            "input",
            "answer",
            "output",
            "code",
            "name",
        }:
            raise InputError("each of its tests must be an object of input, answer, code and name")
        given = {
            ("answer" if key == "output" else key): x for key, x in test.items() if x is not None
        }
        cases.append(Case(**given))
    limits = _typed(fields, "limits", dict, {})
    if unknown := limits.keys() - Limits.__slots__:
        raise InputError(
            f"it has no limit {min(unknown)!r}; choose from {', '.join(Limits.__slots__)}"
        )
    check_tolerance(tolerance := fields.get("tolerance"))
    problem = replace(_problem(cases, EXACT.within(tolerance)), limits=Limits(**limits))
    return Task(
        problem, _typed(fields, "prompt", str, ""), _typed(fields, "language", str, "") or None
    )
