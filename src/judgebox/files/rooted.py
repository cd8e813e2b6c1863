"""Resolving paths inside a root filesystem, so that no link leads out of it."""

import errno
import os

_MAX_LINKS = 40


def resolve_in(root: str, path: str) -> str:
    """Return the host's path of `path`, resolved as if `root` were `/`. It need not exist."""
    done: list[str] = []
    pending, hops = path.split("/")[::-1], 0
    while pending:
        part = pending.pop()
        if part == "..":
            del done[-1:]
        elif part not in ("", "."):
            if not os.path.islink(step := "/".join([root, *done, part])):
                done.append(part)
                continue
            if (hops := hops + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            target = os.readlink(step)
            pending += target.split("/")[::-1]
            done = [] if target.startswith("/") else done
    return "/".join([root, *done])
