"""The tool's end of things: starting the watchdog, and talking to it."""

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
from judgebox.budget.terms import Terms
from judgebox.budget.trapdoor import trapdoor
from judgebox.errors import HostError, InputError
from judgebox.host import processes
from judgebox.linux import adopt_orphans, task_clock

_START = "import sys; sys.path.append(sys.argv[1]); import judgebox.budget.watchdog as w; w.main()"
_HOME = os.path.abspath(os.path.join(__file__, "../../.."))


class Link:
    """Any thread, and any forked child, may use it."""

    def __init__(self, control: socket.socket, alarm: int) -> None:
        self._control, self._alarm = control, alarm

    @property
    def exhausted(self) -> bool:
        """The watchdog closes a pipe when time is nearly up, which takes no thread to see."""
        try:
            return not os.read(self._alarm, 1)
        except BlockingIOError:
            return False

    def tell(self, do: str, **fields: object) -> None:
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

    def ask(self, do: str, **fields: object) -> Message:
        """Return the reply to a request. It is empty if the watchdog has been killed."""
        with self.request(do, (), **fields) as reply:
            return channel.receive(reply)[0]


@contextlib.contextmanager
def watched(terms: Terms, stats: str | None) -> Iterator[Link]:
    """Within the block, a watchdog holds this process to `terms`."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(trapdoor())
        stack.callback(adopt_orphans, adopt_orphans(True))
        if terms.sources["cores"] == "given":
            stack.callback(_pin, os.sched_getaffinity(0))
            _pin(_some_cores(terms.cores))
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.closed:
            # What waits in its buffer would be lost if the process had to be ended.
            stack.callback(_buffer_lines, sys.stdout, sys.stdout.line_buffering)
            _buffer_lines(sys.stdout, True)
        yield _start(terms, stats, stack)


def _start(terms: Terms, stats: str | None, stack: contextlib.ExitStack) -> Link:
    control, far = channel.pair()
    alarm, far_alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    stack.callback(os.close, alarm)
    try:
        clock = [task_clock()]
    except OSError:
        clock = []
    try:
        opening = _opening() | {"terms": terms, "stats": stats, "alarm": far_alarm}
        channel.send(control, opening | {"task_clock": clock[0] if clock else None})
        watchdog = subprocess.Popen(
            [sys.executable or "python3", "-S", "-P", "-c", _START, _HOME, str(far.fileno())],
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
    return Link(control, alarm)


def _opening() -> Message:
    """A harness counts from the start of the process. But that may have been a shell for hours."""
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
    """Start where other tools on the machine are unlikely to."""
    allowed = sorted(os.sched_getaffinity(0))
    return {allowed[(os.getpid() + index) % len(allowed)] for index in range(count)}


def _pin(cores: set[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def _buffer_lines(stream: io.TextIOWrapper, on: bool) -> None:
    with contextlib.suppress(OSError, ValueError):
        stream.reconfigure(line_buffering=on)
