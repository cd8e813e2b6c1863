"""Run a trusted tool, unconfined, and stop it in time to end with an answer."""

import os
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
    from judgebox.budget.budget import Budget, run_tool
    from judgebox.results import signal_number

    keywords = vars(args)  # The other flags have the names of `Budget`'s keywords.
    command, answer = keywords.pop("command"), keywords.pop("answer")
    run = run_tool(budget := Budget(**keywords), command, answer)
    if run.cause == "budget":
        sys.stdout.buffer.write(os.fsencode(budget.conclude(UNKNOWN)) + b"\n")
        return 0
    return 128 + signal_number(run.signal) if run.signal else run.exit_code
