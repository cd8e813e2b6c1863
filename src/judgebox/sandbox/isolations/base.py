"""What every isolation tells the supervisor about one box."""

import os
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from judgebox.sandbox.scene import Scene
from judgebox.sandbox.seccomp import Guard
from judgebox.sandbox.wire import Field


class Space(NamedTuple):
    """How much a run's folders must hold: the files that it is given, and those it may write."""

    size: int
    inodes: int


class Isolation(ABC):
    """The walls of one box."""

    name: ClassVar[str]

    work: str
    """The work folder, as the program sees it."""
    temporary: str
    spare_user: int | None = None
    """The id that programs switch to, if they do not keep the caller's."""
    guards: Guard | None = None
    """None for no seccomp filter, and no loss of privilege."""
    fellow_processes: int | None = None
    """How many of ours RLIMIT_NPROC counts with a run's. None if it counts strangers too."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.host_folders = [item.path for item in scene.writable]
        """Where a run can write to the host's own file systems."""

    def box_fields(self) -> list[Field]:
        """Return the isolation's part of a new box."""
        return []

    @abstractmethod
    def plan_fields(self, space: Space) -> list[Field]:
        """Return the isolation's part of a run's plan."""

    def release(self) -> None:  # noqa: B027
        """Close this process's descriptors, and touch nothing that the box still uses."""

    def clean_up(self) -> None:  # noqa: B027
        """Remove what a supervisor that was killed has left."""


class HostFolder(Isolation):
    """An isolation with no mounts of its own: a run's folders are in the host's temporary one."""

    def __init__(self, scene: Scene) -> None:
        import tempfile

        super().__init__(scene)
        parent = os.path.realpath(tempfile.gettempdir())
        self.folder = f"{parent}/judgebox-{os.urandom(12).hex()}"
        self.work, self.temporary = f"{self.folder}/work", f"{self.folder}/tmp"
        self.host_folders.append(self.folder)

    def plan_fields(self, space: Space) -> list[Field]:
        steps = [("step", "folder", path, 0o700) for path in (self.work, self.temporary)]
        return [("folder", self.folder), *steps]

    def clean_up(self) -> None:
        if os.path.lexists(self.folder):
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)


class Unconfined(HostFolder):
    """Limits and a work folder, for a program that is trusted with all that the caller has."""

    name = "none"
