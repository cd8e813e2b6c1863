"""Running one step from the tool's side, and reading how it ended."""

import contextlib
import logging
import os
import re
import shlex
from collections.abc import Mapping

from judgebox.blobs import Blob
from judgebox.budget import channel
from judgebox.budget.channel import Message
from judgebox.budget.tool.client import WatchdogClient
from judgebox.budget.tool.output import TAIL_SIZE, Destination, Stream, Write, forward, writer
from judgebox.errors import HostError, InputError
from judgebox.limits import Limits
from judgebox.results import Run, Status, ending_of
from judgebox.units import KiB

_log = logging.getLogger("judgebox.budget")

_STATUS = {"cpu_time": Status.CPU_LIMIT, "wall_time": Status.WALL_LIMIT}
_STATUS |= {"memory": Status.MEMORY_LIMIT, "signal": Status.SIGNAL}
_SEARCHED_TAIL = 8 * KiB
_OUT_OF_MEMORY = re.compile(
    rb"MemoryError|OutOfMemoryException|std::bad_alloc|[Oo]ut of memory|[Cc]annot allocate memory"
    rb"|insufficient memory for the Java|memory allocation of \d+ bytes failed|Out_of_memory"
)
_FATAL = re.compile(
    rb'(?:^Exception in thread ".*"|^Terminating due to) java\.lang\.OutOfMemoryError'
    rb"|^MemoryError\b|instance of 'std::bad_alloc'",
    re.MULTILINE,
)
"""These count whatever the status: a pipeline or a JVM's other threads may still exit with 0."""
_KILLS = {"SIGHUP": 1, "SIGINT": 2, "SIGKILL": 9, "SIGTERM": 15, "SIGXCPU": 24}
_KILLED_CODES = {128 + number for number in _KILLS.values()}
"""How a shell or a JVM passes one of those on."""


def run_step(
    client: WatchdogClient,
    command: list[str],
    limits: Limits,
    *,
    watch: Write | None,
    stdout: Destination = None,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    is_tool: bool = False,
) -> Run:
    """Return the step's run. A whole tool keeps stdin, and gets SIGTERM before it is killed."""
    label = shlex.join(command)[:200]
    wall_time = limits.wall_time or (limits.cpu_time and 2 * limits.cpu_time + 1)
    with contextlib.ExitStack() as stack:
        out = Stream(stack.enter_context(writer(stdout, 1)), watch)
        stack.callback(out.close)
        err = Stream(stack.enter_context(writer(None, 2)))
        stack.callback(err.close)
        stdin = os.dup(0) if is_tool else os.open(os.devnull, os.O_RDONLY)
        stack.callback(os.close, stdin)
        reply = client.request(
            "run",
            (stdin, out.write_fd, err.write_fd),
            command=command,
            label=label,
            cwd=os.path.abspath(cwd or "."),
            env={**os.environ, **(env or {})},
            limits={"cpu_time": limits.cpu_time, "wall_time": wall_time, "memory": limits.memory},
            is_tool=is_tool,
        )
        with reply:  # Closing it early kills the step.
            forward((out, err), until=reply.fileno())
            outcome = channel.receive(reply)[0]
        _check_started(outcome, command[0])
        for stream in (out, err):
            stream.finish(stopped=bool(outcome.get("stop")), clean=not outcome.get("wait_status"))
    run = _run_of(outcome, out, err)
    if run.cause in ("out_of_memory", "killed"):
        limit = "memory" if run.cause == "out_of_memory" else "signal"
        client.notify("cut_short", what="step", limit=limit, detail=label)
    _log.info("%s ended as %s (%s)", label, run.status, run.cause or "by itself")
    return run


def _check_started(outcome: Message, program: str) -> None:
    if not outcome:
        raise HostError("the budget's watchdog was killed; leave its process alone")
    if "error" in outcome:
        about = f" ({outcome['about']!r})" if outcome["about"] not in (None, program) else ""
        raise InputError(f"cannot run {program!r}: {outcome['error']}{about}; check the command")


def _run_of(outcome: Message, out: Stream, err: Stream) -> Run:
    cause: str | None
    if "refused" in outcome:
        exit_code, signal, status, cause = None, None, _STATUS[outcome["refused"]], "budget"
    else:
        exit_code, signal = ending_of(outcome["wait_status"])
        status, cause = _status_of(outcome["stop"], exit_code, signal, (out.tail, err.tail))
    return Run(
        status=status,
        cause=cause,
        exit_code=exit_code,
        signal=signal,
        cpu_time=outcome.get("cpu_time", 0.0),
        wall_time=outcome.get("wall_time", 0.0),
        peak_memory=outcome.get("peak_memory", 0),
        stderr_truncated=err.size > TAIL_SIZE,
        isolation="none",
        limiter="poll",
        stdout_blob=Blob(out.tail),
        stderr_blob=Blob(err.tail),
    )


def _status_of(
    stop: list[str] | None, exit_code: int | None, signal: str | None, tails: tuple[bytes, bytes]
) -> tuple[Status, str | None]:
    if stop:
        return _STATUS[stop[0]], stop[1]
    ends = [tail[-_SEARCHED_TAIL:] for tail in tails]
    if any(_FATAL.search(end) or (exit_code != 0 and _OUT_OF_MEMORY.search(end)) for end in ends):
        return Status.MEMORY_LIMIT, "out_of_memory"
    # These come from the kernel or a harness, and never from the step's own findings.
    killed = signal in _KILLS or exit_code in _KILLED_CODES
    status = Status.SIGNAL if signal else Status.NONZERO_EXIT if exit_code else Status.OK
    return status, "killed" if killed else None
