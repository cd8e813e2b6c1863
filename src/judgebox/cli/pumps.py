"""Passing this process's standard streams to a run. The program never holds the real ones."""

import contextlib
import errno
import os
import select
import signal
import stat
import threading
import time
from collections.abc import Callable, Iterator

from judgebox.errors import HostError
from judgebox.sandbox.filesystem.staging import MAX_STDIN
from judgebox.sandbox.job import Streams

_CHUNK = 256 * 1024
_FOREGROUND_CHECK = 0.1


@contextlib.contextmanager
def passed_through() -> Iterator[tuple[Streams, Iterator[bytes]]]:
    """Yield the streams for a job, and its stdin where that is a file, which stays seekable.

    Leaving waits for the readers of the output, and raises `HostError` if some was lost.
    """
    stdin, data = _stdin()
    spools = [_Spool(1, "stdout")]
    if not os.path.sameopenfile(1, 2):
        spools.append(_Spool(2, "stderr"))
    try:
        yield Streams(stdin, spools[0].inlet, spools[-1].inlet), data
    finally:
        for spool in spools:
            os.close(spool.inlet)
    for spool in spools:
        spool.wait()
    for spool in spools:
        spool.check()


class _Spool:
    """Takes output as fast as it comes, so that a slow reader never holds the program up.

    The output limit bounds what waits here.
    """

    def __init__(self, real: int, name: str) -> None:
        self._real, self._name = real, name
        self._outlet, self.inlet = os.pipe()
        self._waiting = bytearray()
        self._changed = threading.Condition()
        self._ended = False
        self._error: OSError | None = None
        self._threads = _start(self._fill), _start(self._empty)

    def _fill(self) -> None:
        while (chunk := os.read(self._outlet, _CHUNK)) and not self._error:
            with self._changed:
                self._waiting += chunk
                self._changed.notify()
        os.close(self._outlet)  # This passes on the loss of the reader.
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _take(self) -> bytearray:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended)
            data, self._waiting = self._waiting, bytearray()
        return data

    def _empty(self) -> None:
        try:
            while data := self._take():
                _write(self._real, data)
        except OSError as error:
            self._error = error

    def wait(self) -> None:
        """Return once all is written. The inlet must be closed."""
        for thread in self._threads:
            thread.join()

    def check(self) -> None:
        """Raise `HostError` if writing failed, unless the reader just left."""
        if self._error and not isinstance(self._error, ConnectionError):
            raise HostError(
                f"cannot write the program's {self._name}: {self._error.strerror}; "
                "send it somewhere writable that has room"
            )


def _stdin() -> tuple[int | None, Iterator[bytes]]:
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_STDIN:
        return None, iter(lambda: os.read(0, _CHUNK), b"")
    source, sink = os.pipe()
    os.fchmod(source, 0o644)  # for /dev/stdin under any user
    _start(lambda: _feed(sink))
    return source, iter(())


def _feed(sink: int) -> None:
    # A background job that reads its terminal is stopped, unless it blocks this signal.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with contextlib.suppress(OSError):
        while chunk := _read_stdin():
            _write(sink, chunk)
    os.close(sink)


def _read_stdin() -> bytes:
    while True:
        _await(0, select.POLLIN)
        try:
            return os.read(0, _CHUNK)
        except BlockingIOError:
            pass
        except OSError as error:
            if error.errno != errno.EIO or not os.tcgetpgrp(0):
                raise
            time.sleep(_FOREGROUND_CHECK)  # What was typed is for the job in the foreground.


def _write(fd: int, data: bytes | bytearray) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            _await(fd, select.POLLOUT)


def _await(fd: int, event: int) -> None:
    """Wait for a stream, which its other users may have made non-blocking."""
    events = select.poll()
    events.register(fd, event)
    events.poll()


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
