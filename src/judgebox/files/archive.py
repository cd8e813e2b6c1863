"""Listing and reading the files in a zip, with nothing written to disk.

`zipfile` reads the index. The members are unpacked here, because `zipfile` puts no bound on what
one step of bzip2 or LZMA may produce, and would keep the archive open between reads.
"""

import io
import os
import posixpath
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol

from judgebox.errors import InputError
from judgebox.files.entry import CHUNK, Entry, SizeLimits, Tally, is_junk, label_of, reading, reopen
from judgebox.units import MiB, format_size

_MAX_NAME = 4096
_MAX_LINK_HOPS = 8
_INDEX_BYTES_PER_FILE = 160
_LZMA_MEMORY = 128 * MiB

_ENCRYPTED = 0x001
_UTF8_NAME = 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_LOCAL_HEADER = struct.Struct("<4s22xHH")


def list_zip(path: Path, status: os.stat_result, bounds: SizeLimits) -> dict[str, Entry]:
    """Return the files in a zip by their names in it. See `open_tree`."""
    zip_label, real = label_of(path), path.resolve()
    tally = Tally(zip_label, bounds)
    files: dict[str, Entry] = {}
    links = set()
    for info in _read_index(real, zip_label, bounds):
        written = _name_of(info)
        label = f"{label_of(written[:_MAX_NAME])} in {zip_label}"
        parts = _safe_parts(written, label)
        if not parts or written.endswith("/") or _is_folder(info) or any(map(is_junk, parts)):
            continue
        name = "/".join(parts)
        _require_readable(info, label)
        if name in files:
            raise InputError(f"{label} is there twice; make the zip again with one of them")
        tally.add(label, depth=len(parts) - 1, size=info.file_size)
        files[name] = Entry(
            label, info.file_size, None, partial(_chunks, real, status, info, label)
        )
        if stat.S_ISLNK(info.external_attr >> 16):
            links.add(name)
    targets = {name: _link_target(name, files, links) for name in sorted(links)}
    for name, target in targets.items():
        tally.add(files[name].label, depth=0, size=target.size)
    _require_distinct_folders(files)
    return files | targets


class _CappedFile(io.FileIO):
    """Refuses a large read, which is how `zipfile` would take in an index of any size."""

    def __init__(self, path: Path, label: str, cap: int) -> None:
        super().__init__(path)
        self._label = label
        self._cap = cap

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > self._cap:
            raise InputError(
                f"{self._label} has a list of files over the limit of {format_size(self._cap)}; "
                "leave out those that are not needed"
            )
        return super().read(size)


def _read_index(real: Path, label: str, bounds: SizeLimits) -> list[zipfile.ZipInfo]:
    cap = 2 * MiB + _INDEX_BYTES_PER_FILE * bounds.files
    with reading(label), _CappedFile(real, label, cap) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return archive.infolist()
        except InputError:
            raise
        except (zipfile.BadZipFile, NotImplementedError, OSError, OverflowError, ValueError):
            raise _damaged(label) from None


def _name_of(info: zipfile.ZipInfo) -> str:
    """Return a member's name. Many tools write UTF-8 without saying so, and some backslashes."""
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        try:
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = info.filename
    return name.replace("\\", "/")


def _safe_parts(name: str, label: str) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or name[1:3] == ":/" or ".." in parts:
        raise InputError(f"{label} points outside the zip; make the zip again with relative names")
    if len(name) > _MAX_NAME:
        raise InputError(f"{label} has a name over {_MAX_NAME} characters; shorten it")
    return parts


def _is_folder(info: zipfile.ZipInfo) -> bool:
    return stat.S_ISDIR(info.external_attr >> 16) and not info.file_size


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


def unwrapped(files: dict[str, Entry]) -> dict[str, Entry]:
    """Strip the one folder that holds everything, if there is one."""
    tops = {name.partition("/")[0] for name in files}
    if len(tops) != 1 or tops & files.keys():
        return files
    return {name.partition("/")[2]: entry for name, entry in files.items()}


def _chunks(
    real: Path, status: os.stat_result, info: zipfile.ZipInfo, label: str
) -> Iterator[bytes]:
    size = checksum = 0
    with reopen(real, status, label) as file:
        for chunk in _unpacked(file, info, label):
            size += len(chunk)
            if size > info.file_size:
                raise _damaged(label)
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
    if (size, checksum) != (info.file_size, info.CRC):
        raise _damaged(label)


def _unpacked(file: BinaryIO, info: zipfile.ZipInfo, label: str) -> Iterator[bytes]:
    left = info.compress_size

    def read(size: int = CHUNK) -> bytes:
        nonlocal left
        data = file.read(min(size, left))
        left -= len(data)
        return data

    try:
        file.seek(info.header_offset)
        magic, name_size, extra_size = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        if magic != b"PK\x03\x04":
            raise _damaged(label)
        file.seek(name_size + extra_size, os.SEEK_CUR)
        match info.compress_type:
            case zipfile.ZIP_DEFLATED:
                yield from _inflated(read)
            case zipfile.ZIP_BZIP2:
                import bz2

                yield from _decompressed(bz2.BZ2Decompressor(), b"", read)
            case zipfile.ZIP_LZMA:
                yield from _from_lzma(read)
            case _:
                yield from iter(read, b"")
    except ImportError as error:
        raise InputError(
            f"{label} needs the module {error.name}, which this Python lacks; unpack the zip"
        ) from None
    except (OSError, OverflowError, ValueError, struct.error, zlib.error):
        raise _damaged(label) from None


def _inflated(read: Callable[[], bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof and (data := inflater.unconsumed_tail or read()):
        yield inflater.decompress(data, CHUNK)
    yield inflater.flush()


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


def _decompressed(
    state: _Decompressor, header: bytes, read: Callable[[], bytes]
) -> Iterator[bytes]:
    yield state.decompress(header, CHUNK)
    while not state.eof:
        if not state.needs_input:
            yield state.decompress(b"", CHUNK)
        elif data := read():
            yield state.decompress(data, CHUNK)
        else:
            return


def _from_lzma(read: Callable[..., bytes]) -> Iterator[bytes]:
    import lzma

    # A zip has 4 bytes of its own before the 5 of settings; an .lzma file has a size after them.
    header = read(9)[4:] + b"\xff" * 8
    try:
        yield from _decompressed(
            lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY), header, read
        )
    except lzma.LZMAError as error:
        raise ValueError from error


def _damaged(label: str) -> InputError:
    return InputError(f"{label} is damaged or cut short; download or make the zip again")
