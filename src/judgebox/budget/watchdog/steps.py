"""The watchdog's children: starting a step, measuring it, and ending all that it started."""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Iterable

from judgebox.budget.channel import Message
from judgebox.budget.watchdog.usage import CpuCounter, ProcessTree
from judgebox.host import processes
from judgebox.linux import adopt_orphans
from judgebox.units import KiB


def signal_all(pids: Iterable[int], number: int) -> None:
    """Signal those of `pids` that still exist. A negative one is a process group."""
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


class Step:
    """A command that is running. It adopts its own orphans, so they stay part of it."""

    def __init__(self, request: Message, reply: socket.socket, streams: list[int]) -> None:
        self.request, self.reply = request, reply
        self.started = time.monotonic()
        self._child = subprocess.Popen(
            request["command"],
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            cwd=request["cwd"],
            env=request["env"],
            start_new_session=True,
            preexec_fn=lambda: adopt_orphans(True),
        )
        self.pid = self._child.pid
        self.tree, self._cpu = ProcessTree(self.pid), CpuCounter()
        self.stop: tuple[str, str] | None = None
        """The status and the cause, if it has been stopped."""
        self.killed = False
        self.outcome: Message | None = None
        """Set when its first process ends. Others of it may live on."""

    def cpu_time(self) -> float:
        """Return the seconds used so far."""
        return self._cpu.read(self.tree.processes())

    def terminate(self) -> None:
        """Ask it to end."""
        signal_all([-self.pid], signal.SIGTERM)

    def kill(self) -> None:
        """Kill it. Its process group is first, since it could grow while /proc is searched."""
        self.killed = True
        if self.outcome:
            signal.raise_signal(signal.SIGCHLD)  # `reap` finds what it has left.
        else:
            signal_all([-self.pid, *self.tree.parents], signal.SIGKILL)
            signal_all(processes.process_tree(self.pid), signal.SIGKILL)

    def record_exit(self, status: int, usage: resource.struct_rusage) -> None:
        """Note the end of its first process."""
        self._child.returncode = status  # Keeps `subprocess` from waiting for that id again.
        # Until its exec it had the watchdog's pages, and the kernel's peak remembers those.
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            self.tree.peak = max(self.tree.peak, usage.ru_maxrss * KiB)
        self.outcome = {
            "wait_status": status,
            "cpu_time": max(self._cpu.seconds, usage.ru_utime + usage.ru_stime),
            "wall_time": time.monotonic() - self.started,
            "peak_memory": self.tree.peak,
        }


def reap(steps: list[Step]) -> list[Step]:
    """Reap the children that have ended, and return the steps with no process left."""
    running = {step.pid: step for step in steps if not step.outcome}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            if step := running.pop(ended[0], None):
                step.record_exit(*ended[1:])
    over = [step for step in steps if step.outcome]
    if not (over and (orphans := _orphans(set(running)))):
        return over
    if any(step.killed for step in over):
        signal_all(orphans, signal.SIGKILL)
    return []


def _orphans(running: set[int]) -> list[int]:
    """Return the processes that have outlived the first of their step."""
    orphans = []
    for pid, parent in list(processes.process_tree(os.getpid()).items())[1:]:
        if parent in running:
            running.add(pid)
        elif pid not in running:
            orphans.append(pid)
    return orphans
