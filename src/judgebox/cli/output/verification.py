"""A verification as text: a row for each submission, a column for each test, and any errors."""

import textwrap
from collections.abc import Iterator, Sequence

from judgebox.cli.output.lines import Line, styled_verdict
from judgebox.results import Verdict
from judgebox.units import format_duration
from judgebox.verifying.results import SubmissionReport, Verification

_MAX_CELLS = 60


def package_lines(verification: Verification) -> Iterator[Line]:
    """Yield one package's lines."""
    heading = [(verification.name, "bold")]
    names = [test.name for test in verification.problem.tests] if verification.problem else []
    if verification.time_limit:
        how = " (derived)" * verification.derived
        limit = format_duration(verification.time_limit)
        heading.append((f"  {len(names)} tests, time limit {limit}{how}", "dim"))
    yield heading
    for error in verification.errors:
        yield [(textwrap.indent(f"error: {error}", "  "), "red")]
    for warning in verification.warnings:
        yield [(f"  warning: {warning}", "yellow")]
    width = max((len(each.path) for each in verification.submissions), default=0)
    for submission in verification.submissions:
        yield [(f"  {submission.path:<{width}}  ", ""), *_row(submission, names)]
        kind = "disagrees on time" if submission.time_only else "disagrees"
        for text in submission.objections:
            yield [(textwrap.indent(f"{kind}: {text}", "      "), "red")]
        for text in submission.warnings:
            yield [(f"      warning: {text}", "yellow")]
    yield []


def summary_line(verifications: Sequence[Verification]) -> Line:
    """Return the totals for all packages."""
    submissions = [submission for each in verifications for submission in each.submissions]
    counts = {
        "agree": sum(each.agrees is True for each in submissions),
        "disagree": sum(each.agrees is False and not each.time_only for each in submissions),
        "disagree on time": sum(each.time_only for each in submissions),
        "skipped": sum(each.agrees is None for each in submissions),
    }
    good = sum(each.verifies for each in verifications)
    parts = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "none"
    text = f"{good} of {len(verifications)} packages verify; submissions: {parts}"
    return [(text, "bold green" if good == len(verifications) else "bold red")]


def _row(submission: SubmissionReport, names: list[str]) -> Line:
    judgement = submission.judgement
    if not judgement:
        return [(f"skipped: {submission.skipped}" if submission.skipped else "not judged", "dim")]
    score = "" if judgement.score is None else f" {judgement.score:>5g}"
    time = "" if submission.cpu_time is None else format_duration(submission.cpu_time)
    verdicts = {test.name: test.verdict for test in judgement.tests}
    step = -(-len(names) // _MAX_CELLS)
    parts = (names[start : start + step] for start in range(0, len(names), step))
    cells = [_cell([verdicts[name] for name in part if name in verdicts]) for part in parts]
    return [styled_verdict(judgement.verdict, width=3), (f"{score} {time:>8}  ", ""), *cells]


def _cell(verdicts: list[Verdict]) -> tuple[str, str]:
    """Return the cell for one test or several, which shows the first failure among them."""
    if failure := next((each for each in verdicts if each != Verdict.AC), None):
        return failure[0], styled_verdict(failure)[1]
    return (".", "green") if verdicts else ("-", "dim")
