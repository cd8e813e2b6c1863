"""Run a trusted tool, unconfined, and stop it in time to end with an answer."""

import os
import signal
import sys
from optparse import Values

from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_command_argument()
    add = parser.add_option
    add("--answer", metavar="REGEX", help="A line of output that matches this is an answer.")
    add("--stats", metavar="FILE", help="Merge statistics into this JSON file.")
    add = parser.add_option_group("Limits").add_option
    add("-t", "--cpu-time", metavar="TIME", help="CPU time. Default: 900s.")
    add("-m", "--memory", metavar="SIZE", help="Memory. Default: 15GB. A tighter cgroup wins.")
    add("--wall-time", metavar="TIME", help="Elapsed time. Default: 16/15 of the CPU time.")
    add("--cores", type="int", metavar="N", help="Pin to this many cores.")
    add("--cpu-used", metavar="TIME", default="0", help="CPU time spent before the start.")
    add("--memory-headroom", metavar="SIZE", help="Kill the tool this far below the memory limit.")
    add("--time-headroom", metavar="TIME", help="Send SIGTERM this long before the time limit.")


def main(args: Values) -> int | None:
    from judgebox.budget.account import UNKNOWN
    from judgebox.budget.answers import watcher
    from judgebox.budget.budget import MAX_ANSWER, Budget
    from judgebox.budget.running import run_step
    from judgebox.limits import Limits

    budget = Budget(
        memory=args.memory,
        cpu_time=args.cpu_time,
        wall_time=args.wall_time,
        cores=args.cores,
        cpu_used=args.cpu_used,
        stats=args.stats,
        memory_headroom=args.memory_headroom,
        time_headroom=args.time_headroom,
    )
    answer = args.answer
    watch = watcher(answer, lambda line: budget.record(line[:MAX_ANSWER])) if answer else None
    with budget:
        previous = signal.signal(signal.SIGTERM, lambda *_: budget._link.tell("terminate"))
        try:
            run = run_step(budget._link, args.command, Limits(), watch=watch, gently=True)
        finally:
            signal.signal(signal.SIGTERM, previous)
    if run.cause == "budget":
        sys.stdout.buffer.write(os.fsencode(budget.conclude(UNKNOWN)) + b"\n")
        return 0
    return 128 + _signal_number(run.signal) if run.signal else run.exit_code


def _signal_number(name: str) -> int:
    offset = name.removeprefix("SIGRTMIN")
    return signal.Signals[name] if offset == name else signal.SIGRTMIN + int(offset or 0)
