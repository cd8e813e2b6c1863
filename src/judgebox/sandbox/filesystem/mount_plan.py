"""Resolves a `View` on this host: the real paths to mount or mask, and the links to them."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from judgebox.errors import InputError
from judgebox.sandbox.job import Image, View
from judgebox.sandbox.users import is_world_readable

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"),
    *("/etc/alternatives", "/etc/ld-musl-x86_64.path"),
)
SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime", "/etc/services", "/etc/protocols")
"""Installing a package can replace these at any time."""
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
MAX_SHARES = 256

_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_NOT_FROM_IMAGE = (*_KERNEL_FOLDERS, "/tmp", "/sandbox", "/.init", "/.shared")
_MAX_LINKS = 40


class Mount(NamedTuple):
    """A file or folder of the host, and the access that a run has to it."""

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
    """What a box shows of the host. Mounts are sorted so that an enclosing one comes first."""

    mounts: tuple[Mount, ...]
    links: tuple[tuple[str, str], ...]
    parent_folders: tuple[str, ...]
    """The folders that the links and mounts are reached through."""
    shares_folders: bool

    @property
    def writable(self) -> list[Mount]:
        """The mounts that a run may change."""
        return [mount for mount in self.mounts if mount.access == "write"]

    def exposes(self, path: str) -> bool:
        """Tell whether `path` lies inside a folder of the host that is shown."""
        around = enclosing(path, self.mounts)
        return bool(around and around.access != "none")


class _Resolver:
    """Resolves paths, and records the links and folders that a sandbox needs to do the same."""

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


def is_inside(path: str, folder: str) -> bool:
    """Tell whether `path` is `folder` or lies below it. Both are normal absolute paths."""
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def enclosing(path: str, mounts: Iterable[Mount]) -> Mount | None:
    """Return the innermost of sorted `mounts` that has `path` strictly inside it."""
    around = [mount for mount in mounts if mount.path != path and is_inside(path, mount.path)]
    return around[-1] if around else None


def plan_mounts(view: View, image: Image | None = None) -> MountPlan:
    """Return a view's mount plan. It is cached until one of its files is replaced."""
    root = image.folder if image else ""
    base = (root,) if root else SYSTEM_FILES
    paths = (*base, *view.toolchain, *view.hidden, *(share.path for share in view.shares))
    return _resolve(view, root, tuple(map(_fingerprint, paths)))


def _fingerprint(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_dev, status.st_ino, status.st_mode, status.st_uid


@lru_cache(maxsize=256)
def _resolve(view: View, root: str, _fingerprints: object) -> MountPlan:
    if len(view.shares) > MAX_SHARES:
        raise InputError(f"a run takes at most {MAX_SHARES} shared paths; share a folder of them")
    resolver = _Resolver()
    found: dict[str, Mount] = {}
    for path in view.toolchain if root else (*SYSTEM, *SYSTEM_FILES, *view.toolchain):
        if os.path.exists(path) and (real := resolver.follow(path)) != "/":
            found[real] = _mount_of(real, "read")
    shared = []
    for share in sorted(view.shares, key=lambda share: share.writable):
        shared.append(_shared_mount(share.path, resolver, "write" if share.writable else "read"))
        found[shared[-1].path] = shared[-1]
    for real in map(os.path.realpath, filter(os.path.exists, view.hidden)):
        found.setdefault(real, _mount_of(real, "none"))

    mounts: list[Mount] = []
    for path in sorted(found, key=lambda path: path.split("/")):
        around = enclosing(path, mounts)
        # A private folder on the way would stop the run's user, so that one needs its own way in.
        if found[path].access != (around.access if around else "none") or (
            around and around.access == "read" and around.public and not found[path].public
        ):
            mounts.append(found[path])
    if root:
        mounts += _image_mounts(root, "/", {mount.path for mount in mounts}, resolver)
    return MountPlan(
        mounts=tuple(sorted(mounts, key=lambda mount: mount.path.split("/"))),
        links=tuple(sorted(resolver.links.items())),
        parent_folders=tuple(sorted(resolver.folders)),
        shares_folders=any(mount.is_folder for mount in shared),
    )


def _image_mounts(root: str, folder: str, taken: set[str], resolver: _Resolver) -> Iterator[Mount]:
    """Yield what an image has in `folder`. One on the way to a host's file is shown in parts."""
    for entry in list(os.scandir(root + folder)):
        path = os.path.join(folder, entry.name)
        if path in taken or path in _NOT_FROM_IMAGE:
            continue
        target = os.readlink(entry) if entry.is_symlink() else None
        is_folder = entry.is_dir(follow_symlinks=False)
        is_parent = path in resolver.folders
        if resolver.links.get(path, target) != target or (is_parent and not is_folder):
            raise InputError(
                f"{path!r} is not the same kind of file in the image as on the host, "
                "so nothing below it can be shared; move that elsewhere"
            )
        if target is not None:
            resolver.links[path] = target
        elif is_folder and (is_parent or not os.listdir(entry)):
            resolver.folders.add(path)  # Each mount makes every run slower.
            yield from _image_mounts(root, path, taken, resolver)
        else:
            yield _mount_of(entry.path, "read")._replace(path=path)


def _shared_mount(path: str, resolver: _Resolver, access: str) -> Mount:
    try:
        mount = _mount_of(resolver.follow(path), access)
    except OSError as error:
        raise InputError(f"cannot share {path!r}: {error.strerror}; check the path") from None
    in_kernel = any(is_inside(mount.path, folder) for folder in _KERNEL_FOLDERS)
    if mount.path == "/" or (in_kernel and not mount.path.startswith("/dev/shm/")):
        raise InputError(
            f"cannot share {path!r}, which would open the sandbox to the host's processes and "
            "devices; share the folders that the program needs"
        )
    if not (mount.is_folder or os.path.isfile(mount.path)):
        raise InputError(f"cannot share {path!r}; only folders and regular files can be shared")
    return mount._replace(public=False) if mount.is_folder else mount


def _mount_of(path: str, access: str) -> Mount:
    status = os.stat(path)
    is_folder = stat.S_ISDIR(status.st_mode)
    owner = status.st_uid, status.st_gid
    return Mount(path, access, is_folder, status.st_ino, owner, is_world_readable(path), path)
