"""The time of the whole `judgebox run true` command, from the interpreter's start to its exit."""

import compileall
import subprocess
import sysconfig
from pathlib import Path

from common import begin, medians, row
from peers import Runexec, found

import judgebox

JUDGEBOX = Path(sysconfig.get_path("scripts"), "judgebox")


def ours() -> None:
    command = [JUDGEBOX, "run", "true"]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)


if __name__ == "__main__":
    rounds = 2 if begin(__doc__) else 30
    # pip compiles what it installs, but not a checkout.
    compileall.compile_dir(judgebox.__path__[0], quiet=1)
    with found(Runexec) as peers:
        times = medians({"judgebox": ours} | {peer.name: peer.true for peer in peers}, rounds, 1)
    for name, time in times.items():
        row(f"{name}, median", f"{time * 1e3:.0f} ms")
    if peers:
        ratio = times["judgebox"] / times["runexec"]
        row("judgebox / runexec", "", ratio, "under 0.5x", ratio < 0.5)
