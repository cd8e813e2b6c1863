"""Passing this process's standard streams to a run. The program never holds the real ones."""

import contextlib
import os
import select
import stat
import threading
from collections.abc import Iterator

from judgebox.sandbox.job import Streams
from judgebox.sandbox.staging import MAX_STDIN

_CHUNK = 256 * 1024


@contextlib.contextmanager
def passed_through() -> Iterator[tuple[Streams, Iterator[bytes]]]:
    """Yield the streams for a job, and its stdin where that is a file, which stays seekable."""
    stdin, data = _stdin()
    ends, threads = [], []
    for real in (1, 2):
        source, sink = os.pipe()
        ends.append(sink)
        threads.append(_start_pump(source, real, own=source))
    try:
        yield Streams(stdin, *ends), data
    finally:
        for end in ends:
            os.close(end)
    for thread in threads:
        thread.join()


def _stdin() -> tuple[int | None, Iterator[bytes]]:
    try:
        status = os.fstat(0)
    except OSError:
        return None, iter(())
    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_STDIN:
        return None, iter(lambda: os.read(0, _CHUNK), b"")
    source, sink = os.pipe()
    os.fchmod(source, 0o644)  # for /dev/stdin under any user
    _start_pump(0, sink, own=sink)
    return source, iter(())


def _start_pump(source: int, sink: int, *, own: int) -> threading.Thread:
    def pump() -> None:
        # Closing our end passes on the end of the input, or the loss of the reader.
        with contextlib.suppress(OSError):
            while chunk := _when_ready(source, select.POLLIN) and os.read(source, _CHUNK):
                rest = memoryview(chunk)
                while rest and _when_ready(sink, select.POLLOUT):
                    with contextlib.suppress(BlockingIOError):
                        rest = rest[os.write(sink, rest) :]
        os.close(own)

    thread = threading.Thread(target=pump, daemon=True)
    thread.start()
    return thread


def _when_ready(fd: int, event: int) -> bool:
    """Wait for a stream, which its other users may have made non-blocking."""
    events = select.poll()
    events.register(fd, event)
    return bool(events.poll())
