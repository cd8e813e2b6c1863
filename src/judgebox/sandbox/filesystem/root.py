"""The steps that build a box's read-only root from a mount plan, and each run's own mounts."""

import os

from judgebox.errors import InputError
from judgebox.sandbox.filesystem.mount_plan import DEVICES, Mount, MountPlan, enclosing, is_inside
from judgebox.sandbox.supervisor.wire import Field

WORK = "/sandbox"
HOSTNAME = "judgebox"
MAX_TERMINALS = 16
"""All the host's containers draw on one pool of a few thousand."""

_PER_RUN_FOLDERS = (WORK, "/dev/shm", "/tmp")
_STAGE = "/.shared"

_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_REMOUNT, _BIND, _MOVE, _RECURSIVE = 32, 4096, 8192, 16384
_HARDENED = _NO_SUID | _NO_DEVICES
_STANDARD_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/etc/mtab": "/proc/self/mounts",
    "/var/tmp": "/tmp",
}


class Root:
    """The file system of one box, whose programs have the id `user`.

    What is shared below a folder that each run gets afresh is bound to a stage in the box, and
    moved into place for each run. With `mapped`, the owner of what `user` could not otherwise use
    appears as `user`. With `warm`, the box's own processes see the stage where runs will.
    """

    def __init__(self, mount_plan: MountPlan, user: int, *, mapped: bool, warm: bool) -> None:
        check_work(mount_plan)
        self.box_steps: list[Field] = []
        self._run_steps: list[Field] = []
        self._mount_plan, self._user, self._mapped = mount_plan, user, mapped
        self._made = {"/", *_PER_RUN_FOLDERS}

        for folder in ("/dev", "/proc", *_PER_RUN_FOLDERS):
            self._made.add(folder)
            self.box_steps.append(("step", "folder", f".{folder}", 0o755))
        for device in (*DEVICES, *filter(os.path.exists, ["/dev/tty"])):
            self._make("file", device, "")
            self._bind(device, os.stat(device).st_ino, f".{device}", _NO_SUID | _READ_ONLY)
        self._make("folder", "/dev/pts", 0o755)
        self._make("link", "/dev/ptmx", "pts/ptmx")
        shows_stage = warm and any(_is_per_run(mount.path) for mount in mount_plan.mounts)
        if shows_stage:  # Nothing can be bound from the root's own file system.
            self._make("folder", _STAGE, 0o755)
            self._mount(f".{_STAGE}", "tmpfs", _HARDENED, "mode=755")
        for mount in mount_plan.mounts:
            self._show(mount)
        for folder in mount_plan.parent_folders:
            self._make("folder", folder, 0o755)
        for path, target in links_for(mount_plan):
            self._make("link", path, target)
        for path, text in etc_files(user).items():
            self._make("file", path, text)
        for mount in mount_plan.mounts:
            if mount.access == "none" and mount.is_folder:
                self._mount(_in_box(mount.path), "", _REMOUNT | _BIND | _READ_ONLY | _HARDENED)
        if shows_stage:
            self._show_stage()
        # A run may mount its own /proc only over one that is already fully visible.
        self._mount("./proc", "proc", _HARDENED | _NO_EXEC)

    def _show_stage(self) -> None:
        """Show the staged shares to the warm interpreter. Each run's own folders cover them."""
        for _, kind, path, content, *_ in list(self._run_steps):
            if kind in ("folder", "link"):
                self._make(str(kind), f"{_STAGE}{path}", content)
        self._mount(f".{_STAGE}", "", _REMOUNT | _BIND | _READ_ONLY | _HARDENED)
        for folder in _PER_RUN_FOLDERS:
            if _STAGE + folder in self._made:
                self._mount(f".{folder}", _in_box(folder), _BIND | _RECURSIVE)

    def run_steps(self, size: int, inodes: int) -> list[Field]:
        """Return the steps that give a run one file system in memory for all that it may write."""
        options = f"size={size},nr_inodes={inodes + len(self._run_steps)},mode=755"
        steps: list[Field] = [("step", "mount", "/tmp", "tmpfs", _HARDENED, options)]
        for index, folder in enumerate(_PER_RUN_FOLDERS):
            steps.append(("step", "folder", f"/tmp/{index}", 0o755 if folder == WORK else 0o1777))
            steps.append(("step", "mount", folder, f"/tmp/{index}", _BIND, ""))
        options = f"newinstance,ptmxmode=0666,mode=0620,max={MAX_TERMINALS}"
        steps.append(("step", "mount", "/dev/pts", "devpts", _NO_SUID | _NO_EXEC, options))
        flags = _READ_ONLY | _HARDENED | _NO_EXEC
        return [*steps, *self._run_steps, ("step", "mount", "/proc", "proc", flags, "hidepid=2")]

    def _show(self, mount: Mount) -> None:
        kind, content = ("folder", 0o755) if mount.is_folder else ("file", "")
        self._make(kind, mount.path, content)
        target = _in_box(mount.path)
        if _is_per_run(mount.path) and not enclosing(mount.path, self._mount_plan.mounts):
            self._make(kind, target[1:], content)
            self._run_steps.append(("step", "mount", mount.path, target[1:], _MOVE, ""))

        if mount.access != "none":
            flags = _HARDENED | (_READ_ONLY if mount.access == "read" else 0)
            mapped = self._mapped and (mount.access == "write" or not mount.public)
            maps = [f"{owner} {self._user} 1" for owner in mount.owner] if mapped else ["", ""]
            self._bind(mount.source, mount.inode, target, flags, *maps)
        elif mount.is_folder:
            self._mount(target, "tmpfs", _HARDENED, "mode=755")
        else:
            self._bind(os.devnull, os.stat(os.devnull).st_ino, target, _READ_ONLY | _HARDENED)

    def _make(self, kind: str, path: str, content: str | int) -> None:
        """Make a file, folder or link, and its parents, unless the host's own is there."""
        if path in self._made or self._mount_plan.exposes(path):
            return
        self._made.add(path)
        self._make("folder", os.path.dirname(path), 0o755)
        if _is_per_run(path) and not enclosing(path, self._mount_plan.mounts):
            self._run_steps.append(("step", kind, path, content))
        else:
            self.box_steps.append(("step", kind, _in_box(path), content))

    def _bind(
        self, source: str, inode: int, target: str, flags: int, users: str = "", groups: str = ""
    ) -> None:
        self.box_steps.append(("step", "bind", source, inode, target, flags, users, groups))

    def _mount(self, target: str, source: str, flags: int, options: str = "") -> None:
        self.box_steps.append(("step", "mount", target, source, flags, options))


