"""A box: one supervisor process, and the requests that Python sends to it."""

import contextlib
import errno
import os
import select
import socket
from collections.abc import Callable, Sequence

from judgebox.blobs import Capture
from judgebox.errors import HostError, InputError
from judgebox.host import systemd
from judgebox.linux import memory_file, pidfd
from judgebox.sandbox.boxes.messages import RunSpec, plan_message, zygote_fields
from judgebox.sandbox.isolations.base import Isolation
from judgebox.sandbox.limiters import Limiter, for_scope_of
from judgebox.sandbox.supervisor import BUILT, LIBRARY, supervisor_path, wire

_CHANNEL = 3


class BoxError(HostError):
    """The supervisor failed or died. A new box may do better."""


class OutOfResources(BoxError):
    """Descriptors, processes or memory ran out, which says nothing of what the host allows."""


def error_for(message: str, number: int | None) -> BoxError:
    """Return the error for a call that failed with this errno."""
    if number in (errno.EMFILE, errno.ENFILE, errno.ETOOMANYREFS, errno.ENOMEM, errno.EAGAIN):
        return OutOfResources(
            f"{message}; run fewer at once, or raise the limits that `ulimit -a` shows"
        )
    return BoxError(message)


def _checked(message: bytes) -> bytes:
    if len(message) >= wire.MAX_MESSAGE:
        raise InputError(
            "a run would be shown too many or too long paths; share a folder of them, "
            "and keep the tests outside what is shared"
        )
    return message


class Box:
    """Runs one program at a time, and prepares the next run in the background."""

    def __init__(self, isolation: Isolation, limiter: Limiter) -> None:
        self.isolation, self.limiter = isolation, limiter
        self.runs = 0
        self.spec: RunSpec | None = None
        self.stdout, self.stderr = Capture(), Capture()
        self._plan = b""
        self._preparing = False
        self._work = self._pid = -1
        self._channel = socket.socket(socket.AF_UNIX)
        try:
            if limiter.launcher:
                self._spawn_in_scope()
            else:
                path = supervisor_path()
                self._spawn([path], {}, None if path == BUILT else 2)
            reply = self._open()
        except BaseException:
            self.close()
            raise
        self.why_cold = reply.get("cold")
        """Why its warm interpreter did not start, if so. Its runs then start with an exec."""
        self.unmapped_shares = [
            mount
            for mount in isolation.mount_plan.writable
            if str(mount.inode) in reply or not isolation.maps_owners
        ]
        """The writable shares that the run's user can use only as their owner."""

    def _spawn(self, command: Sequence[str], env: dict[str, str], stderr: int | None) -> None:
        self._channel.close()
        self._channel, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._channel.setblocking(True)
        actions: list[tuple[int | str, ...]] = [
            *((os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)),
            (os.POSIX_SPAWN_DUP2, 1 if stderr is None else stderr, 2),
            (os.POSIX_SPAWN_DUP2, far.fileno(), _CHANNEL),
        ]
        try:
            self._pid = os.posix_spawn(command[0], [*command], env, file_actions=actions)
        except OSError as error:
            damaged = error.errno in (errno.ENOENT, errno.ENOEXEC)
            reason = f"{error.strerror}; install it again" if damaged else error.strerror
            raise error_for(f"cannot start {command[0]}: {reason}", error.errno) from None
        finally:
            far.close()

    def _spawn_in_scope(self) -> None:
        command = [*self.limiter.launcher, supervisor_path(), "greet"]
        with open(memory_file("stderr"), "rb") as stderr:
            self._spawn(command, systemd.environment(), stderr.fileno())
            if not wire.receive(self._channel)[0]:
                reason = os.fsdecode(os.pread(stderr.fileno(), 500, 0)).partition("\n")[0]
                raise BoxError(f"systemd gives judgebox no scope: {reason}")
        self.limiter = for_scope_of(self._pid)

    def _open(self) -> dict[str, str]:
        with contextlib.ExitStack() as stack:
            fds = {}
            # A forked child may keep our end of the channel open. A pidfd shows our exit anyway.
            with contextlib.suppress(OSError):
                fds["caller"] = pidfd(os.getpid())
                stack.callback(os.close, fds["caller"])
            for name, parent in self.limiter.parents.items():
                fds[name] = os.open(parent, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, fds[name])
            fields = self.limiter.box_fields() + self.isolation.box_fields()
            if warm := self.isolation.warm:
                fds["library"] = os.open(LIBRARY, os.O_RDONLY)
                stack.callback(os.close, fds["library"])
                fields += zygote_fields(warm, self.isolation)
            message = wire.encode([*(("fd", name) for name in fds), *fields])
            self._send(message, list(fds.values()))
        return self._receive()[0]

    def prepare(self, spec: RunSpec) -> int:
        """Return the work folder of a run that is ready to start. The descriptor stays ours."""
        self._await_ready()
        if spec != self.spec:
            self._plan = _checked(plan_message(spec, self.isolation, self.limiter))
            self.spec = spec
            self.renew()
            self._await_ready()
        return self._work

    def execute(
        self, start: bytes, streams: Sequence[int], on_start: Callable[[], object] | None = None
    ) -> dict[str, str]:
        """Run the prepared program to its end, and return the supervisor's report."""
        self.runs += 1
        self._send(start, streams)
        if on_start:
            on_start()
        return self._receive()[0]

    def renew(self) -> None:
        """Ask for the last run to be torn down and a similar one prepared. It does not wait."""
        self._close_work()
        self._preparing = True
        with contextlib.suppress(OSError):  # A failure shows when the reply is read.
            wire.send(self._channel, self._plan)

    @property
    def is_ready(self) -> bool:
        """Whether `prepare` would not have to wait for the last `renew`."""
        if not self._preparing:
            return True
        events = select.poll()
        events.register(self._channel, select.POLLIN)
        return bool(events.poll(0))

    def _await_ready(self) -> None:
        if self._preparing:
            self._preparing = False
            fds = self._receive()[1]
            if not fds:
                raise error_for("this process has too many open files", errno.EMFILE)
            self._work = fds[0]

    def _send(self, message: bytes, fds: Sequence[int]) -> None:
        with contextlib.suppress(ConnectionError):
            wire.send(self._channel, _checked(message), fds)

    def _receive(self) -> tuple[dict[str, str], list[int]]:
        reply, fds = wire.receive(self._channel)
        if not reply:
            raise BoxError("the sandbox's supervisor was killed")
        if "error" in reply:
            number = int(reply["errno"])
            reason = f": {os.strerror(number)}" if number else ""
            raise error_for(f"cannot {reply['error']}{reason}", number)
        return reply, fds

    def _close_work(self) -> None:
        work, self._work = self._work, -1
        if work >= 0:
            os.close(work)

    def interrupt(self) -> None:
        """Have the supervisor kill the run, clean up and exit. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """End the supervisor, and wait until it has cleaned up."""
        self.interrupt()
        self._close_work()
        pid, self._pid = self._pid, -1
        if pid > 0:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)
        self.isolation.clean_up()
        self.abandon()

    def abandon(self) -> None:
        """Close our descriptors and leave the box running, as a forked child must."""
        self._close_work()
        self._channel.close()
        self.stdout.close()
        self.stderr.close()
        self.isolation.release()
