"""A judgement for its reader: JSON, plain lines, or on a terminal a live table."""

import io
import json
import sys
import textwrap
from collections.abc import Callable

from judgebox.judging.hearing import Observer
from judgebox.judging.verdicts import PASSING
from judgebox.limits import ResolvedLimits
from judgebox.results import CaseResult, Judgement, Verdict
from judgebox.units import format_duration, format_size

Line = list[tuple[str, str]]
"""Pieces of text, each with its style. Nothing in the text is ever interpreted."""

_MAX_NAME_WIDTH = 40
_COLOURS = {Verdict.AC: "green", Verdict.RAN: "cyan", Verdict.JE: "magenta"}


class Report(Observer):
    """Prints nothing until the end, and then the JSON form."""

    def close(self) -> None:
        """Take down whatever shows progress."""

    def conclude(self, judgement: Judgement) -> None:
        """Print the outcome."""
        print(json.dumps(judgement.to_dict(), indent=2))


class PlainReport(Report):
    """Prints a line as each test ends, and a summary."""

    def __init__(self) -> None:
        self._width = 0

    def write(self, line: Line) -> None:
        """Print a line that stays."""
        print("".join(text for text, _ in line), flush=True)

    def compiling(self, language: str, limits: ResolvedLimits, test_names: list[str]) -> None:
        self._width = min(max(map(len, test_names)), _MAX_NAME_WIDTH)
        shown = f"{format_duration(limits.cpu_time)}, {format_size(limits.memory)}"
        self.write([(f"{language}, {_tests(len(test_names))}, {shown}", "dim")])

    def tested(self, result: CaseResult) -> None:
        line = [(f"{result.name:<{self._width}}  ", ""), badge(result.verdict, width=3)]
        if result.cpu_time is not None and result.peak_memory is not None:
            time, memory = format_duration(result.cpu_time), format_size(result.peak_memory)
            line.append((f"  {time:>8}  {memory:>10}", ""))
        elif result.wall_time is not None:
            line.append((f"  {format_duration(result.wall_time):>8}", ""))
        self.write(line)
        if result.message:
            self.write([(textwrap.indent(result.message, "    "), "")])

    def conclude(self, judgement: Judgement) -> None:
        if not judgement.tests and judgement.compile_output:
            self.write([(judgement.compile_output, "")])
        for group in judgement.groups:
            name, score = f"{group.name:<{self._width}}  ", f"  {group.score:>8g}"
            self.write([(name, "bold"), badge(group.verdict, width=3), (score, "")])
        self.write([badge(judgement.verdict), (f"  {_summary(judgement)}", "")])


def choose_report(as_json: bool) -> Report:
    """Return the report that suits stdout."""
    if as_json:
        return Report()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not (sys.stdout and sys.stdout.isatty()):
        return PlainReport()
    from judgebox.cli.live import LiveReport

    return LiveReport()


def line_writer() -> Callable[[Line], None]:
    """Return what prints a line: in colour, on a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not (sys.stdout and sys.stdout.isatty()):
        return lambda line: print("".join(text for text, _ in line), flush=True)
    from rich.console import Console
    from rich.text import Text

    console = Console(force_terminal=True)
    return lambda line: console.print(Text.assemble(*line), soft_wrap=True)


def badge(verdict: Verdict, width: int = 0) -> tuple[str, str]:
    """Return a verdict in its colour."""
    return f"{verdict:<{width}}", f"bold {_COLOURS.get(verdict, 'red')}"


def _tests(count: int) -> str:
    return "1 test" if count == 1 else f"{count} tests"


def _summary(judgement: Judgement) -> str:
    tests = judgement.tests
    if not tests:
        return judgement.message
    done = "ran, with no answers to check" if judgement.verdict == Verdict.RAN else "passed"
    parts = [f"on test {test.name}" for test in tests if test.verdict not in PASSING][:1]
    if judgement.verdict == Verdict.JE and tests[-1].verdict != Verdict.JE:
        return judgement.message
    if judgement.score is not None:
        parts = [f"score {judgement.score:g}"]
    parts.append(f"{judgement.tests_passed} of {_tests(judgement.tests_total)} {done}")
    if any(test.peak_memory is not None for test in tests):
        time = format_duration(max(test.cpu_time or 0 for test in tests))
        memory = format_size(max(test.peak_memory or 0 for test in tests))
        parts.append(f"at most {time} and {memory}")
    return f"{'; '.join(parts)} ({tests[0].isolation}, {tests[0].limiter})"
