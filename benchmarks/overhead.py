"""The cost of one run of /bin/true, back to back, from one thread and from two."""

import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import begin, medians, row, seconds
from peers import Isolate, Judgebox, found

import judgebox


def confined() -> None:
    assert judgebox.run(["/bin/true"]).status == "ok"


def plain() -> None:
    subprocess.run(["/bin/true"], capture_output=True, check=True)


def latency(rounds: int, calls: int) -> None:
    with found(Isolate) as peers:
        actions = {"judgebox.run": confined, "subprocess.run": plain}
        for isolate in peers:
            actions["isolate --cg"] = isolate.true
            actions["isolate --cg, with its box wiped"] = isolate.true_in_wiped_box
        times = medians(actions, rounds, calls)
    ours = times["judgebox.run"]
    for name, time in times.items():
        row(f"{name}, median", f"{time * 1e3:.2f} ms")
    ratio = ours / times["subprocess.run"]
    row("judgebox.run / subprocess.run", "", ratio, "at most 2x", ratio <= 2)
    if peers:
        ratio = times["isolate --cg"] / ours
        row("isolate --cg / judgebox.run", "", ratio, "at least 2x", ratio >= 2)


def ticks() -> tuple[int, int]:
    """Return the whole machine's idle time and total time."""
    counts = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return counts[3] + counts[4], sum(counts)


def throughput(threads: int, calls: int) -> tuple[float, float]:
    """Return runs a second, and the share of all cores' time that was busy meanwhile."""

    def work(calls: int) -> None:
        for _ in range(calls):
            confined()

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [10] * threads))
        idle_before, total_before = ticks()
        time = seconds(lambda: list(pool.map(work, [calls] * threads)))
        idle, total = ticks()
    return threads * calls / time, 1 - (idle - idle_before) / (total - total_before)


def scaling(rounds: int, calls: int) -> None:
    samples = [(*throughput(1, calls), *throughput(2, calls)) for _ in range(rounds)]
    one, one_busy, two, two_busy = map(statistics.median, zip(*samples, strict=True))
    row(f"1 thread, cores {one_busy:.0%} busy", f"{one:.0f} runs/s")
    met = two >= 1.6 * one or two_busy >= 0.9
    target = "at least 1.6x, or cores 90% busy"
    row(f"2 threads, cores {two_busy:.0%} busy", f"{two:.0f} runs/s", two / one, target, met)


if __name__ == "__main__":
    quick = begin(__doc__)
    with Judgebox():
        latency(*((1, 20) if quick else (10, 200)))
        scaling(*((1, 100) if quick else (5, 1000)))
