"""Looking for what a sandbox has left on the host."""

import contextlib
import os
import time
from pathlib import Path

from judgebox.errors import HostError
from judgebox.host import delegation


def eventually(condition, seconds=60):
    """Return the condition's first true value, or its last one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return value


def processes_with(word):
    """Return the live processes that have `word` as an argument."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(word) in (path / "cmdline").read_bytes().split(b"\0"):
                found.append(int(path.name))
    return found


def descendants(pid):
    """Return the processes below `pid`, parents first."""
    children = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, path.read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def cgroups_of(pid):
    """Return the cgroups that the process `pid`, which shares ours, has made for runs."""
    parents = []
    with contextlib.suppress(HostError):
        parents += delegation.v1_parents().values()
    with contextlib.suppress(HostError):
        parents.append(delegation.v2_parent())
    return [path for parent in parents for path in Path(parent).glob(f"judgebox-{pid}-*")]