def check_work(mount_plan: MountPlan) -> None:
    """Raise `InputError` if something of the host would cover the work folder."""
    if any(mount.path == WORK for mount in mount_plan.mounts):
        raise InputError(f"cannot share {WORK}, the work folder's own path; share what it holds")


def links_for(mount_plan: MountPlan) -> list[tuple[str, str]]:
    """Return the plan's symbolic links, and the standard ones whose place is free."""
    shown = [*dict(mount_plan.links), *(mount.path for mount in mount_plan.mounts)]
    standard = [
        (path, target)
        for path, target in _STANDARD_LINKS.items()
        if path not in mount_plan.parent_folders and not any(is_inside(path, x) for x in shown)
    ]
    return [*standard, *mount_plan.links]


def _is_per_run(path: str) -> bool:
    return any(is_inside(path, folder) for folder in _PER_RUN_FOLDERS)


def seen_by_supervisor(path: str) -> str:
    """Return where a path of the run's is in the box."""
    return f"{_STAGE}{path}" if _is_per_run(path) else path


def _in_box(path: str) -> str:
    return f".{seen_by_supervisor(path)}"


def etc_files(user: int) -> dict[str, str]:
    """Return the files that replace the host's in /etc."""
    return {
        "/etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
        f"sandbox:x:{user}:{user}::{WORK}:/bin/sh\n",
        "/etc/group": f"root:x:0:\nnogroup:x:65534:\nsandbox:x:{user}:\n",
        "/etc/hostname": f"{HOSTNAME}\n",
        "/etc/hosts": f"127.0.0.1 localhost {HOSTNAME}\n",
        "/etc/nsswitch.conf": "hosts: files\n",  # Otherwise DNS is asked first.
    }
