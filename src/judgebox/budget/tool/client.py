"""Starts the watchdog from the tool, and sends it requests."""

import contextlib
import io
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

from judgebox.budget import channel
from judgebox.budget.channel import Message
from judgebox.budget.limits import BudgetLimits
from judgebox.budget.tool.exit_handler import exit_on_signal
from judgebox.errors import HostError, InputError
from judgebox.host import processes
from judgebox.linux import adopt_orphans, task_clock

_SERVER = "judgebox.budget.watchdog.server"
_START = f"import sys; sys.path.append(sys.argv[1]); import {_SERVER} as server; server.main()"
_SYS_PATH = os.path.abspath(os.path.join(__file__, "../../../.."))


class WatchdogClient:
    """The connection to the watchdog. Any thread or forked child may use it."""

    def __init__(self, control: socket.socket, alarm: int) -> None:
        self._control, self._alarm = control, alarm

    @property
    def exhausted(self) -> bool:
        """Whether time is nearly up, which the watchdog signals by closing a pipe."""
        try:
            return not os.read(self._alarm, 1)
        except BlockingIOError:
            return False

    def notify(self, do: str, **fields: object) -> None:
        """Send a request that has no reply. It counts even if the tool is ended the next moment."""
        channel.send(self._control, {"do": do, **fields})

    def request(self, do: str, fds: Sequence[int] = (), **fields: object) -> socket.socket:
        """Send a request, and return the socket on which its reply will come."""
        near, far = channel.pair()
        with far:
            try:
                channel.send(self._control, {"do": do, **fields}, [far.fileno(), *fds])
            except BaseException:
                near.close()
                raise
        return near

    def call(self, do: str, **fields: object) -> Message:
        """Return the reply to a request. It is empty if the watchdog has been killed."""
        with self.request(do, (), **fields) as reply:
            return channel.receive(reply)[0]


@contextlib.contextmanager
def under_watchdog(limits: BudgetLimits, stats: str | None) -> Iterator[WatchdogClient]:
    """Have a watchdog enforce `limits` on this process within the block."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(exit_on_signal())
        stack.callback(adopt_orphans, adopt_orphans(True))
        if limits.sources["cores"] == "given":
            stack.callback(_pin, os.sched_getaffinity(0))
            _pin(_some_cores(limits.cores))
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.closed:
            # What waits in its buffer would be lost if the process had to be ended.
            stack.callback(_buffer_lines, sys.stdout, sys.stdout.line_buffering)
            _buffer_lines(sys.stdout, True)
        yield _start(limits, stats, stack)


def _start(limits: BudgetLimits, stats: str | None, stack: contextlib.ExitStack) -> WatchdogClient:
    control, far = channel.pair()
    alarm, far_alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    stack.callback(os.close, alarm)
    clock = []
    with contextlib.suppress(OSError):
        clock.append(task_clock())
    try:
        hello = _hello() | {"limits": limits, "stats": stats, "alarm": far_alarm}
        channel.send(control, hello | {"task_clock": clock[0] if clock else None})
        watchdog = subprocess.Popen(
            [sys.executable or "python3", "-S", "-P", "-c", _START, _SYS_PATH, str(far.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=(far.fileno(), far_alarm, *clock),
            start_new_session=True,
        )
        stack.callback(_wait, watchdog, os.getpid())
    except OSError as error:
        raise HostError(f"cannot start the budget's watchdog: {error}") from None
    finally:
        stack.enter_context(control)
        for fd in (far.detach(), far_alarm, *clock):
            os.close(fd)
    reply = channel.receive(control)[0]
    if not reply:
        raise HostError(f"the budget's watchdog did not start; check that {sys.executable} runs")
    if reply["error"]:
        raise InputError(reply["error"])
    return WatchdogClient(control, alarm)


def _hello() -> Message:
    """Describe this process. Its age counts only up to its CPU time: it may be an old shell."""
    own = processes.process(os.getpid())
    if not own:
        raise HostError("a budget cannot measure without /proc; mount it")
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - own.started
    started = time.monotonic() - min(age, own.cpu + 1)
    return {"tool": own.pid, "started": started, "reaped_cpu": own.reaped_cpu}


def _wait(watchdog: "subprocess.Popen[bytes]", parent: int) -> None:
    if os.getpid() == parent:
        watchdog.wait()


def _some_cores(count: int) -> set[int]:
    """Choose cores by process id, so that other tools tend to choose different ones."""
    allowed = sorted(os.sched_getaffinity(0))
    return {allowed[(os.getpid() + index) % len(allowed)] for index in range(count)}


def _pin(cores: set[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def _buffer_lines(stream: io.TextIOWrapper, on: bool) -> None:
    with contextlib.suppress(OSError, ValueError):
        stream.reconfigure(line_buffering=on)
