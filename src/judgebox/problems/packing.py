"""A problem as one zip, to be stored or sent. The same files always give the same bytes."""

import io
import posixpath
import stat
import zipfile
from pathlib import Path

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.problems.loading import open_problem
from judgebox.units import MiB, format_size

MAX_ARCHIVE = 256 * MiB


def pack(path: Path, root: str | None = None) -> bytes:
    """Return a zip that reads as the folder or zip at `path` does. Raises `InputError`."""
    tree, _ = open_problem(path, root)
    buffer, first_names = io.BytesIO(), dict[object, str]()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, entry in tree.files.items():
            info = zipfile.ZipInfo(f"problem/{printable(name)}")
            first = first_names.setdefault(entry.path or id(entry), info.filename)
            if first != info.filename:
                info.external_attr = stat.S_IFLNK << 16
                archive.writestr(info, posixpath.relpath(f"/{first}", f"/{info.filename}/.."))
                continue
            info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, entry.size
            with archive.open(info, "w") as member:
                for chunk in entry.chunks():
                    member.write(chunk)
                    if buffer.tell() > MAX_ARCHIVE:
                        raise InputError(
                            f"{tree.label} packs to more than {format_size(MAX_ARCHIVE)}; "
                            "leave out some tests"
                        )
    return buffer.getvalue()
