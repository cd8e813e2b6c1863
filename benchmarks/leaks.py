"""What 20,000 runs leave behind in the caller and its supervisors. Run it on an idle machine."""

import os
import time
from collections import Counter
from pathlib import Path

from common import begin, row
from peers import Judgebox

import judgebox

# Allocators round to pages and arenas. Over 20,000 runs, this is 52 bytes a run.
ALLOWED = {"memory, KiB": 1024}


def run_many(count: int) -> None:
    """Mostly runs that succeed, among some that fail, crash or are stopped."""
    endings = [
        (["/bin/false"], None, "nonzero_exit"),
        (["/bin/sh", "-c", "kill -SEGV $$"], None, "signal"),
        (["/bin/sleep", "5"], judgebox.Limits(wall_time=0.02), "wall_limit"),
        (["/usr/bin/yes"], judgebox.Limits(output="128KiB"), "output_limit"),
        *[(["/bin/cat", "-", "file"], None, "ok")] * 96,
    ]
    for index in range(count):
        command, limits, status = endings[index % len(endings)]
        run = judgebox.run(command, limits=limits, stdin=b"input", files={"file": b"text"})
        assert run.status == status, run


def family(process: Path) -> list[Path]:
    """Return the folders in /proc of a process and its descendants."""
    children = [pid for file in process.glob("task/*/children") for pid in file.read_text().split()]
    return [process, *(each for pid in children for each in family(Path("/proc", pid)))]


def holdings() -> Counter[str]:
    time.sleep(1)  # The last run is torn down in the background.
    held: Counter[str] = Counter()
    for process in family(Path("/proc/self")):
        pages = int((process / "statm").read_text().split()[1])
        held["memory, KiB"] += pages * os.sysconf("SC_PAGESIZE") // 1024
        held["processes"] += 1
        held["mounts"] += len((process / "mountinfo").read_text().splitlines())
        try:
            held["descriptors"] += len(os.listdir(process / "fd"))
        except PermissionError:
            held["processes that hide their descriptors"] += 1
    held["cgroups"] = sum(1 for _ in os.walk("/sys/fs/cgroup"))
    return held


if __name__ == "__main__":
    warm_up, runs = (100, 200) if begin(__doc__) else (500, 20_000)
    with Judgebox():
        run_many(warm_up)
        before = holdings()
        run_many(runs)
        after = holdings()
    for name, held in after.items():
        allowed = ALLOWED.get(name, 0)
        target = f"growth at most {allowed}" if allowed else "no growth"
        figure, met = f"{before[name]} -> {held}", held - before[name] <= allowed
        row(f"{name}, over {runs} runs", figure, held / max(before[name], 1), target, met)
