"""judgebox and its peers behind one face. Each runs a command confined, under the same limits."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

from common import row

import judgebox

MEMORY = 512 << 20


@dataclass(frozen=True)
class Usage:
    ok: bool
    cpu_time: float
    wall_time: float
    peak_memory: int


class PeerError(Exception):
    """A peer is installed, but cannot run here."""


def _fields(text: str, separator: str) -> dict[str, str]:
    return dict(line.split(separator, 1) for line in text.splitlines() if separator in line)


def _call(command: Sequence[str], allowed: Sequence[int] = (0,)) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode not in allowed:
        raise PeerError(done.stderr.strip() or f"exit status {done.returncode}")
    return done.stdout


class Tool:
    name = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def run(self, command: Sequence[str], cpu_time: int = 5) -> Usage:
        raise NotImplementedError

    def true(self) -> None:
        if not self.run(["/bin/true"]).ok:
            raise PeerError(f"/bin/true failed under {self.name}")


class Judgebox(Tool):
    name = "judgebox"

    def __enter__(self) -> Self:
        run = judgebox.run(["/bin/true"])
        row(f"judgebox uses {run.isolation} and {run.limiter}", "")
        return self

    def run(self, command: Sequence[str], cpu_time: int = 5) -> Usage:
        run = judgebox.run(command, limits=judgebox.Limits(cpu_time=cpu_time, memory=MEMORY))
        return Usage(run.status == "ok", run.cpu_time, run.wall_time, run.peak_memory)


class Isolate(Tool):
    """Takes the box that `ISOLATE_BOX` numbers, and wipes it."""

    name = "isolate"
    command = ("isolate", "--cg", f"--box-id={os.environ.get('ISOLATE_BOX', 99)}")

    def __enter__(self) -> Self:
        _call([*self.command, "--init"])
        return self

    def __exit__(self, *error: object) -> None:
        _call([*self.command, "--cleanup"])

    def run(self, command: Sequence[str], cpu_time: int = 5) -> Usage:
        limits = [f"--time={cpu_time}", f"--wall-time={2 * cpu_time + 1}", "--processes=256"]
        limits.append(f"--cg-mem={MEMORY >> 10}")
        text = _call([*self.command, *limits, "--meta=-", "--run", "--", *command], allowed=(0, 1))
        meta = _fields(text, ":")
        peak = int(meta["cg-mem"]) << 10
        return Usage("status" not in meta, float(meta["time"]), float(meta["time-wall"]), peak)

    def true_in_wiped_box(self) -> None:
        self.__exit__()
        self.__enter__()
        self.true()


class Runexec(Tool):
    name = "runexec"
    command = ("runexec", "--read-only-dir=/", "--hidden-dir=/home", "--dir=/tmp")

    def run(self, command: Sequence[str], cpu_time: int = 5) -> Usage:
        limits = [f"--timelimit={cpu_time}", f"--memlimit={MEMORY}"]
        keep_nothing = [f"--output={os.devnull}", "--result-files="]
        result = _fields(_call([*self.command, *limits, *keep_nothing, "--", *command]), "=")
        if "cputime" not in result:
            raise PeerError(f"it measured nothing: {result}")
        cpu, wall = (float(result[name].removesuffix("s")) for name in ("cputime", "walltime"))
        return Usage(result.get("returnvalue") == "0", cpu, wall, int(result["memory"][:-1]))


@contextmanager
def found(*kinds: type[Tool]) -> Iterator[list[Tool]]:
    """Yield the peers that are on PATH and work, after a row for each of the others."""
    with ExitStack() as stack:
        peers = []
        for kind in kinds:
            if not shutil.which(kind.name):
                row(f"{kind.name} is not on PATH", "missing")
                continue
            try:
                peer = stack.enter_context(kind())
                peer.true()
            except PeerError as error:
                row(f"{kind.name} cannot run here: {error}", "missing")
            else:
                peers.append(peer)
        yield peers
