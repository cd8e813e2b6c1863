"""Listing and reading the files in a zip, with nothing written to disk."""

import contextlib
import copy
import os
import posixpath
import stat
import threading
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from judgebox.errors import InputError
from judgebox.files.entry import CHUNK, Entry, SizeCounter, SizeLimits, is_junk, label_of, reopen
from judgebox.units import KiB, MiB, format_size

_MAX_NAME = 4096
_MAX_LINK_HOPS = 8
_INDEX_BYTES_PER_FILE = 160
_MAX_LZMA_DICTIONARY = 128 * MiB
_LZMA_STEP = 4 * KiB
"""`zipfile` decompresses all the LZMA that it reads at once. This much makes at most 32 MiB."""

_ENCRYPTED = 0x001
_UTF8_NAME = 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def list_zip(path: Path, status: os.stat_result, bounds: SizeLimits) -> dict[str, Entry]:
    """Return the files in a zip by their names in it. See `open_tree`."""
    zip_label = label_of(path)
    max_index = 2 * MiB + _INDEX_BYTES_PER_FILE * bounds.files
    with _reporting_damage(zip_label):
        archive = zipfile.ZipFile(_ReopeningFile(path.resolve(), status, zip_label, max_index))
    counter = SizeCounter(zip_label, bounds)
    files: dict[str, Entry] = {}
    links = set()
    for info in archive.infolist():
        written = _name_of(info)
        label = f"{label_of(written[:_MAX_NAME])} in {zip_label}"
        parts = _safe_parts(written, label)
        is_folder = stat.S_ISDIR(info.external_attr >> 16) and not info.file_size
        if not parts or written.endswith("/") or is_folder or any(map(is_junk, parts)):
            continue
        name = "/".join(parts)
        _require_readable(info, label)
        if name in files:
            raise InputError(f"{label} is there twice; make the zip again with one of them")
        counter.add(label, depth=len(parts) - 1, size=info.file_size)
        files[name] = Entry(label, info.file_size, None, partial(_chunks, archive, info, label))
        if stat.S_ISLNK(info.external_attr >> 16):
            links.add(name)
    targets = {name: _link_target(name, files, links) for name in sorted(links)}
    for name, target in targets.items():
        counter.add(files[name].label, depth=0, size=target.size)
    _require_distinct_folders(files)
    return files | targets


class _ReopeningFile(threading.local):
    """The file under a `ZipFile`: open only during a read, with a position for each thread.

    `zipfile` takes in the whole index with one read, so `max_read` limits the index.
    """

    def __init__(self, path: Path, status: os.stat_result, label: str, max_read: int) -> None:
        self._path, self._status, self._label, self._max_read = path, status, label, max_read
        self._position = 0

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = max(0, offset + (0, self._position, self._status.st_size)[whence])
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        if size > self._max_read:
            raise InputError(
                f"{self._label} has a list of files over the limit of "
                f"{format_size(self._max_read)}; leave out those that are not needed"
            )
        with reopen(self._path, self._status, self._label) as file:
            file.seek(self._position)
            data = file.read(size)
        self._position += len(data)
        return data


def _name_of(info: zipfile.ZipInfo) -> str:
    """Return a member's name. Unix tools write UTF-8 without its flag, and Windows backslashes."""
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _safe_parts(name: str, label: str) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or name[1:3] == ":/" or ".." in parts:
        raise InputError(f"{label} points outside the zip; make the zip again with relative names")
    if len(name) > _MAX_NAME:
        raise InputError(f"{label} has a name over {_MAX_NAME} characters; shorten it")
    return parts


def _require_readable(info: zipfile.ZipInfo, label: str) -> None:
    if info.flag_bits & _ENCRYPTED:
        raise InputError(f"{label} is encrypted; unpack the zip, or make it with no password")
    if info.compress_type not in _METHODS:
        raise InputError(
            f"{label} is packed by an unsupported method (number {info.compress_type}); "
            "unpack the zip, or make it again with Deflate"
        )


def _link_target(name: str, files: dict[str, Entry], links: set[str]) -> Entry:
    link = files[name]
    for _ in range(_MAX_LINK_HOPS):
        if name not in links or files[name].size > _MAX_NAME:
            break
        target = os.fsdecode(files[name].read())
        name = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    if name in links or name not in files:
        raise InputError(f"{link.label} links to no file in the zip; replace the link with a copy")
    return files[name]


def _require_distinct_folders(files: dict[str, Entry]) -> None:
    for name in files:
        while name := name.rpartition("/")[0]:
            if name in files:
                raise InputError(f"{files[name].label} is both a file and a folder; rename one")


def without_top_folder(files: dict[str, Entry]) -> dict[str, Entry]:
    """Strip the one folder that holds everything, if there is one."""
    tops = {name.partition("/")[0] for name in files}
    if len(tops) != 1 or tops & files.keys():
        return files
    return {name.partition("/")[2]: entry for name, entry in files.items()}


def _chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo, label: str) -> Iterator[bytes]:
    left = info.file_size
    step = _LZMA_STEP if info.compress_type == zipfile.ZIP_LZMA else CHUNK
    with _reporting_damage(label), _open_member(archive, info) as member:
        while (chunk := member.read(step)) and (left := left - len(chunk)) >= 0:
            yield chunk
        if left:
            raise zipfile.BadZipFile


def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    """Open a member in bounded memory, which `zipfile` alone does only for Deflate."""
    raw = copy.copy(info)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, info.compress_size
    del raw.CRC
    if info.compress_type == zipfile.ZIP_BZIP2:
        import bz2

        return bz2.BZ2File(archive.open(raw))  # bzip2 has checksums of its own.
    if info.compress_type == zipfile.ZIP_LZMA:
        with archive.open(raw) as header:
            if int.from_bytes(header.read(9)[5:], "little") > _MAX_LZMA_DICTIONARY:
                raise zipfile.BadZipFile
    return archive.open(info)


@contextlib.contextmanager
def _reporting_damage(label: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ImportError, RuntimeError) as error:
        reason = label_of(str(error))
        raise InputError(f"{label} cannot be unpacked here ({reason}); unpack the zip") from None
    except Exception:  # Each decompressor has errors of its own, and `zipfile` passes them on.
        raise InputError(f"{label} is damaged or cut short; download or make it again") from None
