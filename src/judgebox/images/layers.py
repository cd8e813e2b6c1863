"""Applying an image's layers to a folder that nothing else can touch meanwhile."""

import os
import shutil
import tarfile
from typing import IO

from judgebox.errors import InputError
from judgebox.files.rooted import resolve_in
from judgebox.files.text import printable
from judgebox.units import GiB, MiB, format_size

MAX_FILES = 2_000_000
MAX_SIZE = 64 * GiB
MAX_DEPTH = 128

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


class LayerExtractor:
    """Extracts layers in order. Files are the caller's and world-readable, never set-uid."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._count = self._size = 0
        self._created: set[str] = set()
        """What this layer has made, and the folders on the way: its whiteouts spare those."""
        self._folders: dict[str, str] = {}

    def apply(self, layer: IO[bytes]) -> None:
        """Unpack an uncompressed layer over those before it."""
        self._created.clear()
        with tarfile.open(fileobj=layer, mode="r|", bufsize=MiB // 16) as tar:
            for member in tar:
                self._check_limits(member)
                folder, name = self._resolve(member.name)
                if name == _OPAQUE:
                    self._drop_older(folder)
                elif name.startswith(_WHITEOUT):
                    self._white_out(folder, name.removeprefix(_WHITEOUT))
                elif name:
                    self._make(tar, member, folder, f"{folder}/{name}")

    def _check_limits(self, member: tarfile.TarInfo) -> None:
        self._count, self._size = self._count + 1, self._size + member.size
        if self._count > MAX_FILES or self._size > MAX_SIZE:
            raise InputError(f"it has over {MAX_FILES:,} files or {format_size(MAX_SIZE)}")

    def _resolve(self, name: str) -> tuple[str, str]:
        """Return the real folder and the last part of a name. That part is never followed."""
        *folders, last = [part for part in name.split("/") if part not in ("", ".")] or [""]
        if ".." in (*folders, last):
            raise InputError(f"its file {printable(name[:200])} has .. in its name")
        if (key := "/".join(folders)) not in self._folders:
            self._folders[key] = resolve_in(self._root, key)
            if self._folders[key].count("/") > self._root.count("/") + MAX_DEPTH:
                raise InputError(f"it is nested deeper than {MAX_DEPTH} folders")
        return self._folders[key], last

    def _white_out(self, folder: str, name: str) -> None:
        if name in ("", ".", ".."):
            raise InputError("it has a whiteout that names no file")
        if (path := f"{folder}/{name}") in self._created:
            self._drop_older(path)
        else:
            self._remove(path)

    def _drop_older(self, folder: str) -> None:
        for name in os.listdir(folder) if _is_folder(folder) else ():
            self._white_out(folder, name)

    def _remove(self, path: str) -> None:
        if os.path.lexists(path):
            self._folders.clear()
            (shutil.rmtree if _is_folder(path) else os.unlink)(path)

    def _make(self, tar: tarfile.TarFile, member: tarfile.TarInfo, folder: str, path: str) -> None:
        self._make_folder(folder)
        if member.isdir():
            self._make_folder(path)
            return
        self._remove(path)
        self._created.add(path)
        if member.issym():
            self._folders.clear()
            os.symlink(member.linkname, path)
        elif member.islnk():
            source = "/".join(self._resolve(member.linkname))
            if os.path.islink(source):
                self._folders.clear()
            os.link(source, path, follow_symlinks=False)
        elif member.isreg() and (content := tar.extractfile(member)):
            with open(path, "xb") as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fchmod(file.fileno(), 0o755 if member.mode & 0o111 else 0o644)
                # Python's bytecode and Java's class archives are valid only for these times.
                os.utime(file.fileno(), (member.mtime, member.mtime))

    def _make_folder(self, path: str) -> None:
        if path == self._root or (path in self._created and _is_folder(path)):
            return
        self._make_folder(os.path.dirname(path))
        self._created.add(path)
        if not _is_folder(path):
            self._remove(path)
            os.mkdir(path)
            os.chmod(path, 0o755)


def _is_folder(path: str) -> bool:
    return not os.path.islink(path) and os.path.isdir(path)
