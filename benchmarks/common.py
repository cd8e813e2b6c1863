"""What every benchmark shares: its command line, timing, and the rows that it prints."""

import argparse
import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping


def begin(description: str | None) -> bool:
    """Read the command line, print the heading, and return whether `--quick` was given."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="only check that the script works")
    quick = parser.parse_args().quick
    cores = len(os.sched_getaffinity(0))
    print(f"Linux {platform.release()}, {cores} cores, Python {platform.python_version()}")
    print(f"{'measure':<48}{'figure':>14}{'ratio':>9}  target")
    return quick


def row(
    measure: str, figure: str, ratio: float | None = None, target: str = "", met: bool = False
) -> None:
    """Print one figure. A row with no target is there to compare with."""
    times = "" if ratio is None else f"{ratio:.2f}x"
    outcome = f"{target}: {'met' if met else 'MISSED'}" if target else ""
    print(f"{measure:<48}{figure:>14}{times:>9}  {outcome}".rstrip(), flush=True)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(
    actions: Mapping[str, Callable[[], object]], rounds: int, calls: int
) -> dict[str, float]:
    """Return each action's median time, from rounds in which each is called back to back.

    Rounds spread the machine's drift over all alike. Alternating single calls would instead hide
    the work that an action leaves for the background.
    """
    samples: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(rounds):
        for name, action in actions.items():
            action()
            samples[name] += [seconds(action) for _ in range(calls)]
    return {name: statistics.median(times) for name, times in samples.items()}
