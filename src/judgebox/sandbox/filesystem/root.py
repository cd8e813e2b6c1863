"""The steps that build a box's read-only root from a scene, and each run's own mounts in it."""

import os

from judgebox.errors import InputError
from judgebox.sandbox.filesystem.mount_plan import DEVICES, Item, MountPlan, enclosing, is_inside
from judgebox.sandbox.wire import Field

WORK = "/sandbox"
HOSTNAME = "judgebox"

_FRESH = (WORK, "/dev/shm", "/tmp")
_STAGE = "/.shared"

_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_REMOUNT, _BIND, _MOVE, _RECURSIVE = 32, 4096, 8192, 16384
_INERT = _NO_SUID | _NO_DEVICES
STANDARD_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}


class Root:
    """The file system of one box, whose programs have the id `user`.

    What is shared below a folder that each run gets afresh is bound to a stage in the box, and
    moved into place for each run. With `mapped`, the owner of what `user` could not otherwise use
    appears as `user`. With `warm`, the box's own processes see the stage where runs will.
    """

    def __init__(self, scene: MountPlan, user: int, *, mapped: bool, warm: bool) -> None:
        check_work_is_free(scene)
        self.box_steps: list[Field] = []
        self._late_steps: list[Field] = []
        self._scene, self._user, self._mapped = scene, user, mapped
        self._made = {"/", *_FRESH}

        for folder in ("/dev", "/proc", *_FRESH):
            self._made.add(folder)
            self.box_steps.append(("step", "folder", f".{folder}", 0o755))
        for device in DEVICES:
            self._make("file", device, "")
            self._bind(device, os.stat(device).st_ino, f".{device}", _NO_SUID | _READ_ONLY)
        shows_stage = warm and any(_is_late(item.path) for item in scene.items)
        if shows_stage:  # Nothing can be bound from the root's own file system.
            self._make("folder", _STAGE, 0o755)
            self._mount(f".{_STAGE}", "tmpfs", _INERT, "mode=755")
        for item in scene.items:
            self._show(item)
        for folder in scene.waypoints:
            self._make("folder", folder, 0o755)
        for path, target in (*STANDARD_LINKS.items(), *scene.links):
            self._make("link", path, target)
        for path, text in settings(user).items():
            self._make("file", path, text)
        for item in scene.items:
            if item.access == "none" and item.is_folder:
                self._mount(_in_box(item.path), "", _REMOUNT | _BIND | _READ_ONLY | _INERT)
        if shows_stage:
            self._show_stage()
        # A run may mount its own /proc only over one that is already fully visible.
        self._mount("./proc", "proc", _INERT | _NO_EXEC)

    def _show_stage(self) -> None:
        """Each run's own folders cover what this mounts."""
        for _, kind, path, content, *_ in list(self._late_steps):
            if kind in ("folder", "link"):
                self._make(str(kind), f"{_STAGE}{path}", content)
        self._mount(f".{_STAGE}", "", _REMOUNT | _BIND | _READ_ONLY | _INERT)
        for folder in _FRESH:
            if _STAGE + folder in self._made:
                self._mount(f".{folder}", _in_box(folder), _BIND | _RECURSIVE)

    def run_steps(self, size: int, inodes: int) -> list[Field]:
        """Return the steps that give a run one file system in memory for all that it may write."""
        options = f"size={size},nr_inodes={inodes + len(self._late_steps)},mode=755"
        steps: list[Field] = [("step", "mount", "/tmp", "tmpfs", _INERT, options)]
        for index, folder in enumerate(_FRESH):
            steps.append(("step", "folder", f"/tmp/{index}", 0o755 if folder == WORK else 0o1777))
            steps.append(("step", "mount", folder, f"/tmp/{index}", _BIND, ""))
        flags = _READ_ONLY | _INERT | _NO_EXEC
        return [*steps, *self._late_steps, ("step", "mount", "/proc", "proc", flags, "hidepid=2")]

    def _show(self, item: Item) -> None:
        kind, content = ("folder", 0o755) if item.is_folder else ("file", "")
        self._make(kind, item.path, content)
        target = _in_box(item.path)
        if _is_late(item.path) and not enclosing(item.path, self._scene.items):
            self._make(kind, target[1:], content)
            self._late_steps.append(("step", "mount", item.path, target[1:], _MOVE, ""))

        if item.access != "none":
            flags = _INERT | (_READ_ONLY if item.access == "read" else 0)
            mapped = self._mapped and (item.access == "write" or not item.public)
            maps = [f"{owner} {self._user} 1" for owner in item.owner] if mapped else ["", ""]
            self._bind(item.source, item.inode, target, flags, *maps)
        elif item.is_folder:
            self._mount(target, "tmpfs", _INERT, "mode=755")
        else:
            self._bind(os.devnull, os.stat(os.devnull).st_ino, target, _READ_ONLY | _INERT)

    def _make(self, kind: str, path: str, content: str | int) -> None:
        """Make a file, folder or link, and its parents, unless the host's own is there."""
        if path in self._made or self._scene.brings(path):
            return
        self._made.add(path)
        self._make("folder", os.path.dirname(path), 0o755)
        if _is_late(path) and not enclosing(path, self._scene.items):
            self._late_steps.append(("step", kind, path, content))
        else:
            self.box_steps.append(("step", kind, _in_box(path), content))

    def _bind(
        self, source: str, inode: int, target: str, flags: int, users: str = "", groups: str = ""
    ) -> None:
        self.box_steps.append(("step", "bind", source, inode, target, flags, users, groups))

    def _mount(self, target: str, source: str, flags: int, options: str = "") -> None:
        self.box_steps.append(("step", "mount", target, source, flags, options))


def check_work_is_free(scene: MountPlan) -> None:
    """Raise `InputError` if something of the host would cover the work folder."""
    if any(item.path == WORK for item in scene.items):
        raise InputError(f"cannot share {WORK}, the work folder's own path; share what it holds")


def _is_late(path: str) -> bool:
    return any(is_inside(path, folder) for folder in _FRESH)


def seen_by_supervisor(path: str) -> str:
    """Return where a path of the run's is in the box."""
    return f"{_STAGE}{path}" if _is_late(path) else path


def _in_box(path: str) -> str:
    return f".{seen_by_supervisor(path)}"


def settings(user: int) -> dict[str, str]:
    """Return the files that stand in for the host's."""
    return {
        "/etc/passwd": f"sandbox:x:{user}:{user}::{WORK}:/bin/sh\n",
        "/etc/group": f"sandbox:x:{user}:\n",
        "/etc/hosts": f"127.0.0.1 localhost {HOSTNAME}\n",
    }
