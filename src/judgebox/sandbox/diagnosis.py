"""The checks behind `judgebox doctor`: what works on this host, and how to fix the rest."""

import os
import shutil
from dataclasses import dataclass
from resource import RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_STACK, getrlimit

from judgebox.errors import HostError
from judgebox.host import kernel
from judgebox.host.cgroups import cgroup_of
from judgebox.host.kernel import Capability
from judgebox.limits import resolve_limits
from judgebox.sandbox.boxes.messages import stack_limit
from judgebox.sandbox.isolations import CONFINING
from judgebox.sandbox.isolations.base import Isolation, Unconfined
from judgebox.sandbox.isolations.landlock import Landlock
from judgebox.sandbox.isolations.namespaces import Namespaces
from judgebox.sandbox.limiters import LIMITERS
from judgebox.sandbox.selection import try_pair
from judgebox.units import format_size

_DESCRIPTIONS = {
    "namespaces": "each run has its own root, processes and network",
    "bwrap": "each run has its own root, processes and network, at some milliseconds a run",
    "landlock": "runs are held to their files, with no network and no reach to other processes",
    "cgroup2": "the kernel caps and measures each run",
    "cgroup1": "the kernel caps and measures each run",
    "poll": "memory and CPU are sampled, so a run can briefly pass its memory limit",
}
_ALLOW_BWRAP = (
    "sudo apt install apparmor-profiles && sudo apparmor_parser -r "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
)
_NAMESPACE_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}


@dataclass(frozen=True, slots=True)
class Check:
    """One finding. `fix` is empty where nothing needs doing."""

    name: str
    ok: bool
    detail: str
    fix: str = ""


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The isolation and limiter that `auto` chooses, or None, and every check."""

    isolation: str | None
    limiter: str | None
    checks: list[Check]


def diagnose() -> Diagnosis:
    """Try every isolation, then every limiter under the strongest isolation that works."""
    errors = {kind.name: _error_of(kind, "poll") for kind in CONFINING}
    isolation = next((kind for kind in CONFINING if not errors[kind.name]), None)
    errors |= {name: _error_of(isolation or Unconfined, name) for name in LIMITERS}
    limiter = next((name for name in LIMITERS if not errors[name]), None)

    checks = []
    for names in ([kind.name for kind in CONFINING], LIMITERS):
        settled = False
        for name in names:
            fix = _fix(name) if errors[name] and not settled else ""
            checks.append(Check(name, not errors[name], errors[name] or _DESCRIPTIONS[name], fix))
            settled = settled or not errors[name]
    checks += _missing_devices(isolation) if isolation else []
    checks += _without_namespaces() if isolation is Landlock else []
    checks += [_stack(), _inherited_limits()]
    return Diagnosis(isolation.name if isolation else None, limiter, checks)


def _error_of(isolation: type[Isolation], limiter: str) -> str:
    try:
        try_pair(isolation, limiter).close()
    except HostError as error:
        return str(error)
    return ""


def _fix(name: str) -> str:
    if name == "namespaces":
        for switch, (off, on) in _NAMESPACE_SWITCHES.items():
            if kernel.read(f"/proc/sys/{switch.replace('.', '/')}").strip() == off:
                return f"sudo sysctl {switch}={on}"
        return (
            "in a container: docker run --security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined"
        )
    if name == "bwrap" and not shutil.which("bwrap"):
        return "sudo apt install bubblewrap, or sudo dnf install bubblewrap"
    if name == "bwrap":
        return "it needs version 0.7, and user namespaces; on Ubuntu: " + _ALLOW_BWRAP
    if name == "landlock":
        return "use Linux 5.13 or later, with landlock in the lsm= of its command line"
    on_v1 = cgroup_of("memory") is not None
    if name == "cgroup1" and on_v1:
        return "run as root, or in memory, cpuacct and pids cgroups that this user owns"
    if name == "cgroup2" and not on_v1 and kernel.has_systemd():
        return f"give this user a manager of its own: sudo loginctl enable-linger {os.geteuid()}"
    if name == "cgroup2" and not on_v1:
        return (
            "in a container with a writable cgroup (docker run --cgroupns private --security-opt "
            "writable-cgroups=true), start with: judgebox delegate --user USER -- COMMAND"
        )
    return ""


def _missing_devices(isolation: type[Isolation]) -> list[Check]:
    checks = []
    no_loopback = "runs cannot connect to themselves over TCP or UDP"
    if not isolation.has_loopback:
        checks.append(Check("loopback", False, no_loopback, "enable namespaces"))
    elif kernel.holds(Capability.SYS_ADMIN) and not kernel.holds(Capability.NET_ADMIN):
        fix = "give judgebox CAP_NET_ADMIN (docker run --cap-add NET_ADMIN), or run it as a user"
        checks.append(Check("loopback", False, no_loopback, fix))
    if isolation is not Namespaces:
        checks.append(Check("pty", False, "runs cannot open pseudo-terminals", "enable namespaces"))
    return checks


def _without_namespaces() -> list[Check]:
    lacks = {
        "tmp": "runs have $TMPDIR but no /tmp; /dev/shm holds only named semaphores and shared "
        "memory",
        "disk": "the disk limit is exact for each file, and sampled for their sum",
    }
    checks = [Check(name, False, detail, "enable namespaces") for name, detail in lacks.items()]
    folders = filter(os.path.isdir, os.get_exec_path())
    if closed := [folder for folder in folders if not Landlock.reaches(folder)]:
        detail = f"root's runs have a user of their own, who cannot reach {', '.join(closed)}"
        fix = "install toolchains where all users can read them, or run as an ordinary user"
        checks.append(Check("toolchains", False, detail, fix))
    return checks


def _stack() -> Check:
    hard = getrlimit(RLIMIT_STACK)[1]  # negative if unlimited
    if hard < 0 or hard >= stack_limit(resolve_limits().memory):
        return Check("stack", True, "a run's stack can grow as far as its memory limit")
    return Check(
        "stack",
        False,
        f"the inherited hard limit clamps stacks to {format_size(hard)}, so deep recursion fails",
        "raise it where it was set: `ulimit -Hs unlimited` as root, systemd's "
        "LimitSTACK=infinity, or docker run --ulimit stack=-1",
    )


def _inherited_limits() -> Check:
    flags = {"-t": RLIMIT_CPU, "-v": RLIMIT_AS, "-d": RLIMIT_DATA, "-f": RLIMIT_FSIZE}
    capped = [f"`ulimit -H {flag}`" for flag, each in flags.items() if getrlimit(each)[1] >= 0]
    if not capped:
        return Check("ulimit", True, "no inherited limit can end a run before its own limits do")
    return Check(
        "ulimit",
        False,
        f"runs inherit {' and '.join(capped)}, and can fail within their own limits",
        "start judgebox where these are unlimited",
    )
