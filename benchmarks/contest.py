"""`judgebox verify` beside `verifyproblem -p submissions`, on the packages in CONTEST."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import begin, row, seconds


def timed(*command: object, **env: str) -> float:
    words, quiet = list(map(str, command)), subprocess.DEVNULL
    return seconds(lambda: subprocess.run(words, env=os.environ | env, stdout=quiet, stderr=quiet))


def compare(contest: Path) -> None:
    """verifyproblem runs Python submissions on PyPy, so judgebox is told to."""
    packages = sorted(path.parent for path in contest.rglob("problem.yaml"))
    theirs = sum(timed("verifyproblem", each, "-p", "submissions") for each in packages)
    row("verifyproblem", f"{theirs:.0f} s")
    ours = (sys.executable, "-m", "judgebox", "verify", contest)
    pypy = ("--toolchain", f"python={shutil.which('pypy3')}")
    with tempfile.TemporaryDirectory() as cache:
        for label, options in (
            ("an empty cache", pypy),
            ("again", pypy),
            ("again, on CPython", ()),
        ):
            gain = theirs / (time := timed(*ours, *options, XDG_CACHE_HOME=cache))
            row(f"judgebox, {label}", f"{time:.0f} s", gain, "at least 2x", gain >= 2)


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
