"""The verdict that follows from how a run ended, and the message that explains it."""

from collections.abc import Sequence

from judgebox.files.text import printable
from judgebox.judging.reports import find_report
from judgebox.limits import ResolvedLimits
from judgebox.results import CaseResult, Run, Status, Verdict
from judgebox.units import KiB, format_duration, format_size

PASSING = (Verdict.AC, Verdict.RAN)

_STDERR_BYTES = 2 * KiB
_STDERR_LINES = 12


_BY_STATUS = {
    Status.NONZERO_EXIT: Verdict.RE,
    Status.SIGNAL: Verdict.RE,
    Status.CPU_LIMIT: Verdict.TLE,
    Status.WALL_LIMIT: Verdict.TLE,
    Status.MEMORY_LIMIT: Verdict.MLE,
    Status.OUTPUT_LIMIT: Verdict.OLE,
}


def verdict_of_failure(status: Status) -> Verdict:
    """Return the verdict of a run that did not end well, whatever it printed."""
    return _BY_STATUS[status]


def overall_verdict(verdicts: Sequence[Verdict]) -> Verdict:
    """Return the first failure; else AC, provided that every test had an answer to check."""
    failure = next((verdict for verdict in verdicts if verdict not in PASSING), None)
    return failure or (Verdict.AC if set(verdicts) == {Verdict.AC} else Verdict.RAN)


def limit_reached(run: Run | CaseResult, limits: ResolvedLimits) -> str | None:
    """Return the limit that stopped a run, in words."""
    match run.status:
        case Status.CPU_LIMIT:
            return f"the CPU time limit of {format_duration(limits.cpu_time)}"
        case Status.WALL_LIMIT:
            return f"the wall time limit of {format_duration(limits.wall_time)}"
        case Status.MEMORY_LIMIT:
            return f"the memory limit of {format_size(limits.memory)}"
        case Status.OUTPUT_LIMIT:
            return f"the output limit of {format_size(limits.output)}"
    return None


def explain_failure(run: Run | CaseResult, limits: ResolvedLimits) -> str:
    """Return why a run did not end well: the limit, or how it ended and what stderr says."""
    if limit := limit_reached(run, limits):
        if run.cause in ("heap_cap", "allocation_refused"):
            return f"asked for more than fits in {limit}"
        return with_report(f"went over {limit}", run)
    ending = f"killed by {run.signal}" if run.signal else f"exited with code {run.exit_code}"
    lines = run.stderr_blob.tail(_STDERR_BYTES).rstrip().splitlines()[-_STDERR_LINES:]
    report = find_report(run.stderr_blob)
    if report and _ends_the_program(report[0]):
        lines = report
    elif report and report[0] not in lines:
        lines = [*report, b"...", *lines]
    return printable(b"\n".join([ending.encode(), *lines]), multiline=True)


def with_report(message: str, run: Run | CaseResult) -> str:
    """Return a failure's message, followed by a thread's uncaught exception if there was one."""
    report = printable(b"\n".join(find_report(run.stderr_blob)), multiline=True)
    return f"{message}\n{report}" if report else message


def _ends_the_program(heading: bytes) -> bool:
    return b"Sanitizer" in heading or b": runtime error: " in heading or b'"main"' in heading
