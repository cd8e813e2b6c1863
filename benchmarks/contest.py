"""`judgebox verify` beside `verifyproblem -p submissions`, on the packages in CONTEST."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import begin, row


def timed(*command: object, **env: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=os.environ | env, capture_output=True)
    if b"Compile error" in done.stdout + done.stderr:
        sys.exit("verifyproblem cannot compile a submission; for Java it needs 21 on PATH")
    return time.perf_counter() - start


def compare(contest: Path) -> None:
    """verifyproblem runs Python submissions on PyPy, so judgebox is told to."""
    packages = sorted(path.parent for path in contest.rglob("problem.yaml"))
    theirs = sum(timed("verifyproblem", each, "-p", "submissions") for each in packages)
    row("verifyproblem", f"{theirs:.0f} s")
    ours = (sys.executable, "-m", "judgebox", "verify", contest)
    pypy = ("--toolchain", f"python={shutil.which('pypy3')}")
    with tempfile.TemporaryDirectory() as cache:
        for label in ("an empty cache", "again"):
            gain = theirs / (took := timed(*ours, *pypy, XDG_CACHE_HOME=cache))
            row(f"judgebox, {label}", f"{took:.0f} s", gain, "at least 2x", gain >= 2)


if __name__ == "__main__":
    quick = begin(__doc__)
    if (
        quick
        or not all(map(shutil.which, ("verifyproblem", "pypy3")))
        or "CONTEST" not in os.environ
    ):
        row("it needs verifyproblem, pypy3 and CONTEST", "missing")
    else:
        compare(Path(os.environ["CONTEST"]))
