"""A budget under a real harness, BenchExec's runexec. It takes 16 GB of memory and 10 minutes.

runexec hides /tmp and /home from the tool, so the checkout must lie elsewhere.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import begin, row

TOOL = str(Path(__file__).with_name("budget_tool.py"))
MB, GB = 10**6, 10**9


class Task(NamedTuple):
    memory: int
    cpu_time: int
    load: tuple[object, ...]


class Outcome(NamedTuple):
    killed: bool
    answer: str
    memory: int
    cpu_time: float
    output: str


def run(task: Task, how: str) -> Outcome:
    """`how` is the tool's own word, or `command` for the bare tool under `judgebox budget`."""
    tool = [sys.executable, TOOL, "bare" if how == "command" else how, *task[:2], *task.load]
    if how == "command":
        tool = [sys.executable, "-m", "judgebox", "budget", "-t", task.cpu_time, "--", *tool]
    limits = [f"--timelimit={task.cpu_time}", f"--memlimit={task.memory}"]
    limits.append(f"--walltimelimit={-(-task.cpu_time * 16 // 15)}")
    with tempfile.NamedTemporaryFile("r") as log:
        options = ["--read-only-dir=/", "--hidden-dir=/home", "--dir=/", f"--output={log.name}"]
        command = ["runexec", *options, *limits, "--", *map(str, tool)]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        output = log.read()
    result = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    killed = "terminationreason" in result or result.get("returnvalue") != "0"
    memory, cpu_time = int(result["memory"][:-1]), float(result["cputime"][:-1])
    return Outcome(killed, output.split()[-1], memory, cpu_time, output)


def mix(quick: bool) -> None:
    hard, easy = [], []
    for memory in (200 * MB, GB):
        loads = [("grow", 2 * memory, rate) for rate in (memory, 4 * GB)]
        loads += [("product", 2048), ("pigeons", 14), ("burn", 60), ("hang", 60)]
        hard += [Task(memory, 5, load) for load in loads]
        loads = [("grow", memory / 3, GB), ("product", 4), ("pigeons", 5), ("burn", 1)]
        easy += [Task(memory, 5, load) for load in loads]
    ways = ("step", "query", "command")
    if quick:
        hard, easy = hard[:1], easy[:1]
    killed = sum(run(task, "bare").killed for task in hard)
    row(
        "hard tasks killed, no budget", f"{killed} of {len(hard)}", None, "all", killed == len(hard)
    )
    outcomes = {(task, how): run(task, how) for task in hard + easy for how in ways}
    killed = sum(outcome.killed for outcome in outcomes.values())
    row("runs killed, with a budget", f"{killed} of {len(outcomes)}", None, "none", not killed)
    wrong = [
        key
        for key, outcome in outcomes.items()
        if outcome.answer != ("SAFE" if key[0] in easy else "UNKNOWN")
    ]
    row("easy not SAFE, or hard not UNKNOWN", str(len(wrong)), None, "none", not wrong)
    for key in wrong:
        print(key, outcomes[key])


def edges() -> None:
    for memory, rounds in ((GB, 10), (15 * GB, 2)):
        for how in ("step", "query"):
            # A virtual machine gives idle memory back to its host, and is slow to take it anew.
            for _ in range(2):
                free = run(Task(memory + GB, 900, ("grow", memory, 4 * GB)), "bare")
            rate = float(free.output.split("rate ")[1].split()[0]) / GB
            runs = [
                run(Task(memory, 900, ("grow", memory + GB, 4 * GB)), how) for _ in range(rounds)
            ]
            peak = max(outcome.memory for outcome in runs) / memory
            in_time = all(each[:2] == (False, "UNKNOWN") for each in runs)
            label = f"{rate:.1f} GB/s at {memory // GB} GB, {how}: worst peak"
            row(label, f"{peak:.1%}", None, "stopped in time", in_time)


def shares() -> None:
    """A query is interrupted half a second before it would reach the limit, so it grows slower."""
    for how, rate in (("step", GB), ("query", GB / 2)):
        steady = run(Task(15 * GB, 900, ("grow", 14.25 * GB, rate, 5)), how)
        share, met = f"{steady.memory / 15 / GB:.1%}", steady[:2] == (False, "SAFE")
        row(f"a steady {how}'s share of 15 GB", share, None, "95%", met)
    busy = run(Task(GB, 60, ("burn", 58.8)), "query")
    met = busy[:2] == (False, "SAFE")
    row("a busy tool's own 58.8 s of 60: in all", f"{busy.cpu_time:.2f} s", None, "SAFE", met)


if __name__ == "__main__":
    quick = begin(__doc__)
    if not shutil.which("runexec"):
        row("runexec is not on PATH", "missing")
    else:
        mix(quick)
        if not quick:
            edges()
            shares()
