"""What a view comes to on this host: real paths to show or mask, and the links that lead there."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from judgebox.errors import InputError
from judgebox.sandbox.identity import is_open_to_all
from judgebox.sandbox.job import Image, View

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"),
    *("/etc/alternatives", "/etc/ld-musl-x86_64.path"),
)
SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime")
"""Installing a package can replace these at any time."""
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
MAX_SHARES = 256

_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_NEVER_THE_IMAGES = (*_KERNEL_FOLDERS, "/tmp", "/sandbox", "/.init", "/.shared")
_MAX_LINKS = 40


class Item(NamedTuple):
    """A real file or folder of the host."""

    path: str
    access: str
    """`read`, `write`, or `none` for one that is masked."""
    is_folder: bool
    inode: int
    owner: tuple[int, int]
    public: bool
    """Whether any user may read it. That is never assumed of all that a shared folder holds."""
    source: str
    """Where it is on the host. That is `path`, unless it is part of an image."""


@dataclass(frozen=True, slots=True)
class MountPlan:
    """Views that come to equal scenes share boxes. Items are sorted: the enclosing one first."""

    items: tuple[Item, ...]
    links: tuple[tuple[str, str], ...]
    waypoints: tuple[str, ...]
    """The folders that the links and items are reached through."""
    shares_folders: bool

    @property
    def writable(self) -> list[Item]:
        """The items that a run may change."""
        return [item for item in self.items if item.access == "write"]

    def brings(self, path: str) -> bool:
        """Tell whether `path` lies inside a folder of the host that is shown."""
        around = enclosing(path, self.items)
        return bool(around and around.access != "none")


def is_inside(path: str, folder: str) -> bool:
    """Tell whether `path` is `folder` or lies below it. Both are normal absolute paths."""
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def enclosing(path: str, items: Iterable[Item]) -> Item | None:
    """Return the innermost of sorted `items` that has `path` strictly inside it."""
    around = [item for item in items if item.path != path and is_inside(path, item.path)]
    return around[-1] if around else None


def scene_of(view: View, image: Image | None = None) -> MountPlan:
    """Return the scene. It is worked out anew when one of its files has been replaced."""
    root = image.folder if image else ""
    base = (root,) if root else SYSTEM_FILES
    paths = (*base, *view.toolchain, *view.hidden, *(share.path for share in view.shares))
    return _resolve(view, root, tuple(map(_stamp, paths)))


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_dev, status.st_ino, status.st_mode, status.st_uid


@lru_cache(maxsize=256)
def _resolve(view: View, root: str, _stamps: object) -> MountPlan:
    if len(view.shares) > MAX_SHARES:
        raise InputError(f"a run takes at most {MAX_SHARES} shared paths; share a folder of them")
    trail = _Trail()
    found: dict[str, Item] = {}
    for path in view.toolchain if root else (*SYSTEM, *SYSTEM_FILES, *view.toolchain):
        if os.path.exists(path) and (real := trail.follow(path)) != "/":
            found[real] = _item(real, "read")
    shared = []
    for share in sorted(view.shares, key=lambda share: share.writable):
        shared.append(_shared_item(share.path, trail, "write" if share.writable else "read"))
        found[shared[-1].path] = shared[-1]
    for real in map(os.path.realpath, filter(os.path.exists, view.hidden)):
        found.setdefault(real, _item(real, "none"))

    items: list[Item] = []
    for path in sorted(found, key=lambda path: path.split("/")):
        around = enclosing(path, items)
        # A private folder on the way would stop the run's user, so that one needs its own way in.
        if found[path].access != (around.access if around else "none") or (
            around and around.access == "read" and around.public and not found[path].public
        ):
            items.append(found[path])
    if root:
        items += _image_items(root, "/", {item.path for item in items}, trail)
    return MountPlan(
        items=tuple(sorted(items, key=lambda item: item.path.split("/"))),
        links=tuple(sorted(trail.links.items())),
        waypoints=tuple(sorted(trail.folders)),
        shares_folders=any(item.is_folder for item in shared),
    )


def _image_items(root: str, folder: str, taken: set[str], trail: "_Trail") -> Iterator[Item]:
    """Yield what an image has in `folder`. One on the way to a host's file is shown in parts."""
    for entry in list(os.scandir(root + folder)):
        path = os.path.join(folder, entry.name)
        if path in taken or path in _NEVER_THE_IMAGES:
            continue
        target = os.readlink(entry) if entry.is_symlink() else None
        is_folder = entry.is_dir(follow_symlinks=False)
        if trail.links.get(path, target) != target or (path in trail.folders and not is_folder):
            raise InputError(
                f"{path!r} is not the same kind of file in the image as on the host, "
                "so nothing below it can be shared; move that elsewhere"
            )
        if target is not None:
            trail.links[path] = target
        elif is_folder and (path in trail.folders or not os.listdir(entry)):
            trail.folders.add(path)  # Each mount makes every run slower.
            yield from _image_items(root, path, taken, trail)
        else:
            yield _item(entry.path, "read")._replace(path=path)


def _shared_item(path: str, trail: "_Trail", access: str) -> Item:
    try:
        item = _item(trail.follow(path), access)
    except OSError as error:
        raise InputError(f"cannot share {path!r}: {error.strerror}; check the path") from None
    in_kernel = any(is_inside(item.path, folder) for folder in _KERNEL_FOLDERS)
    if item.path == "/" or (in_kernel and not item.path.startswith("/dev/shm/")):
        raise InputError(
            f"cannot share {path!r}, which would open the sandbox to the host's processes and "
            "devices; share the folders that the program needs"
        )
    if not (item.is_folder or os.path.isfile(item.path)):
        raise InputError(f"cannot share {path!r}; only folders and regular files can be shared")
    return item._replace(public=False) if item.is_folder else item


def _item(path: str, access: str) -> Item:
    status = os.stat(path)
    is_folder = stat.S_ISDIR(status.st_mode)
    owner = status.st_uid, status.st_gid
    return Item(path, access, is_folder, status.st_ino, owner, is_open_to_all(path), path)


class _Trail:
    """Resolves paths, and remembers what a sandbox needs for them to resolve there too."""

    def __init__(self) -> None:
        self.links: dict[str, str] = {}
        self.folders: set[str] = set()

    def follow(self, path: str) -> str:
        real, pending, hops = "/", path.split("/")[::-1], 0
        while pending:
            step = os.path.normpath(os.path.join(real, pending.pop()))
            self.folders.add(real)
            if hops < _MAX_LINKS and os.path.islink(step):
                target = self.links[step] = os.readlink(step)
                pending += target.split("/")[::-1]
                real, hops = "/" if target.startswith("/") else real, hops + 1
            else:
                real = step
        return real
