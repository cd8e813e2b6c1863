"""The isolation `bwrap`, for hosts that allow user namespaces only to their own bubblewrap.

What bubblewrap starts may make no namespaces either, so each run has a bubblewrap of its own. Its
root is one size-capped file system in memory, with the host's files mounted in it.
"""

import os
from collections.abc import Iterator

from judgebox.errors import HostError
from judgebox.host import kernel
from judgebox.host.programs import system_program
from judgebox.sandbox.filesystem.mount_plan import DEVICES
from judgebox.sandbox.filesystem.root import HOSTNAME, WORK, check_work, etc_files, links_for
from judgebox.sandbox.filesystem.staging import PAGE, DiskSpace
from judgebox.sandbox.isolations.base import Isolation
from judgebox.sandbox.seccomp.rules import Guard
from judgebox.sandbox.supervisor import supervisor_path
from judgebox.sandbox.supervisor.wire import Field
from judgebox.sandbox.users import INNER_ID

_INIT = "/.init"
_UNSHARE = (
    "--unshare-pid",
    "--unshare-net",
    "--unshare-ipc",
    "--unshare-uts",
    "--hostname",
    HOSTNAME,
)
_INIT_CAPABILITIES = ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP", "CAP_KILL")
_FOLDERS = {WORK: "0777", "/tmp": "1777", "/dev": "0755", "/dev/shm": "1777", "/etc": "0755"}


class Bubblewrap(Isolation):
    """Each run has its own root, processes, network and IPC."""

    name = "bwrap"
    processes_in_cgroup = 2  # bubblewrap and init
    can_be_warm = False
    has_loopback = True
    work, temporary = WORK, "/tmp"

    def _set_up(self) -> None:
        if not (program := system_program("bwrap")):
            raise HostError("bubblewrap is not installed")
        check_work(self.mount_plan)
        self._program = program
        self._claim_user()
        self.guards = Guard.NOTHING
        if not self.spare_user and kernel.counts_processes_by_namespace():
            self.helper_processes = 1  # init

    def plan_fields(self, space: DiskSpace) -> list[Field]:
        shown = {mount.path for mount in self.mount_plan.mounts}
        files = {
            path: text
            for path, text in etc_files(self.spare_user or INNER_ID).items()
            if not (path in shown or self.mount_plan.exposes(path))
        }
        size = space.size + len(files) * PAGE
        words = [
            *(self._program, *_UNSHARE, "--as-pid-1", "--die-with-parent", *self._user()),
            *("--size", str(size), "--tmpfs", "/", *self._mounts(), "--", _INIT, "init"),
        ]
        steps = [("step", "file", path, text) for path, text in files.items()]
        return [*(("wrapper", word) for word in words), *steps]

    def _user(self) -> Iterator[str]:
        if not self.spare_user:
            yield from ("--unshare-user", "--uid", str(INNER_ID), "--gid", str(INNER_ID))
        yield from ("--cap-drop", "ALL")
        for capability in _INIT_CAPABILITIES if self.spare_user else ():
            yield from ("--cap-add", capability)

    def _mounts(self) -> Iterator[str]:
        mount_plan = self.mount_plan
        for folder, mode in _FOLDERS.items():
            yield from ("--perms", mode, "--dir", folder)
        for device in DEVICES:
            yield from ("--dev-bind", device, device)
        for mount in mount_plan.mounts:
            yield from self._folder(os.path.dirname(mount.path))
            if mount.access != "none":
                option = "--ro-bind" if mount.access == "read" else "--bind"
                yield from (option, mount.source, mount.path)
            elif mount.is_folder:
                yield from ("--tmpfs", mount.path)
            else:
                yield from ("--ro-bind", os.devnull, mount.path)
        for folder in mount_plan.parent_folders:
            yield from self._folder(folder)
        for path, target in links_for(mount_plan):
            if not mount_plan.exposes(path):
                yield from ("--dir", os.path.dirname(path), "--symlink", target, path)
        for mount in mount_plan.mounts:
            if mount.access == "none" and mount.is_folder:
                yield from ("--remount-ro", mount.path)
        yield from ("--proc", "/proc", "--remount-ro", "/proc")
        yield from ("--ro-bind", supervisor_path(), _INIT)

    def _folder(self, path: str) -> tuple[str, ...]:
        return () if self.mount_plan.exposes(path) else ("--dir", path)
