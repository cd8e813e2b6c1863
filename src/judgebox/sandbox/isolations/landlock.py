"""The isolation `landlock`, for hosts with no user namespaces, such as a default container.

The program is among the host's files and processes. Landlock restricts it to the mount plan,
and seccomp closes what Landlock does not cover.
"""

import os
from collections.abc import Iterator

from judgebox.errors import HostError, InputError
from judgebox.host import kernel
from judgebox.sandbox.filesystem.mount_plan import DEVICES, Mount, enclosing, is_inside
from judgebox.sandbox.filesystem.staging import DiskSpace
from judgebox.sandbox.isolations.base import HostFolder
from judgebox.sandbox.seccomp.rules import Guard
from judgebox.sandbox.supervisor.wire import Field
from judgebox.sandbox.users import can_switch_user, is_world_searchable

# From linux/landlock.h.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE, _DEVICE_IOCTL = 1 << 6 | 1 << 11, 1 << 14, 1 << 15
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS = {
    "read": _EXECUTE | _READ_FILE | _READ_FOLDER,
    "write": (_DEVICE_IOCTL - 1) & ~_MAKE_DEVICES,
}
_TCP = _SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
_RIGHTS_IN_ABI = {1: 13, 2: 14, 3: 15, 4: 15}
_TRUNCATION_ABI, _NETWORK_ABI, _SCOPES_ABI = 3, 4, 6

_PROC = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat")
_SETTINGS = ("/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf", "/etc/python[23]*", "/etc/pypy*")
"""Runtimes do without these where they are missing, but fail where they are forbidden."""


class Landlock(HostFolder):
    """A run has a folder and, through its init, a /dev/shm of its own."""

    name = "landlock"

    def _set_up(self) -> None:
        self._abi = abi = kernel.landlock_abi()
        if not abi:
            raise HostError("this kernel or container has no Landlock")
        self._claim_user()
        super()._set_up()
        self.guards = Guard.NO_NAMESPACES
        self.guards |= Guard.OLD_TRUNCATION if abi < _TRUNCATION_ABI else Guard.NOTHING
        self.guards |= Guard.OLD_SIGNALS if abi < _SCOPES_ABI else Guard.NOTHING
        self._rules = list(self._allowed())

    @classmethod
    def reaches(cls, folder: str) -> bool:
        return is_world_searchable(folder) or not can_switch_user()

    def plan_fields(self, space: DiskSpace) -> list[Field]:
        known = (1 << _RIGHTS_IN_ABI.get(self._abi, 16)) - 1
        network = _TCP if self._abi >= _NETWORK_ABI else 0
        scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if self._abi >= _SCOPES_ABI else 0
        return [
            *super().plan_fields(space),
            ("shared_memory", self.shared_memory),
            ("landlock", known, network, scopes),
            *(("allow", path, rights & known) for path, rights in self._rules),
        ]

    def _allowed(self) -> Iterator[tuple[str, int]]:
        import glob

        yield from ((folder, _RIGHTS["write"]) for folder in (self.work, self.temporary))
        yield from ((device, _READ_FILE | _WRITE_FILE | _TRUNCATE) for device in DEVICES)
        yield from ((path, _READ_FILE) for path in _PROC)
        yield "/proc/self/", _READ_FILE | _READ_FOLDER
        for pattern in _SETTINGS:
            yield from ((os.path.realpath(path), _READ_FILE) for path in glob.glob(pattern))
        for mount in self.mount_plan.mounts:
            self._check_nesting(mount)
            if mount.access != "none":
                hidden = [each.path for each in self.mount_plan.mounts if each.access == "none"]
                yield from _around(mount.path, _RIGHTS[mount.access], hidden)

    def _check_nesting(self, mount: Mount) -> None:
        around = enclosing(mount.path, self.mount_plan.mounts)
        if around and around.access == "write" and mount.access != "write":
            raise InputError(
                f"under landlock, {mount.path!r} cannot be protected inside the writable "
                f"{around.path!r}; share a writable folder that does not hold it"
            )


def _around(path: str, rights: int, hidden: list[str]) -> Iterator[tuple[str, int]]:
    """Allow `path` without `hidden`. Rules only add rights, so that goes entry by entry."""
    inside = [each for each in hidden if is_inside(each, path)]
    if not inside:
        yield path, rights if os.path.isdir(path) else rights & _FILE_RIGHTS
    elif path not in inside:
        yield path, _READ_FOLDER
        for entry in list(os.scandir(path)) if os.access(path, os.R_OK) else ():
            if not entry.is_symlink():
                yield from _around(entry.path, rights, inside)
