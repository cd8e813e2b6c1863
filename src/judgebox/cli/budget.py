"""`judgebox budget`."""

import os
import signal
import sys
from typing import Annotated

from judgebox.cli.parameters import Option, Rest


def budget(
    command: Annotated[list[str], Rest("COMMAND...")],
    cpu_time: Annotated[
        str | None, Option("-t", "--cpu-time", metavar="TIME", help="CPU time. Default: 900s.")
    ] = None,
    memory: Annotated[
        str | None,
        Option("-m", "--memory", metavar="SIZE", help="Default: 15GB. A tighter cgroup wins."),
    ] = None,
    wall_time: Annotated[
        str | None, Option("--wall-time", metavar="TIME", help="Default: 16/15 of the CPU time.")
    ] = None,
    cores: Annotated[
        int | None, Option("--cores", metavar="N", help="Pin to this many cores.")
    ] = None,
    cpu_used: Annotated[
        str, Option("--cpu-used", metavar="TIME", help="CPU time that was spent before the start.")
    ] = "0",
    answer: Annotated[
        str | None, Option("--answer", metavar="REGEX", help="Found in lines that are an answer.")
    ] = None,
    stats: Annotated[
        str | None, Option("--stats", metavar="FILE", help="Merge statistics into this JSON file.")
    ] = None,
    memory_headroom: Annotated[
        str | None, Option("--memory-headroom", metavar="SIZE", help="Kill this far below -m.")
    ] = None,
    time_headroom: Annotated[
        str | None, Option("--time-headroom", metavar="TIME", help="Send SIGTERM this much early.")
    ] = None,
) -> None:
    """Run a trusted tool, and stop it in time to end with an answer. It is not confined."""
    from judgebox.budget.account import UNKNOWN
    from judgebox.budget.answers import watcher
    from judgebox.budget.budget import MAX_ANSWER, Budget
    from judgebox.budget.running import run_step
    from judgebox.limits import Limits

    shared = Budget(
        memory=memory,
        cpu_time=cpu_time,
        wall_time=wall_time,
        cores=cores,
        cpu_used=cpu_used,
        stats=stats,
        memory_headroom=memory_headroom,
        time_headroom=time_headroom,
    )
    watch = watcher(answer, lambda line: shared.record(line[:MAX_ANSWER])) if answer else None
    with shared:
        before = signal.signal(signal.SIGTERM, lambda *_: shared._link.tell("terminate"))
        try:
            run = run_step(shared._link, command, Limits(), watch=watch, gently=True)
        finally:
            signal.signal(signal.SIGTERM, before)
    if run.cause == "budget":
        sys.stdout.buffer.write(os.fsencode(shared.conclude(UNKNOWN)) + b"\n")
    else:
        sys.exit(128 + _number_of(run.signal) if run.signal else run.exit_code)


def _number_of(name: str) -> int:
    offset = name.removeprefix("SIGRTMIN")
    return signal.Signals[name] if offset == name else signal.SIGRTMIN + int(offset or 0)
