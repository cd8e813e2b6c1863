"""What 20,000 runs leave behind in the caller and its supervisors. Run it on an idle machine."""

from common import begin, row
from holdings import holdings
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
