"""The base classes of isolations, and the isolation `none`."""

import os
from abc import ABC, abstractmethod
from typing import ClassVar

from judgebox.errors import HostError
from judgebox.sandbox.filesystem.mount_plan import MountPlan
from judgebox.sandbox.filesystem.staging import DiskSpace
from judgebox.sandbox.job import Warm
from judgebox.sandbox.seccomp.rules import Guard
from judgebox.sandbox.supervisor.wire import Field
from judgebox.sandbox.users import RunUser, is_world_readable

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


class Isolation(ABC):
    """How one box is confined: it supplies fields of the supervisor's messages."""

    name: ClassVar[str]
    maps_owners: ClassVar[bool] = False
    """Whether it can try to show root's files as those of the spare user."""
    processes_in_cgroup: ClassVar[int] = 0
    """How many of judgebox's own processes are in a run's cgroup."""
    can_be_warm: ClassVar[bool] = True
    has_loopback: ClassVar[bool] = False
    """Whether runs have a network namespace of their own."""

    work: str
    """The work folder, as the program sees it."""
    temporary: str
    spare_user: int | None = None
    """The id that programs switch to, if they do not keep the caller's."""
    guards: Guard | None = None
    """None for no seccomp filter, and no loss of privilege."""
    helper_processes: int | None = None
    """How many of judgebox's processes RLIMIT_NPROC counts. None if it counts unrelated ones."""

    def __init__(self, mount_plan: MountPlan, warm: Warm | None = None) -> None:
        self.mount_plan, self.warm = mount_plan, warm
        self.host_folders = [mount.path for mount in mount_plan.writable]
        """Where a run can write to the host's own file systems."""
        self._run_user: RunUser | None = None
        try:
            self._set_up()
        except BaseException:
            self.release()
            raise

    @abstractmethod
    def _set_up(self) -> None:
        """Plan the box. Raises `JudgeboxError` if this isolation cannot show the mounts."""

    @classmethod
    def reaches(cls, folder: str) -> bool:
        """Tell whether runs could be shown something public that lies in `folder`."""
        return True

    def box_fields(self) -> list[Field]:
        """Return the isolation's part of a new box."""
        return []

    @abstractmethod
    def plan_fields(self, space: DiskSpace) -> list[Field]:
        """Return the isolation's part of a run's plan."""

    def release(self) -> None:
        """Close this process's descriptors, and touch nothing that the box still uses."""
        if self._run_user:
            self._run_user.close()

    def clean_up(self) -> None:  # noqa: B027
        """Remove what a supervisor that was killed has left."""

    def _claim_user(self) -> None:
        self._run_user = RunUser()
        self.spare_user = self._run_user.spare
        if not self.spare_user:
            return
        self.helper_processes = 0
        for mount in () if self.maps_owners else self.mount_plan.mounts:
            readable = mount.access != "read" or is_world_readable(mount.source)
            usable = readable and self.reaches(os.path.dirname(mount.path))
            if mount.access != "none" and not usable:
                raise HostError(
                    f"under {self.name}, root's runs have a user of their own, who cannot reach "
                    f"{mount.path!r}; use a toolchain or folder that all users can read, "
                    "or start judgebox as an ordinary user"
                )


class HostFolder(Isolation):
    """An isolation with no mounts of its own: a run's folders are in the host's temporary one."""

    def _set_up(self) -> None:
        self.folder = f"{self._temporary_parent()}/judgebox-{os.urandom(12).hex()}"
        self.work, self.temporary = f"{self.folder}/work", f"{self.folder}/tmp"
        self.shared_memory = f"{self.folder}/shm"
        self._own_folders = (self.work, self.temporary, self.shared_memory)
        self.host_folders += self._own_folders

    def _temporary_parent(self) -> str:
        for folder in map(os.path.realpath, (os.environ.get("TMPDIR") or "/tmp", *_TEMPORARY)):
            usable = os.path.isdir(folder) and os.access(folder, os.W_OK) and self.reaches(folder)
            if usable and not os.statvfs(folder).f_flag & os.ST_NOEXEC:
                return folder
        raise HostError("found no temporary folder in which programs can run; name one in TMPDIR")

    def plan_fields(self, space: DiskSpace) -> list[Field]:
        steps = [("step", "folder", path, 0o700) for path in self._own_folders]
        return [("folder", self.folder), ("owner", self.spare_user or 0), *steps]

    def clean_up(self) -> None:
        if os.path.lexists(self.folder):
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)


class Unconfined(HostFolder):
    """Limits and a work folder only, for a program that is as trusted as the caller."""

    name = "none"
