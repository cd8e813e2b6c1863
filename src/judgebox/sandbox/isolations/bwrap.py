"""The isolation `bwrap`, for hosts that allow user namespaces only to their own bubblewrap.

What bubblewrap starts may make no namespaces either, so each run has a bubblewrap of its own. Its
root is one size-capped file system in memory, with the host's files mounted in it.
"""

import os
from collections.abc import Iterator

from judgebox.errors import HostError
from judgebox.host import kernel
from judgebox.host.programs import system_program
from judgebox.sandbox.executable import supervisor_path
from judgebox.sandbox.filesystem.mount_plan import DEVICES
from judgebox.sandbox.filesystem.root import (
    HOSTNAME,
    STANDARD_LINKS,
    WORK,
    check_work_is_free,
    settings,
)
from judgebox.sandbox.identity import INNER_ID
from judgebox.sandbox.isolations.base import Isolation, Space
from judgebox.sandbox.seccomp import Guard
from judgebox.sandbox.wire import Field

_INIT = "/.init"
_OWN = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--hostname", HOSTNAME)
_ROOTS_INIT_KEEPS = ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP", "CAP_KILL")
_FOLDERS = {WORK: "0777", "/tmp": "1777", "/dev": "0755", "/dev/shm": "1777", "/etc": "0755"}


class Bubblewrap(Isolation):
    """Each run has its own root, processes, network and IPC."""

    name = "bwrap"
    processes_in_cgroup = 2  # bubblewrap and init
    can_be_warm = False
    work, temporary = WORK, "/tmp"

    def _set_up(self) -> None:
        if not (program := system_program("bwrap")):
            raise HostError("bubblewrap is not installed")
        check_work_is_free(self.scene)
        self._program = program
        self._take_identity()
        self.guards = Guard.NOTHING
        if not self.spare_user and kernel.counts_processes_by_namespace():
            self.fellow_processes = 1  # init

    def plan_fields(self, space: Space) -> list[Field]:
        shown = {item.path for item in self.scene.items}
        files = {
            path: text
            for path, text in settings(self.spare_user or INNER_ID).items()
            if not (path in shown or self.scene.brings(path))
        }
        size = space.size + len(files) * os.sysconf("SC_PAGE_SIZE")
        words = [
            *(self._program, *_OWN, "--as-pid-1", "--die-with-parent", *self._user()),
            *("--size", str(size), "--tmpfs", "/", *self._mounts(), "--", _INIT, "init"),
        ]
        steps = [("step", "file", path, text) for path, text in files.items()]
        return [*(("wrapper", word) for word in words), *steps]

    def _user(self) -> Iterator[str]:
        if not self.spare_user:
            yield from ("--unshare-user", "--uid", str(INNER_ID), "--gid", str(INNER_ID))
        yield from ("--cap-drop", "ALL")
        for capability in _ROOTS_INIT_KEEPS if self.spare_user else ():
            yield from ("--cap-add", capability)

    def _mounts(self) -> Iterator[str]:
        scene = self.scene
        for folder, mode in _FOLDERS.items():
            yield from ("--perms", mode, "--dir", folder)
        for device in DEVICES:
            yield from ("--dev-bind", device, device)
        for item in scene.items:
            yield from self._folder(os.path.dirname(item.path))
            if item.access != "none":
                yield from (
                    "--ro-bind" if item.access == "read" else "--bind",
                    item.source,
                    item.path,
                )
            elif item.is_folder:
                yield from ("--tmpfs", item.path)
            else:
                yield from ("--ro-bind", os.devnull, item.path)
        for folder in scene.waypoints:
            yield from self._folder(folder)
        for path, target in (*STANDARD_LINKS.items(), *scene.links):
            if not scene.brings(path):
                yield from ("--symlink", target, path)
        for item in scene.items:
            if item.access == "none" and item.is_folder:
                yield from ("--remount-ro", item.path)
        yield from ("--proc", "/proc", "--remount-ro", "/proc")
        yield from ("--ro-bind", supervisor_path(), _INIT)

    def _folder(self, path: str) -> tuple[str, ...]:
        return () if self.scene.brings(path) else ("--dir", path)
