"""A verification as text: submissions by tests, and what is wrong."""

import textwrap
from collections.abc import Iterator, Sequence

from judgebox.cli.report import Line, badge
from judgebox.results import Verdict
from judgebox.units import format_duration
from judgebox.verifying.outcome import Entrant, Verification

_MAX_CELLS = 60


def lines_of(verification: Verification) -> Iterator[Line]:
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
    width = max((len(each.path) for each in verification.entrants), default=0)
    for entrant in verification.entrants:
        yield [(f"  {entrant.path:<{width}}  ", ""), *_row(entrant, names)]
        kind = "disagrees on time" if entrant.time_only else "disagrees"
        for text in entrant.objections:
            yield [(textwrap.indent(f"{kind}: {text}", "      "), "red")]
        for text in entrant.warnings:
            yield [(f"      warning: {text}", "yellow")]
    yield []


def summary(verifications: Sequence[Verification]) -> Line:
    """Return the last line."""
    entrants = [entrant for each in verifications for entrant in each.entrants]
    counts = {
        "agree": sum(each.agrees is True for each in entrants),
        "disagree": sum(each.agrees is False and not each.time_only for each in entrants),
        "disagree on time": sum(each.time_only for each in entrants),
        "skipped": sum(each.agrees is None for each in entrants),
    }
    good = sum(each.verifies for each in verifications)
    parts = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "none"
    text = f"{good} of {len(verifications)} packages verify; submissions: {parts}"
    return [(text, "bold green" if good == len(verifications) else "bold red")]


def _row(entrant: Entrant, names: list[str]) -> Line:
    judgement = entrant.judgement
    if not judgement:
        return [(f"skipped: {entrant.skipped}" if entrant.skipped else "not judged", "dim")]
    score = "" if judgement.score is None else f" {judgement.score:>5g}"
    time = "" if entrant.cpu_time is None else format_duration(entrant.cpu_time)
    verdicts = {test.name: test.verdict for test in judgement.tests}
    step = -(-len(names) // _MAX_CELLS)
    parts = (names[start : start + step] for start in range(0, len(names), step))
    cells = [_cell([verdicts[name] for name in part if name in verdicts]) for part in parts]
    return [badge(judgement.verdict, width=3), (f"{score} {time:>8}  ", ""), *cells]


def _cell(verdicts: list[Verdict]) -> tuple[str, str]:
    """Where tests are many, a cell stands for several, and shows the first failure among them."""
    if failure := next((each for each in verdicts if each != Verdict.AC), None):
        return failure[0], badge(failure)[1]
    return (".", "green") if verdicts else ("-", "dim")
