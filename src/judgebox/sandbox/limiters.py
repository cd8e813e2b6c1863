"""What caps and measures a run: a cgroup of its own, or the supervisor's polling."""

import os
from dataclasses import dataclass, field

from judgebox.errors import HostError
from judgebox.host import delegation, kernel, systemd
from judgebox.host.cgroups import cgroup_of
from judgebox.sandbox.supervisor.wire import Field

LIMITERS = ("cgroup2", "cgroup1", "poll")
"""The strongest first."""


@dataclass(frozen=True, slots=True)
class Limiter:
    """A limiter. `parents` are the cgroups below which its runs' cgroups are made."""

    name: str
    parents: dict[str, str] = field(default_factory=dict)
    counts_cpu: bool = False
    counts_processes: bool = False
    launcher: tuple[str, ...] = ()
    """What starts each box in a scope of systemd's, which `for_scope_of` then finds."""

    @property
    def polls(self) -> bool:
        """Whether runs have no cgroup."""
        return self.name == "poll"

    def box_fields(self) -> list[Field]:
        """Return the limiter's part of a new box."""
        fields: list[Field] = [] if self.counts_cpu else [("task_clock", "")]
        if not self.polls:
            name = f"{delegation.RUN_PREFIX}{os.getpid()}-{os.urandom(6).hex()}"
            fields += [("cgroup_version", self.name[-1]), ("cgroup_name", name)]
        return fields

    def plan_fields(self, memory: int, processes: int) -> list[Field]:
        """Return the limiter's part of a run's plan."""
        fields: list[Field] = [] if self.counts_cpu else [("task_clock", "")]
        if self.polls:
            return [*fields, ("polled_memory", memory), ("small_pages", "")]
        # The files about swap are missing from a kernel that does not account for it.
        settings = {
            "cgroup2": [("memory.max", memory, ""), ("memory.swap.max", 0, "optional")],
            "cgroup1": [
                ("memory.limit_in_bytes", memory, ""),
                ("memory.memsw.limit_in_bytes", memory, "optional"),
                ("memory.swappiness", 0, ""),
            ],
        }[self.name]
        if self.counts_processes:
            settings.append(("pids.max", processes, ""))
        return [*fields, *(("cgroup_set", *setting) for setting in settings)]

    def sweep(self) -> None:
        """Remove the cgroups that a killed supervisor has left."""
        for parent in self.parents.values():
            delegation.sweep(parent)


def open_limiter(name: str) -> Limiter:
    """Return a limiter. Raises `HostError` where the host has no place for its cgroups."""
    if name == "cgroup2":
        try:
            return _below(delegation.v2_parent())
        except HostError:
            if not kernel.has_systemd() or cgroup_of("memory"):
                raise
        return Limiter(name, launcher=systemd.scope_command())
    if name == "cgroup1":
        parents = delegation.v1_parents()
        return Limiter(name, parents, "cpu" in parents, "pids" in parents)
    return Limiter(name)


def for_scope_of(pid: int) -> Limiter:
    """Return the limiter of a box that a launcher has started."""
    return _below(systemd.parent_in_scope(pid))


def _below(parent: str) -> Limiter:
    counts = "pids" in delegation.enabled_controllers(parent)
    return Limiter("cgroup2", {"memory": parent}, counts_cpu=True, counts_processes=counts)
