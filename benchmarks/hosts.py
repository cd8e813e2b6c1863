"""What the weaker hosts cost: each isolation and limiter, polling, and a crowded machine."""

import os
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from common import begin, medians, row
from load import oversubscribed

from judgebox import Case, JudgeboxError, Limits, Sandbox, Source

MIB = 1 << 20
PROGRAM = Source(
    """
    #include <stdio.h>
    #include <sys/mman.h>
    #include <time.h>
    #include <unistd.h>

    int main(void) {
        long ms, mebibytes, naps, code;
        if (scanf("%ld %ld %ld %ld", &ms, &mebibytes, &naps, &code) != 4) return 9;
        /* The kernel fills a populated mapping faster than a program could touch it. */
        for (int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE; mebibytes; mebibytes -= 4)
            mmap(0, 4 << 20, PROT_READ | PROT_WRITE, flags, -1, 0);
        while (clock() < ms * (CLOCKS_PER_SEC / 1000)) continue;
        sleep(naps);
        puts("done");
        return code;
    }
    """,
    "c",
)
BEHAVIOURS = [
    ("100 0 0 0", "done", "AC"),
    ("0 48 0 0", "done", "AC"),
    ("0 0 0 0", "other", "WA"),
    ("0 0 0 1", "done", "RE"),
    ("9000 0 0 0", "done", "TLE"),
    ("0 0 90 0", "done", "TLE"),
    ("0 96 0 0", "done", "MLE"),
]


def cost_of_each(rounds: int, calls: int) -> None:
    actions = {"subprocess.run": partial(subprocess.run, ["/bin/true"], capture_output=True)}
    with ExitStack() as stack:
        for isolation in ("namespaces", "bwrap", "landlock"):
            for limiter in ("auto", "poll"):
                sandbox = stack.enter_context(Sandbox(isolation=isolation, limiter=limiter))
                try:
                    actions[f"{isolation}, {sandbox.limiter}"] = partial(sandbox.run, ["/bin/true"])
                except JudgeboxError:
                    row(f"{isolation} cannot run here", "missing")
        times = medians(actions, rounds, calls)
    for name, time in times.items():
        row(f"{name}, median", f"{time * 1e3:.2f} ms", time / times["subprocess.run"])


def overshoot(runs: int) -> None:
    with Sandbox(limiter="poll") as sandbox:
        cases = [Case(input="0 4096 0 0")] * runs
        tests = sandbox.judge(PROGRAM, cases, limits=Limits(memory=256 * MIB), all=True).tests
    assert {test.verdict for test in tests} == {"MLE"}
    worst = max(test.peak_memory for test in tests) / MIB - 256
    row(f"poll: overshoot, worst of {runs}", f"{worst:.1f} MiB", None, "32 MiB", worst <= 32)


def polling_cost(mebibytes: int, seconds: int) -> None:
    """Boxes count as this process's children once they are closed, and so do their runs."""

    def cost(ms: int) -> tuple[float, float]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with Sandbox(limiter="poll") as sandbox:
            cases, limits = (
                [Case(input=f"{ms} {mebibytes} 0 0")],
                Limits(cpu_time=60, memory=256 * MIB),
            )
            (test,) = sandbox.judge(PROGRAM, cases, limits=limits).tests
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return used - test.cpu_time, test.wall_time

    (short, start), (long, end) = cost(0), cost(1000 * seconds)
    share = (long - short) / (end - start)
    measure = f"poll: cost while busy in {mebibytes} of 256 MiB"
    row(measure, f"{share:.2%} of a core", None, "under 2%", share < 0.02)


def crowded(count: int) -> None:
    with Sandbox() as best, Sandbox(limiter="poll") as polled:

        def changed(index: int) -> bool:
            text, answer, verdict = BEHAVIOURS[index % len(BEHAVIOURS)]
            limits = Limits(cpu_time=0.15, wall_time=0.3, memory=64 * MIB)
            sandbox = polled if index % 2 else best
            cases = [Case(input=text, answer=answer)]
            return sandbox.judge(PROGRAM, cases, limits=limits).verdict != verdict

        with oversubscribed(8), ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as threads:
            wrong = sum(threads.map(changed, range(count)))
    row(f"verdicts changed of {count}, 8 busy loops a core", str(wrong), None, "none", not wrong)


if __name__ == "__main__":
    quick = begin(__doc__)
    cost_of_each(*((1, 5) if quick else (5, 100)))
    overshoot(2 if quick else 100)
    for held in (16, 252):
        polling_cost(held, 1 if quick else 5)
    crowded(7 if quick else 200)
