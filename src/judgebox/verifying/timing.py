"""The time limit that a jury's submissions imply, and how near to it they come."""

import math
from collections.abc import Iterator, Sequence

from judgebox.problems.expectation import Expectation, Requirement, Timing
from judgebox.results import CaseResult, Judgement, Verdict
from judgebox.units import format_duration

PROVISIONAL_LIMIT = 60
"""The seconds that a test gets while the time limit is not known."""

_AC, _TLE = frozenset({"AC"}), frozenset({"TLE"})


def bounds_from_below(expected: Expectation) -> bool:
    """Tell whether a submission must keep within the limit on some tests, with a margin."""
    return expected.verdicts == _AC or bool(_forbidding_tle(expected))


def _forbidding_tle(expected: Expectation) -> list[Requirement]:
    return [x for x in expected.requirements if x.times and "TLE" not in x.permitted]


def should_be_slow(expected: Expectation) -> bool:
    """Tell whether a submission must pass the limit, with a margin."""
    return expected.verdicts == _TLE or any(
        requirement.times and requirement.required == _TLE for requirement in expected.requirements
    )


def may_be_slow(expected: Expectation) -> bool:
    """Tell whether a submission that bounds the limit is free to pass it on other tests."""
    whole = (requirement for requirement in expected.requirements if not requirement.tests)
    return expected.verdicts != _AC and all("TLE" in requirement.permitted for requirement in whole)


def binding_tests(expected: Expectation, tests: Sequence[CaseResult]) -> list[CaseResult]:
    """Return the results that bound the limit from below."""
    rules = _forbidding_tle(expected)
    return [
        test
        for test in tests
        if test.verdict != Verdict.TLE
        and (expected.verdicts == _AC or any(rule.covers(test.name) for rule in rules))
    ]


def derive(slowest: float, timing: Timing) -> float:
    """Return the least multiple of the resolution that leaves the margin."""
    steps = max(math.ceil(slowest * timing.accepted_margin / timing.resolution), 1)
    return min(float(f"{steps * timing.resolution:.12g}"), 100 * PROVISIONAL_LIMIT)


def warnings(expected: Expectation, judgement: Judgement, timing: Timing) -> Iterator[str]:
    """Yield how a verdict could turn on another machine."""
    limit = judgement.limits.cpu_time or 0
    passed = [test.cpu_time or 0 for test in judgement.tests if test.verdict != Verdict.TLE]
    slow = [test for test in judgement.tests if test.verdict == Verdict.TLE]
    if not slow and max(passed, default=0) * min(timing.accepted_margin, 2) > limit:
        longest = format_duration(max(passed))
        yield f"it takes {longest}, close to the limit of {format_duration(limit)}"
    if slow and should_be_slow(expected) and all(is_narrow(x, limit, timing) for x in slow):
        longest = format_duration(max(test.cpu_time or 0 for test in slow))
        yield f"it takes only {longest}, close to the limit of {format_duration(limit)}"


def is_narrow(test: CaseResult, limit: float, timing: Timing) -> bool:
    """Tell whether a test was over the limit by less than the margin."""
    return limit < (test.cpu_time or 0) < limit * timing.slow_margin * 0.999
