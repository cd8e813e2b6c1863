"""The isolation `namespaces`: a root, a network and a process tree of the run's own."""

import os

from judgebox.host import kernel
from judgebox.host.kernel import Capability
from judgebox.sandbox.identity import Identity
from judgebox.sandbox.isolations.base import Isolation, Space
from judgebox.sandbox.root import HOSTNAME, WORK, Root, seen_by_supervisor
from judgebox.sandbox.scene import Scene
from judgebox.sandbox.seccomp import Guard
from judgebox.sandbox.wire import Field

_MOUNT, _UTS, _IPC, _USER, _PID, _NETWORK = 0x20000, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_INNER_ID = 1000
_COUNTS_BY_NAMESPACE = (5, 14)


class Namespaces(Isolation):
    """A box has its user, network and root; each run has its processes, mounts and IPC."""

    name = "namespaces"
    work, temporary = WORK, "/tmp"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.host_folders = list(map(seen_by_supervisor, self.host_folders))
        self._identity = Identity()
        self.spare_user = spare = self._identity.spare
        self.guards = Guard.HOST_SOCKETS if scene.shares_folders else Guard.NOTHING
        if spare:
            self.fellow_processes = 0
        elif kernel.version() >= _COUNTS_BY_NAMESPACE:
            self.fellow_processes = 2  # the supervisor and init
        try:
            self._root = Root(scene, spare or _INNER_ID, mapped=bool(spare))
        except BaseException:
            self.release()
            raise

    def box_fields(self) -> list[Field]:
        maps = self._id_maps()
        flags = _MOUNT | _PID | _NETWORK | _UTS | (_USER if maps else 0)
        return [("namespaces", flags), *maps, ("hostname", HOSTNAME), *self._root.box_steps]

    def _id_maps(self) -> list[Field]:
        if not self.spare_user:
            return [
                ("uid_map", f"{_INNER_ID} {os.geteuid()} 1"),
                ("gid_map", f"{_INNER_ID} {os.getegid()} 1"),
            ]
        if kernel.holds(Capability.SYS_ADMIN):
            return []
        spare = f"{self.spare_user} {self.spare_user} 1"
        return [("uid_map", f"0 0 1\n{spare}"), ("gid_map", f"0 {os.getegid()} 1\n{spare}")]

    def plan_fields(self, space: Space) -> list[Field]:
        return [("namespaces", _PID | _MOUNT | _IPC), *self._root.run_steps(*space)]

    def release(self) -> None:
        self._identity.close()
