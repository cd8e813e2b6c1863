"""Walking a folder that a program has written to: by descriptors, and never through a link."""

import contextlib
import os
import stat
from collections.abc import Iterator

MAX_DEPTH = 64
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def walk(
    folder: int, above: tuple[str, ...] = ()
) -> Iterator[tuple[int, tuple[str, ...], os.stat_result]]:
    """Yield each entry's folder, path and status. A folder comes before what it holds."""
    for name in sorted(os.listdir(folder)):
        try:
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        except OSError:
            continue
        yield folder, (*above, name), status
        if stat.S_ISDIR(status.st_mode) and len(above) < MAX_DEPTH:
            with contextlib.suppress(OSError):
                inner = os.open(name, _FOLDER, dir_fd=folder)
                try:
                    yield from walk(inner, (*above, name))
                finally:
                    os.close(inner)
