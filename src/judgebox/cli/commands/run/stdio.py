"""Forwarding stdin, stdout and stderr through pipes, so that a run never holds the real ones."""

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
from judgebox.linux import write_all
from judgebox.sandbox.filesystem.staging import MAX_STDIN
from judgebox.sandbox.job import Streams

_CHUNK_SIZE = 256 * 1024
_FOREGROUND_POLL_SECONDS = 0.1


@contextlib.contextmanager
def forward_stdio() -> Iterator[tuple[Streams, Iterator[bytes]]]:
    """Yield a job's streams, and the contents of stdin if that is a file, so it stays seekable.

    On exit, wait until the output is written, and raise `HostError` if some was lost.
    """
    stdin, data = _stdin()
    buffers = [_OutputBuffer(1, "stdout")]
    if not os.path.sameopenfile(1, 2):
        buffers.append(_OutputBuffer(2, "stderr"))
    try:
        yield Streams(stdin, buffers[0].write_fd, buffers[-1].write_fd), data
    finally:
        for buffer in buffers:
            os.close(buffer.write_fd)
    for buffer in buffers:
        buffer.wait()
    for buffer in buffers:
        buffer.check()


class _OutputBuffer:
    """Buffers one output stream, so that a slow reader never blocks the program.

    The output limit bounds the buffer's size.
    """

    def __init__(self, target_fd: int, name: str) -> None:
        self._target_fd, self._name = target_fd, name
        self._read_fd, self.write_fd = os.pipe()
        self._pending = bytearray()
        self._changed = threading.Condition()
        self._ended = False
        self._error: OSError | None = None
        self._threads = _start_thread(self._fill), _start_thread(self._drain)

    def _fill(self) -> None:
        while (chunk := os.read(self._read_fd, _CHUNK_SIZE)) and not self._error:
            with self._changed:
                self._pending += chunk
                self._changed.notify()
        os.close(self._read_fd)  # If our reader has left, the program now gets SIGPIPE.
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _take(self) -> bytearray:
        with self._changed:
            self._changed.wait_for(lambda: self._pending or self._ended)
            data, self._pending = self._pending, bytearray()
        return data

    def _drain(self) -> None:
        try:
            while data := self._take():
                write_all(self._target_fd, data)
        except OSError as error:
            self._error = error

    def wait(self) -> None:
        """Return once all is written. Close `write_fd` first."""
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
        return None, iter(lambda: os.read(0, _CHUNK_SIZE), b"")
    source, sink = os.pipe()
    os.fchmod(source, 0o644)  # for /dev/stdin under any user
    _start_thread(lambda: _forward_stdin(sink))
    return source, iter(())


def _forward_stdin(sink: int) -> None:
    # A background job that reads its terminal is stopped, unless it blocks this signal.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with contextlib.suppress(OSError):
        while chunk := _read_stdin():
            write_all(sink, chunk)
    os.close(sink)


def _read_stdin() -> bytes:
    while True:
        select.select([0], [], [])  # Its other users may have made it non-blocking.
        try:
            return os.read(0, _CHUNK_SIZE)
        except BlockingIOError:
            pass
        except OSError as error:
            if error.errno != errno.EIO or not os.tcgetpgrp(0):
                raise
            time.sleep(_FOREGROUND_POLL_SECONDS)  # The input is for the foreground job.


def _start_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
