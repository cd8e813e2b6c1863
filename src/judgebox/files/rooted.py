"""Paths in a folder that stands for `/`, whose links must lead nowhere else."""

import errno
import os

_MAX_LINKS = 40


def resolve_in(root: str, path: str) -> str:
    """Return the host's path for what `path` would be were `root` the root. It need not exist."""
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
