"""The speed and memory of comparing a 100 MB output with its answer, both in the page cache."""

import random
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from common import begin, medians, row

from judgebox.judging.checkers.builtin.compare import first_difference


def write(path: Path, separator: bytes, blocks: int) -> Path:
    """Write the same numbers each time: a megabyte a block, if the separator is one byte."""
    numbers = random.Random(0).choices(range(1_000_000, 10_000_000), k=125_000)
    block = b"".join(b"%d%b" % (number, separator) for number in numbers)
    with path.open("wb") as file:
        file.writelines([block] * blocks)
    return path


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        yield from iter(partial(file.read, 256 << 10), b"")


def compare(output: Path, answer: Path) -> None:
    assert first_difference(partial(chunks, output), partial(chunks, answer)) is None


if __name__ == "__main__":
    megabytes, rounds = (5, 1) if begin(__doc__) else (100, 5)
    with tempfile.TemporaryDirectory() as folder:
        answer = write(Path(folder, "answer"), b"\n", megabytes)
        same = write(Path(folder, "same"), b"\n", megabytes)
        spaces = write(Path(folder, "spaces"), b" ", megabytes)
        padded = write(Path(folder, "padded"), b" \r\n", megabytes)
        cases = {
            "identical": (same, 300),
            "by tokens, spaces for line ends": (spaces, 50),
            "by tokens, trailing spaces and CRLF": (padded, 50),
        }
        actions = {name: partial(compare, output, answer) for name, (output, _) in cases.items()}
        if shutil.which("cmp"):
            actions["cmp"] = partial(subprocess.run, ["cmp", same, answer], check=True)
        rates = {name: megabytes / time for name, time in medians(actions, rounds, 1).items()}
    peer = rates.get("cmp")
    row("cmp, identical", f"{peer:.0f} MB/s" if peer else "missing")
    for name, (_, least) in cases.items():
        rate, target = rates[name], f"at least {least} MB/s"
        row(name, f"{rate:.0f} MB/s", rate / peer if peer else None, target, rate >= least)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row("peak memory of this whole process", f"{peak:.0f} MiB", None, "under 100 MiB", peak < 100)
