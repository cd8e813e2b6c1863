"""Makes a run's user the owner of writable shares, where no id-mapped mount can be made."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Callable, Iterable, Iterator

from judgebox.sandbox.filesystem.mount_plan import Mount, is_inside
from judgebox.sandbox.filesystem.walk import walk
from judgebox.sandbox.users import SPARE_IDS

_Ids = tuple[int, int]


@contextlib.contextmanager
def owned_by(mounts: Iterable[Mount], user: int) -> Iterator[None]:
    """Give `user` the owner's files in each mount for the block. Runs that share one take turns."""
    with contextlib.ExitStack() as stack:
        held: list[str] = []
        for mount in mounts:
            if not any(is_inside(mount.path, path) for path in held):
                held.append(mount.path)
                stack.enter_context(_tree_owned_by(mount.path, user))
        yield


@contextlib.contextmanager
def _tree_owned_by(path: str, user: int) -> Iterator[None]:
    top = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(top, fcntl.LOCK_EX)
        status = os.fstat(top)
        # A spare id here is left from a caller that was killed before it restored the owner.
        owner = os.geteuid() if status.st_uid in SPARE_IDS else status.st_uid
        group = status.st_gid

        def to_run_user(entry: os.stat_result) -> _Ids | None:
            set_id = stat.S_ISREG(entry.st_mode) and entry.st_mode & 0o6000  # chown would clear it
            ours = entry.st_uid == owner or entry.st_uid in SPARE_IDS
            return (user, -1) if ours and not set_id else None

        def to_owner(entry: os.stat_result) -> _Ids | None:
            ids = (owner, group if entry.st_gid in SPARE_IDS else -1)
            return ids if entry.st_uid == user else None

        try:
            _change_owners(top, to_run_user)
            yield
        finally:
            _change_owners(top, to_owner)
    finally:
        os.close(top)


def _change_owners(top: int, choose: Callable[[os.stat_result], _Ids | None]) -> None:
    if ids := choose(os.fstat(top)):
        os.fchown(top, *ids)
    if stat.S_ISDIR(os.fstat(top).st_mode):
        for folder, path, status in walk(top):
            if ids := choose(status):
                with contextlib.suppress(FileNotFoundError):
                    os.chown(path[-1], *ids, dir_fd=folder, follow_symlinks=False)
