"""Lending writable shares to a run's user, where root cannot map their owner with a mount."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Callable, Iterable, Iterator

from judgebox.sandbox.filesystem.mount_plan import Item, is_inside
from judgebox.sandbox.filesystem.walk import walk
from judgebox.sandbox.identity import SPARE_IDS

_Ids = tuple[int, int]


@contextlib.contextmanager
def lent(items: Iterable[Item], user: int) -> Iterator[None]:
    """Make `user` the owner of what each item's owner has in it. Runs that share one take turns."""
    with contextlib.ExitStack() as stack:
        held: list[str] = []
        for item in items:
            if not any(is_inside(item.path, path) for path in held):
                held.append(item.path)
                stack.enter_context(_one_lent(item.path, user))
        yield


@contextlib.contextmanager
def _one_lent(path: str, user: int) -> Iterator[None]:
    top = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(top, fcntl.LOCK_EX)
        status = os.fstat(top)
        # A spare id here is left from a caller that was killed during its loan.
        owner = os.geteuid() if status.st_uid in SPARE_IDS else status.st_uid
        group = status.st_gid

        def lend(entry: os.stat_result) -> _Ids | None:
            set_id = stat.S_ISREG(entry.st_mode) and entry.st_mode & 0o6000  # chown would clear it
            ours = entry.st_uid == owner or entry.st_uid in SPARE_IDS
            return (user, -1) if ours and not set_id else None

        def take_back(entry: os.stat_result) -> _Ids | None:
            ids = (owner, group if entry.st_gid in SPARE_IDS else -1)
            return ids if entry.st_uid == user else None

        try:
            _change_owners(top, lend)
            yield
        finally:
            _change_owners(top, take_back)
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
