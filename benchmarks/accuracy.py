"""How soon a busy loop is stopped at a 1 s limit, and how exactly a 100 MiB peak is measured."""

from common import begin, row
from peers import Isolate, Judgebox, Runexec, Tool, found

MiB = 1 << 20
BUSY_LOOP = ["/bin/sh", "-c", "while :; do :; done"]
TOUCH_100_MIB = ["/bin/dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1", "iflag=fullblock"]


def cpu_stop(tool: Tool, runs: int) -> None:
    usages = [tool.run(BUSY_LOOP, cpu_time=1) for _ in range(runs)]
    cpu, wall = max(each.cpu_time for each in usages), max(each.wall_time for each in usages)
    target = "1 to 1.02 s" if isinstance(tool, Judgebox) else ""
    met = min(each.cpu_time for each in usages) >= 1 and cpu <= 1.02
    row(f"{tool.name}: CPU time at the stop, worst of {runs}", f"{cpu:.3f} s", cpu, target, met)
    row(f"{tool.name}: wall time at the stop, worst of {runs}", f"{wall:.3f} s")


def peak(tool: Tool, runs: int) -> None:
    usages = [tool.run(TOUCH_100_MIB) for _ in range(runs)]
    assert all(each.ok for each in usages), usages
    worst = max((each.peak_memory / MiB for each in usages), key=lambda size: abs(size - 100))
    target = "within 2 MiB" if isinstance(tool, Judgebox) else ""
    measure = f"{tool.name}: peak for 100 MiB, worst of {runs}"
    row(measure, f"{worst:.2f} MiB", worst / 100, target, abs(worst - 100) <= 2)


if __name__ == "__main__":
    runs = 1 if begin(__doc__) else 10
    with Judgebox() as ours, found(Isolate, Runexec) as peers:
        for measure in (cpu_stop, peak):
            for tool in (ours, *peers):
                measure(tool, runs)
