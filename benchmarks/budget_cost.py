"""What a budget costs: watching, passing output on, and the choice of the JVM's compiler."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import begin, row

from judgebox import Budget

HUNT = Path(__file__).parent.parent / "examples/checker/Hunt.java"


def cpu_of(command: list[str]) -> float:
    """Return the CPU time of a command and its descendants, less what `times` prints on stderr."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    reported = sum(float(word[2:-1]) for word in done.stderr.split())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime - reported


def watching(memory: str, seconds: float) -> float:
    with Budget(memory=memory) as budget:
        pid = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()[-1]
        ran = Path(f"/proc/{pid}/schedstat")
        before, start = int(ran.read_text().split()[0]), time.monotonic_ns()
        budget.run(["sleep", str(seconds)])
        return (int(ran.read_text().split()[0]) - before) / (time.monotonic_ns() - start)


def passing_on(size: int) -> None:
    """The source's own time is left out by having it report that."""
    source = ["sh", "-c", f"yes 'state 12345 is reached from 678' | head -c {size}; times >&2"]
    for label, options in (("", []), (", with --answer", ["--answer", "^(SAFE|VIOLATION)"])):
        command = [sys.executable, "-m", "judgebox", "budget", *options, "--", *source]
        cost = cpu_of(command) / size * 1e9
        row(f"CPU time to pass output on{label}", f"{cost:.2f} s/GB", None, "under 1", cost < 1)


def compilers(rounds: int) -> None:
    for label, bits in (("short", "64"), ("long", "60000")):
        times = {}
        for short_lived in (True, False):
            command = ["java", *Budget().jvm_options(short_lived=short_lived), str(HUNT), bits]
            command += ["x", "y", "*", "y", "x", "*", "-"]
            times[short_lived] = statistics.median(cpu_of(command) for _ in range(rounds))
        ratio = times[True] / times[False]
        row(f"a {label} JVM's CPU time: C1 alone, to tiered", f"{times[True]:.2f} s", ratio)


if __name__ == "__main__":
    quick = begin(__doc__)
    for memory in ("15GB", "1GB", "200MB"):
        share = watching(memory, 0.2 if quick else 10)
        row(f"watching {memory}", f"{share:.2%} of a core", None, "under 1%", share < 0.01)
    passing_on(10**7 if quick else 4 * 10**9)
    if shutil.which("java") and not quick:
        compilers(5)
