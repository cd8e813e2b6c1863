"""What every isolation tells the supervisor about one box."""

import os
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from judgebox.errors import HostError
from judgebox.sandbox.filesystem.mount_plan import MountPlan
from judgebox.sandbox.identity import Identity, is_open_to_all
from judgebox.sandbox.job import Warm
from judgebox.sandbox.seccomp import Guard
from judgebox.sandbox.wire import Field

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


class Space(NamedTuple):
    """How much a run's folders must hold: the files that it is given, and those it may write."""

    size: int
    inodes: int


class Isolation(ABC):
    """The walls of one box."""

    name: ClassVar[str]
    maps_owners: ClassVar[bool] = False
    """Whether it can try to show root's files as those of the spare user."""
    processes_in_cgroup: ClassVar[int] = 0
    """How many of ours are in a run's cgroup."""
    can_be_warm: ClassVar[bool] = True

    work: str
    """The work folder, as the program sees it."""
    temporary: str
    spare_user: int | None = None
    """The id that programs switch to, if they do not keep the caller's."""
    guards: Guard | None = None
    """None for no seccomp filter, and no loss of privilege."""
    fellow_processes: int | None = None
    """How many of ours RLIMIT_NPROC counts with a run's. None if it counts strangers too."""

    def __init__(self, scene: MountPlan, warm: Warm | None = None) -> None:
        self.scene, self.warm = scene, warm
        self.host_folders = [item.path for item in scene.writable]
        """Where a run can write to the host's own file systems."""
        self._identity: Identity | None = None
        try:
            self._set_up()
        except BaseException:
            self.release()
            raise

    @abstractmethod
    def _set_up(self) -> None:
        """Work out the box. Raises `JudgeboxError` if the scene cannot be shown this way."""

    @classmethod
    def reaches(cls, folder: str) -> bool:
        """Tell whether runs could be shown something public that lies in `folder`."""
        return True

    def box_fields(self) -> list[Field]:
        """Return the isolation's part of a new box."""
        return []

    @abstractmethod
    def plan_fields(self, space: Space) -> list[Field]:
        """Return the isolation's part of a run's plan."""

    def release(self) -> None:
        """Close this process's descriptors, and touch nothing that the box still uses."""
        if self._identity:
            self._identity.close()

    def clean_up(self) -> None:  # noqa: B027
        """Remove what a supervisor that was killed has left."""

    def _take_identity(self) -> None:
        self._identity = Identity()
        self.spare_user = self._identity.spare
        if not self.spare_user:
            return
        self.fellow_processes = 0
        for item in () if self.maps_owners else self.scene.items:
            readable = item.access != "read" or is_open_to_all(item.source)
            if item.access != "none" and not (
                readable and self.reaches(os.path.dirname(item.path))
            ):
                raise HostError(
                    f"under {self.name}, root's runs have a user of their own, who cannot reach "
                    f"{item.path!r}; use a toolchain or folder that all users can read, "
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

    def plan_fields(self, space: Space) -> list[Field]:
        steps = [("step", "folder", path, 0o700) for path in self._own_folders]
        return [("folder", self.folder), ("owner", self.spare_user or 0), *steps]

    def clean_up(self) -> None:
        if os.path.lexists(self.folder):
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)


class Unconfined(HostFolder):
    """Limits and a work folder, for a program that is trusted with all that the caller has."""

    name = "none"
