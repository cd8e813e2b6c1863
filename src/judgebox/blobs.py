"""Captured output, which stays in an unnamed file when it is too large to keep in memory."""

import os
import weakref
from collections.abc import Iterator

from judgebox.linux import memory_file
from judgebox.units import KiB

_CHUNK = 256 * KiB
_INLINE = 64 * KiB


class _File:
    """A descriptor that is closed when the last blob in it is dropped."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        weakref.finalize(self, os.close, fd).atexit = False


class Blob:
    """Immutable bytes, in memory or in a stretch of a file."""

    __slots__ = ("_start", "_store", "size")

    def __init__(self, store: bytes | _File = b"", start: int = 0, size: int = 0) -> None:
        self._store = store
        self._start = start
        self.size = len(store) if isinstance(store, bytes) else size

    def read(self) -> bytes:
        """Return all the bytes."""
        return self._slice(0, self.size)

    def head(self, size: int) -> bytes:
        """Return at most the first `size` bytes."""
        return self._slice(0, min(size, self.size))

    def tail(self, size: int) -> bytes:
        """Return at most the last `size` bytes."""
        return self._slice(max(0, self.size - size), self.size)

    def chunks(self) -> Iterator[bytes]:
        """Yield the bytes piece by piece, in constant memory."""
        for start in range(0, self.size, _CHUNK):
            yield self._slice(start, min(start + _CHUNK, self.size))

    def _slice(self, start: int, end: int) -> bytes:
        if isinstance(self._store, bytes):
            return self._store[start:end]
        pieces = []
        while piece := os.pread(self._store.fd, end - start, self._start + start):
            pieces.append(piece)
            start += len(piece)
        return b"".join(pieces)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Blob) and self.size == other.size and self.read() == other.read()

    def __reduce__(self) -> tuple[type["Blob"], tuple[bytes]]:
        return Blob, (self.read(),)


class Capture:
    """A file in memory for one output after another."""

    def __init__(self) -> None:
        self._file: _File | None = None

    @property
    def fd(self) -> int:
        """The descriptor to write the next output to."""
        self._file = self._file or _File(memory_file("output"))
        return self._file.fd

    def take(self, size: int) -> Blob:
        """Return the `size` bytes that have been written, and start afresh."""
        if not (size and self._file):
            return _EMPTY
        file, self._file = self._file, None
        return Blob(os.pread(file.fd, size, 0)) if size <= _INLINE else Blob(file, 0, size)

    def close(self) -> None:
        """Drop what has not been taken."""
        self._file = None


_EMPTY = Blob()


class Spool:
    """Moves many large blobs into one unnamed file on disk: one descriptor, and no memory."""

    def __init__(self) -> None:
        self._file: _File | None = None
        self._end = 0

    def keep(self, blob: Blob) -> Blob:
        """Return an equal blob. Where the disk has no room, that is `blob` itself."""
        if blob.size <= _INLINE:
            return blob
        import tempfile

        try:
            if self._file is None:
                with tempfile.TemporaryFile() as file:
                    self._file = _File(os.dup(file.fileno()))
            with open(self._file.fd, "wb", closefd=False) as out:
                out.seek(self._end)
                out.writelines(blob.chunks())
        except OSError:
            return blob
        self._end += blob.size
        return Blob(self._file, self._end - blob.size, blob.size)
