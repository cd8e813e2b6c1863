"""APPS and TACO: inputs and outputs, or with `fn_name` arguments and results."""

import json
from typing import Any

from judgebox.errors import InputError
from judgebox.problems.datasets.base import Fields, Task, field, paired, problem_of
from judgebox.problems.problem import Case, FunctionCall, Problem, Test

# APPS's starter code and solutions take these names for granted.
_PRELUDE = b"""
import bisect, collections, fractions, functools, heapq, itertools, math, random, re
import string, sys, time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import *
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from typing import Dict, List, Optional, Set, Tuple
"""


def recognises(fields: Fields) -> bool:
    return "input_output" in fields


def read(fields: Fields) -> Task:
    tests = fields["input_output"] or {}
    try:
        tests = json.loads(tests) if isinstance(tests, str) else tests
    except (ValueError, RecursionError):
        raise InputError("its input_output is not valid JSON") from None
    pairs = paired(field(tests, "inputs", list, []), field(tests, "outputs", list, []))
    if not (name := field(tests, "fn_name", str, "")) or not pairs:
        return Task(problem_of([Case(input=_lines(x), answer=_lines(y)) for x, y in pairs]))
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
    if isinstance(arguments, str):  # One argument a line, each as JSON.
        try:
            arguments = [json.loads(line) for line in arguments.splitlines()]
            expected = json.loads(expected) if isinstance(expected, str) else expected
        except (ValueError, RecursionError):
            arguments = [arguments] if isinstance(arguments, str) else arguments
    arguments = arguments if isinstance(arguments, list) else [arguments]
    answers = [expected, *expected] if wrapped else [expected]
    return Test(label, tuple, None, call=FunctionCall(name, arguments, answers, _PRELUDE))
