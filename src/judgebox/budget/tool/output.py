"""Forwards a step's output through the tool, in constant memory."""

import codecs
import contextlib
import fcntl
import io
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from judgebox.errors import InputError
from judgebox.linux import write_all
from judgebox.units import KiB, MiB

MAX_LINE = MiB
TAIL_SIZE = 64 * KiB

_BATCH_DELAY = 0.0005
"""Waking for each small write would cost more than all the copying."""

Destination = int | str | os.PathLike[str] | IO[Any] | None
Write = Callable[[bytes], object]


class Stream:
    """A pipe from a step. `watch` gets whole lines, many at a time; a long one is cut."""

    def __init__(self, write: Write, watch: Write | None = None) -> None:
        self.read_fd, self.write_fd = os.pipe()
        os.set_blocking(self.read_fd, False)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self.read_fd, fcntl.F_SETPIPE_SZ, MiB)
        self._write, self._watch = write, watch
        self._unfinished = b""
        self.tail = b""
        self.size = 0

    def move(self) -> int:
        """Pass on some of what is waiting, and return its size."""
        try:
            data = os.read(self.read_fd, TAIL_SIZE)
        except BlockingIOError:
            return 0
        self.size += len(data)
        self.tail = data if len(data) == TAIL_SIZE else (self.tail + data)[-TAIL_SIZE:]
        if self._watch:  # first, since writing may have to wait
            self._split(data, self._watch)
        self._write(data)
        return len(data)

    def _split(self, data: bytes, watch: Write) -> None:
        room = MAX_LINE - len(self._unfinished)
        if not (end := data.rfind(b"\n") + 1):
            self._unfinished += data[:room]
            return
        first = data.index(b"\n")
        lines = b"".join((self._unfinished, data[: min(first, room)], memoryview(data)[first:end]))
        self._unfinished = data[end:]
        watch(lines)

    def finish(self, *, stopped: bool, clean: bool) -> None:
        """Pass on the rest. A stopped step's half line is ended, and counts if it exited with 0."""
        while self.move():
            pass
        if (clean or not stopped) and self._unfinished and self._watch:
            self._watch(self._unfinished + b"\n")
        if stopped and self.tail[-1:] not in (b"", b"\n"):
            self._write(b"\n")

    def close(self) -> None:
        """Close the pipe."""
        os.close(self.read_fd)
        os.close(self.write_fd)


def forward(streams: tuple[Stream, ...], until: int) -> None:
    """Pass output on until the descriptor `until` is readable."""
    events, by_fd = select.poll(), {stream.read_fd: stream for stream in streams}
    for fd in (*by_fd, until):
        events.register(fd, select.POLLIN)
    while until not in (ready := dict(events.poll())):
        if max(by_fd[fd].move() for fd in ready) < TAIL_SIZE:
            time.sleep(_BATCH_DELAY)


def line_by_line(on_line: Callable[[str], object]) -> Write:
    """Return a watcher that calls `on_line` with the text of each line, without its end."""

    def watch(lines: bytes) -> None:
        for line in lines.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]:
            on_line(line)

    return watch


@contextlib.contextmanager
def writer(destination: Destination, standard: int) -> Iterator[Write]:
    """Yield what writes to a path, a descriptor or a file. None is the descriptor `standard`."""
    if destination is None:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # What the tool printed comes first.
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        yield partial(write_all, standard)
    elif destination in (subprocess.DEVNULL, subprocess.PIPE):
        yield len
    elif isinstance(destination, int):
        if destination < 0:
            raise InputError(f"stdout is {destination}, which is no descriptor; leave it out")
        yield partial(write_all, destination)
    elif isinstance(destination, str | os.PathLike):
        try:
            fd = os.open(destination, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        except OSError as error:
            raise InputError(
                f"cannot write {os.fspath(destination)!r}: {error.strerror}; check the path"
            ) from None
        with open(fd, "wb", buffering=0):
            yield partial(write_all, fd)
    elif isinstance(destination, io.TextIOBase):
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        yield lambda data: (destination.write(decode(data)), destination.flush())
    elif hasattr(destination, "write"):
        yield lambda data: (destination.write(data), destination.flush())
    else:
        raise InputError(f"stdout must be a path, a descriptor or a file, not {destination!r}")
