"""Printing a judgement, as JSON or as plain lines."""

import json
import textwrap

from judgebox.cli.output.lines import line_writer, styled_verdict
from judgebox.judging.submission_judge import Observer
from judgebox.judging.verdicts import PASSING
from judgebox.limits import ResolvedLimits
from judgebox.results import CaseResult, Judgement, Verdict
from judgebox.units import format_duration, format_size

_MAX_NAME_WIDTH = 40


class Report(Observer):
    """Prints the judgement as JSON at the end. Subclasses show it as it is made."""

    def close(self) -> None:
        """Remove any progress display."""

    def finish(self, judgement: Judgement) -> None:
        """Print the outcome."""
        print(json.dumps(judgement.to_dict(), indent=2))


class PlainReport(Report):
    """Prints a line as each test ends, and a summary."""

    def __init__(self) -> None:
        self._width = 0
        self._write = line_writer()

    def compiling(self, language: str, limits: ResolvedLimits, test_names: list[str]) -> None:
        self._width = min(max(map(len, test_names)), _MAX_NAME_WIDTH)
        shown = f"{format_duration(limits.cpu_time)}, {format_size(limits.memory)}"
        self._write([(f"{language}, {_count_tests(len(test_names))}, {shown}", "dim")])

    def tested(self, result: CaseResult) -> None:
        line = [(f"{result.name:<{self._width}}  ", ""), styled_verdict(result.verdict, width=3)]
        if result.cpu_time is not None and result.peak_memory is not None:
            time, memory = format_duration(result.cpu_time), format_size(result.peak_memory)
            line.append((f"  {time:>8}  {memory:>10}", ""))
        elif result.wall_time is not None:
            line.append((f"  {format_duration(result.wall_time):>8}", ""))
        self._write(line)
        if result.message:
            self._write([(textwrap.indent(result.message, "    "), "")])

    def finish(self, judgement: Judgement) -> None:
        if not judgement.tests and judgement.compile_output:
            self._write([(judgement.compile_output, "")])
        for group in judgement.groups:
            name, score = f"{group.name:<{self._width}}  ", f"  {group.score:>8g}"
            self._write([(name, "bold"), styled_verdict(group.verdict, width=3), (score, "")])
        self._write([styled_verdict(judgement.verdict), (f"  {_summary(judgement)}", "")])


def _count_tests(count: int) -> str:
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
    parts.append(f"{judgement.tests_passed} of {_count_tests(judgement.tests_total)} {done}")
    if any(test.peak_memory is not None for test in tests):
        time = format_duration(max(test.cpu_time or 0 for test in tests))
        memory = format_size(max(test.peak_memory or 0 for test in tests))
        parts.append(f"at most {time} and {memory}")
    return f"{'; '.join(parts)} ({tests[0].isolation}, {tests[0].limiter})"
