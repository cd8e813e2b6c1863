"""A problem from cases written in Python."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.problems.problem import Case, Problem, Test
from judgebox.units import GiB, format_size

MAX_CASES = 100_000
MAX_SIZE = 4 * GiB


def read_cases(cases: Iterable[Case]) -> Problem:
    """Return the cases as a problem, in their order."""
    if not isinstance(cases, Iterable) or isinstance(cases, bytes):
        raise InputError(
            f"a problem must be a path or a list of judgebox.Case, not {type(cases).__name__}"
        )
    tests = [_test(case, number) for number, case in enumerate(islice(cases, MAX_CASES + 1), 1)]
    if not tests:
        raise InputError("the list of cases is empty; give at least one judgebox.Case")
    if len(tests) > MAX_CASES:
        raise InputError(f"there are more than the limit of {MAX_CASES:,} cases; split them up")
    [(name, uses)] = Counter(test.name for test in tests).most_common(1)
    if uses > 1:
        raise InputError(f"{uses} cases are called {name}; give each a name of its own")
    unanswered = [test for test in tests if test.answer is None and test.code is None]
    if 0 < len(unanswered) < len(tests):
        raise InputError(
            f"case {unanswered[0].name} has no answer although others have; "
            'give it one, or answer="" if it must print nothing'
        )
    return Problem(tests)


def _test(case: Case, number: int) -> Test:
    if not isinstance(case, Case):
        raise InputError(
            f"case {number} is of type {type(case).__name__}; "
            "write it as judgebox.Case(input=..., answer=...)"
        )
    name = printable(case.name or str(number))
    return Test(
        name,
        _stream(case.input, f"the input of case {name}"),
        None if case.answer is None else _stream(case.answer, f"the answer of case {name}"),
        code=None
        if case.code is None
        else b"".join(_stream(case.code, f"the code of case {name}")()),
    )


def _stream(value: str | bytes, label: str) -> Callable[[], Iterable[bytes]]:
    try:
        data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    except UnicodeEncodeError:
        raise InputError(f"{label} holds a lone surrogate; remove it, or give bytes") from None
    if len(data) > MAX_SIZE:
        raise InputError(f"{label} is over the limit of {format_size(MAX_SIZE)}; shrink it")
    return lambda: (data,)
