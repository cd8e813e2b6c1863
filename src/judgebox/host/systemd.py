"""Asking systemd for a delegated cgroup, where judgebox was started in none."""

import os

from judgebox.errors import HostError
from judgebox.host import delegation
from judgebox.host.cgroups import cgroup_of
from judgebox.host.programs import system_program

_SCOPE = ("--scope", "--quiet", "--collect", "--no-ask-password", "--property=Delegate=yes")


def scope_command() -> tuple[str, ...]:
    """Return the start of a command that runs the rest of it, in place, in a new scope."""
    if not (program := system_program("systemd-run")):
        raise HostError("systemd-run is not installed")
    manager = ("--user",) if os.geteuid() else ()
    return (program, *manager, *_SCOPE, "--description=judgebox", "--")


def environment() -> dict[str, str]:
    """Return what that command needs to find the user's manager, also under su or cron."""
    usual = f"/run/user/{os.geteuid()}"
    folder = usual if os.path.isdir(usual) else os.environ.get("XDG_RUNTIME_DIR")
    return {"XDG_RUNTIME_DIR": folder} if folder else {}


def parent_in_scope(pid: int) -> str:
    """Return the cgroup for runs, in the scope that the process `pid` was started in."""
    scope = cgroup_of("", pid)
    if scope is None or scope.read("cgroup.procs").split() != [str(pid)]:
        raise HostError("systemd gave judgebox no scope of its own")
    if "memory" not in scope.read("cgroup.controllers").split():
        raise HostError("systemd does not delegate the memory controller to this user")
    return delegation.make_leaf(scope)
