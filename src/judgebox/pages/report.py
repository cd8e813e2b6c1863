"""The page for `judge` and `verify`. Jinja escapes all that it is given."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import jinja2

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.judging.verdicts import PASSING
from judgebox.problems.problem import Test
from judgebox.results import CaseResult, Verdict
from judgebox.units import format_duration, format_size
from judgebox.verifying.results import SubmissionReport, Verification

MAX_FAILURES = 50
MAX_SHOWN = 1500

_PAST_LIMIT = 1.25
"""Where a plot ends, as a multiple of the limit."""


class Dot(NamedTuple):
    """One test in a plot. `place` is in percent of the plot's width."""

    place: float
    verdict: Verdict
    title: str


class Failure(NamedTuple):
    """A test that did not pass, with the start of each text that bears on it."""

    result: CaseResult
    texts: dict[str, str]


def page(verifications: Sequence[Verification]) -> str:
    """Return the page."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("judgebox.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"duration": format_duration, "size": format_size}
    templates.globals |= {"dots": _dots, "failures": _failures, "limit_at": 100 / _PAST_LIMIT}
    return templates.get_template("report.html").render(verifications=verifications)


def _dots(report: SubmissionReport, figure: str) -> Iterator[Dot]:
    if not report.judgement:
        return
    limits, in_time = report.judgement.limits, figure == "cpu_time"
    limit = (limits.cpu_time if in_time else limits.memory) or 1
    seen = set()
    for test in report.judgement.tests:
        if (value := getattr(test, figure)) is not None:
            place = round(min(value / limit / _PAST_LIMIT, 1) * 100, 1)
            if (place, test.verdict) not in seen:
                seen.add((place, test.verdict))
                amount = format_duration(value) if in_time else format_size(value)
                yield Dot(place, test.verdict, f"{test.name}: {amount}")


def _failures(report: SubmissionReport, tests: Sequence[Test]) -> list[Failure]:
    results = report.judgement.tests if report.judgement else []
    by_name = {test.name: test for test in tests}
    failed = [result for result in results if result.verdict not in PASSING][:MAX_FAILURES]
    return [Failure(result, _texts(result, by_name[result.name])) for result in failed]


def _texts(result: CaseResult, test: Test) -> dict[str, str]:
    texts = {"Input": _start(test.input()), "Output": _start(result.stdout_blob.chunks())}
    if test.answer:
        texts["Answer"] = _start(test.answer())
    texts["End of stderr"] = printable(result.stderr_blob.tail(MAX_SHOWN), multiline=True)
    return {name: text for name, text in texts.items() if text}


def _start(chunks: Iterable[bytes]) -> str:
    data = b""
    with contextlib.suppress(InputError):
        for chunk in chunks:
            if len(data := data + chunk[: MAX_SHOWN + 1]) > MAX_SHOWN:
                break
    return printable(data[:MAX_SHOWN], multiline=True) + " …" * (len(data) > MAX_SHOWN)
