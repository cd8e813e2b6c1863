"""The isolation `namespaces`: a root, a network and a process tree of the run's own."""

import os

from judgebox.host import kernel
from judgebox.host.kernel import Capability
from judgebox.sandbox.filesystem.root import HOSTNAME, WORK, Root, seen_by_supervisor
from judgebox.sandbox.filesystem.staging import DiskSpace
from judgebox.sandbox.isolations.base import Isolation
from judgebox.sandbox.seccomp.rules import Guard
from judgebox.sandbox.supervisor.wire import Field
from judgebox.sandbox.users import INNER_ID

_MOUNT, _UTS, _IPC, _USER, _PID, _NETWORK = 0x20000, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30


class Namespaces(Isolation):
    """A box has its user, network and root; each run has its processes, mounts and IPC."""

    name = "namespaces"
    maps_owners = True
    has_loopback = True
    work, temporary = WORK, "/tmp"

    def _set_up(self) -> None:
        self.host_folders = list(map(seen_by_supervisor, self.host_folders))
        self._claim_user()
        self.guards = Guard.NOTHING
        if not self.spare_user and kernel.counts_processes_by_namespace():
            self.helper_processes = 2 + bool(self.warm)  # the supervisor, init and a zygote
        user = self.spare_user or INNER_ID
        self._root = Root(self.mount_plan, user, mapped=bool(self.spare_user), warm=bool(self.warm))

    def box_fields(self) -> list[Field]:
        maps = self._id_maps()
        flags = _MOUNT | _PID | _NETWORK | _UTS | (_USER if maps else 0)
        return [("namespaces", flags), *maps, ("hostname", HOSTNAME), *self._root.box_steps]

    def _id_maps(self) -> list[Field]:
        if not self.spare_user:
            return [
                ("uid_map", f"{INNER_ID} {os.geteuid()} 1"),
                ("gid_map", f"{INNER_ID} {os.getegid()} 1"),
            ]
        if kernel.holds(Capability.SYS_ADMIN):
            return []
        spare = f"{self.spare_user} {self.spare_user} 1"
        return [("uid_map", f"0 0 1\n{spare}"), ("gid_map", f"0 {os.getegid()} 1\n{spare}")]

    def plan_fields(self, space: DiskSpace) -> list[Field]:
        steps = self._root.run_steps(*space)
        return [("namespaces", _PID | _MOUNT | _IPC), ("owner", self.spare_user or 0), *steps]
