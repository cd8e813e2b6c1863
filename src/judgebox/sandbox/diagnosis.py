"""What this host can give, why it cannot give more, and what would change that."""

import resource
from dataclasses import dataclass

from judgebox.errors import HostError
from judgebox.host import kernel
from judgebox.host.cgroups import cgroup_of
from judgebox.limits import Quota
from judgebox.sandbox.choice import try_pair
from judgebox.sandbox.isolations import CONFINING
from judgebox.sandbox.isolations.base import Isolation, Unconfined
from judgebox.sandbox.limiters import LIMITERS
from judgebox.sandbox.plan import stack_limit
from judgebox.units import format_size

_GIVES = {
    "namespaces": "each run has its own root, processes and network",
    "cgroup2": "the kernel caps and measures each run",
    "cgroup1": "the kernel caps and measures each run",
    "poll": "memory and CPU are sampled, so a run can briefly pass its memory limit",
}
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
    """What `auto` takes, which is None where nothing works, and the checks behind that."""

    isolation: str | None
    limiter: str | None
    checks: list[Check]


def diagnose() -> Diagnosis:
    """Try every isolation, then every limiter under the strongest isolation that works."""
    faults = {kind.name: _fault(kind, "poll") for kind in CONFINING}
    isolation = next((kind for kind in CONFINING if not faults[kind.name]), None)
    faults |= {name: _fault(isolation or Unconfined, name) for name in LIMITERS}
    limiter = next((name for name in LIMITERS if not faults[name]), None)

    checks = []
    for names in ([kind.name for kind in CONFINING], LIMITERS):
        settled = False
        for name in names:
            fix = _fix(name) if faults[name] and not settled else ""
            checks.append(Check(name, not faults[name], faults[name] or _GIVES[name], fix))
            settled = settled or not faults[name]
    return Diagnosis(
        isolation.name if isolation else None, limiter, [*checks, _stack(), _ceilings()]
    )


def _fault(isolation: type[Isolation], limiter: str) -> str:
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
    on_v1 = cgroup_of("memory") is not None
    if name == "cgroup1" and on_v1:
        return "run as root, or in memory, cpuacct and pids cgroups that this user owns"
    if name == "cgroup2" and not on_v1:
        return "start judgebox alone in a cgroup that it may write to"
    return ""


def _stack() -> Check:
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    if hard == resource.RLIM_INFINITY or hard >= stack_limit(Quota.of().memory):
        return Check("stack", True, "a run's stack can grow as far as its memory limit")
    return Check(
        "stack",
        False,
        f"the inherited hard limit clamps stacks to {format_size(hard)}, so deep recursion fails",
        "raise it where it was set: `ulimit -Hs unlimited` as root, systemd's "
        "LimitSTACK=infinity, or docker run --ulimit stack=-1",
    )


def _ceilings() -> Check:
    flags = {
        "-t": resource.RLIMIT_CPU,
        "-v": resource.RLIMIT_AS,
        "-d": resource.RLIMIT_DATA,
        "-f": resource.RLIMIT_FSIZE,
    }
    capped = [
        f"`ulimit -H {flag}`"
        for flag, each in flags.items()
        if resource.getrlimit(each)[1] != resource.RLIM_INFINITY
    ]
    if not capped:
        return Check("ulimit", True, "no inherited limit can end a run before its own limits do")
    return Check(
        "ulimit",
        False,
        f"runs inherit {' and '.join(capped)}, and can fail within their own limits",
        "start judgebox where these are unlimited",
    )
