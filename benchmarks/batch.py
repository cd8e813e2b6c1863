"""`judgebox batch` on the HumanEval.jsonl.gz that HUMANEVAL names, beside PyPI's human-eval."""

import gzip
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from common import begin, row, seconds
from load import oversubscribed

PEER = "evaluate_functional_correctness"
MUTATIONS = ((" + ", " - "), (" == ", " != "), ("True", "False"), (" < ", " <= "), ("return ", ""))


class Bench:
    def __init__(self, folder: Path, problems: str) -> None:
        self._samples, self._out, self._problems = folder / "samples", folder / "out", problems

    def save(self, samples: Iterable[tuple[str, str]]) -> None:
        with self._samples.open("w") as file:
            for key, code in samples:
                print(json.dumps({"task_id": key, "completion": code}), file=file)

    def ours(self, where: str = "--jobs=2") -> tuple[float, int]:
        """Return the seconds of the whole command, and its own peak memory."""
        self._out.unlink(missing_ok=True)
        options = ["--problems", self._problems, "--out", self._out, where, "-t", "3"]
        command = [sys.executable, "-m", "judgebox", "batch", self._samples, *options]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int((status.partition("VmHWM:")[2] or "0").split()[0]))
                time.sleep(0.05)
        assert process.returncode == 0
        return time.perf_counter() - start, peak << 10

    def verdicts(self) -> list[str]:
        with self._out.open() as file:
            return [json.loads(line)["judgement"]["verdict"] for line in file]

    def theirs(self) -> float:
        command = [PEER, self._samples, "--n_workers=2", f"--problem_file={self._problems}"]
        return seconds(lambda: subprocess.run(command, capture_output=True, check=True))

    def their_passes(self) -> list[bool]:
        with open(f"{self._samples}_results.jsonl") as file:
            return [json.loads(line)["passed"] for line in file]


def measure(bench: Bench, right: list[tuple[str, str]]) -> None:
    bench.save(right * 10)
    ours = min(bench.ours()[0] for _ in range(2))
    passed = bench.verdicts()[: len(right)].count("AC")
    row(
        "reference solutions that pass",
        f"{passed} of {len(right)}",
        None,
        "all",
        passed == len(right),
    )
    row("judgebox, the whole command on 10 of each", f"{10 * len(right) / ours:.0f}/s")
    if has_peer := bool(shutil.which(PEER)):
        theirs = bench.theirs()
        rate = f"{10 * len(right) / theirs:.0f}/s"
        row("human-eval", rate, theirs / ours, "at least 4x", theirs >= 4 * ours)
    mutated = ((key, code.replace(*change, 1)) for key, code in right for change in MUTATIONS)
    bench.save(dict.fromkeys([*right, *mutated]))
    bench.ours()
    idle = bench.verdicts()
    print(dict(Counter(idle)))
    if has_peer:
        bench.theirs()
        differ = sum((x == "AC") != y for x, y in zip(idle, bench.their_passes(), strict=True))
        row("mutants on which the two differ", f"{differ} of {len(idle)}", None, "none", not differ)
    with oversubscribed(8):
        bench.ours()
    changed = sum(x != y for x, y in zip(idle, bench.verdicts(), strict=True))
    row("verdicts changed by 8 busy loops a core", str(changed), None, "none", not changed)


def scale(bench: Bench, right: list[tuple[str, str]]) -> None:
    rates = []
    for count in (10_000, 100_000):
        bench.save(itertools.islice(itertools.cycle(right), count))
        took, peak = bench.ours()
        rates.append(count / took)
        ratio = rates[-1] / rates[0]
        label = f"{count:,} samples, in {peak / 2**20:.1f} MiB"
        row(label, f"{rates[-1]:.0f}/s", ratio, "within 10%", abs(ratio - 1) <= 0.1)


if __name__ == "__main__":
    if begin(__doc__) or not (path := os.environ.get("HUMANEVAL")):
        sys.exit(row("it needs HUMANEVAL, and 10 minutes", "missing"))
    with gzip.open(path) as file, tempfile.TemporaryDirectory() as name:
        solutions = [(x["task_id"], x["canonical_solution"]) for x in map(json.loads, file)]
        for part in (measure, scale):
            part(Bench(Path(name), path), solutions)
