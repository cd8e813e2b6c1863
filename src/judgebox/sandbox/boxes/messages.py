"""Builds the supervisor's messages from a job: the plan to prepare, and the command to start."""

import os
import resource
from functools import lru_cache
from typing import NamedTuple

from judgebox.errors import InputError
from judgebox.host import memory
from judgebox.limits import MAX_BYTES, ResolvedLimits
from judgebox.sandbox.filesystem.staging import PAGE, DiskSpace
from judgebox.sandbox.isolations.base import Isolation
from judgebox.sandbox.job import Job, Warm
from judgebox.sandbox.limiters import Limiter
from judgebox.sandbox.seccomp.rules import Guard, filter_for
from judgebox.sandbox.supervisor import ZYGOTE, wire
from judgebox.sandbox.supervisor.wire import Field
from judgebox.units import GiB, KiB, MiB, format_size

MAX_COMMAND = 128 * KiB
MAX_SOCKET_BUFFERS = 256 * MiB
OPEN_FILES = 1024

_STACK_SLACK = 32 * MiB  # so that the memory limit stops an endless recursion, not SIGSEGV
_SPARE_INODES = 1024
_TASK_SLACK = 4096  # for what the user's other programs start meanwhile
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"} | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RAYON")
}


class RunSpec(NamedTuple):
    """All that a run's preparation depends on. A box prepares for the spec of its last run."""

    memory: int
    disk: int
    processes: int
    cores: tuple[int, ...]
    pinned: bool
    files: DiskSpace
    address_space: int | None = None

    @classmethod
    def of(cls, limits: ResolvedLimits, pinned_to: tuple[int, ...], files: DiskSpace) -> "RunSpec":
        """Return a run's spec. Unless it is pinned, it gets its caller's cores."""
        cores = pinned_to or tuple(os.sched_getaffinity(0))
        return cls(limits.memory, limits.disk, limits.processes, cores, bool(pinned_to), files)


def hard_timeout(wall_time: float) -> float:
    """Return how long a run may take in all, with the time that it waits for a core."""
    return 10 * wall_time + 5


def stack_limit(memory_limit: int) -> int:
    """Return the stack limit. It is capped, since each thread maps a stack of this size."""
    return min(memory_limit + _STACK_SLACK, memory.installed() // 2, 8 * GiB)


def plan_message(spec: RunSpec, isolation: Isolation, limiter: Limiter) -> bytes:
    """Return the message that prepares a run."""
    space = DiskSpace(
        spec.files.size + spec.disk, spec.files.inodes + spec.disk // PAGE + _SPARE_INODES
    )
    fields: list[Field] = [
        ("prepare", ""),
        ("work", isolation.work),
        *isolation.plan_fields(space),
        *limiter.plan_fields(spec.memory, spec.processes + isolation.processes_in_cgroup),
        *(("core", core) for core in spec.cores),
        # A thread's stack is as large as a finite limit, and would use up a capped address space.
        ("stack", -1 if spec.address_space else stack_limit(spec.memory)),
        ("rlimit", resource.RLIMIT_NOFILE, OPEN_FILES),
        # With exactly 1 the kernel does not even start a core dump handler, as it does with 0.
        ("rlimit", resource.RLIMIT_CORE, 1),
    ]
    if isolation.spare_user:
        fields.append(("uid", isolation.spare_user))
    if isolation.has_loopback:
        fields.append(("socket_buffers", min(spec.memory, MAX_SOCKET_BUFFERS)))
    if spec.address_space:
        fields.append(("rlimit", resource.RLIMIT_AS, spec.address_space))
    if not limiter.counts_processes:
        if isolation.helper_processes is None:
            fields.append(("count_threads", spec.processes))
            fields.append(("more_tasks", spec.processes + _TASK_SLACK))
        else:
            processes = spec.processes + isolation.helper_processes
            fields.append(("rlimit", resource.RLIMIT_NPROC, processes))
    if isolation.host_folders:
        fields += [("host_folder", folder) for folder in isolation.host_folders]
        fields.append(("rlimit", resource.RLIMIT_FSIZE, spec.disk))
        fields.append(("disk_threshold", spec.disk + spec.disk // 4 + MiB))
    if (guards := isolation.guards) is not None:
        guards |= Guard.PINNED if spec.pinned else Guard.NOTHING
        guards |= Guard.POLLED if limiter.polls else Guard.NOTHING
        guards |= Guard.HOST_SOCKETS if isolation.mount_plan.shares_folders else Guard.NOTHING
        guards |= Guard.HOST_WRITES if isolation.host_folders else Guard.NOTHING
        fields.append(("seccomp", filter_for(guards).hex()))
    return wire.encode(fields)


def command_fields(job: Job) -> bytes:
    """Return the part of the start message that suits any box. Raises `InputError` if it is bad."""
    for name in job.env:
        if not name or "=" in name:
            raise InputError(f"{name!r} is no name for a variable; write NAME=VALUE")
    fields = [f"arg={word}" for word in job.command]
    fields += [f"env={name}={value}" for name, value in job.env.items()]
    if job.cwd is not None:
        fields.append(f"cwd={job.cwd}")
    try:
        encoded = os.fsencode("\0".join(fields) + "\0")
    except UnicodeEncodeError:
        encoded = b""
    if encoded.count(0) != len(fields):
        raise InputError("the command, its folder or its environment holds a NUL or broken text")
    if len(encoded) > MAX_COMMAND:
        raise InputError(
            f"the command and its environment take {format_size(len(encoded))}, above the "
            f"maximum of {format_size(MAX_COMMAND)}; pass long data as a file or on stdin"
        )
    return encoded


@lru_cache(maxsize=256)
def start_fields(
    limits: ResolvedLimits, cores: int, work: str, temporary: str, overridden: tuple[str, ...]
) -> bytes:
    """Return the limits and default environment of the start message."""
    env = _environment(work, temporary)
    return wire.encode(
        [
            *(("fd", name) for name in ("stdin", "stdout", "stderr")),
            ("cpu", round(limits.cpu_time * 1e9)),
            ("wall", round(limits.wall_time * 1e9)),
            ("hard_timeout", round(hard_timeout(limits.wall_time) * 1e9)),
            ("cores", cores),
            ("output", limits.output),
            *(("env", f"{name}={value}") for name, value in env.items() if name not in overridden),
        ]
    )


def zygote_fields(warm: Warm, isolation: Isolation) -> list[Field]:
    """Return what a box needs to start its interpreter."""
    with open(ZYGOTE, encoding="utf-8") as file:
        command = (*warm.interpreter, "-c", file.read())
    words = (*command, str(len(warm.interpreter)), warm.script, *warm.modules)
    env = _environment(isolation.work, isolation.temporary) | dict(warm.env)
    return [
        ("stack", stack_limit(MAX_BYTES)),
        *(("zygote", word) for word in words),
        *(("env", f"{name}={value}") for name, value in env.items()),
    ]


def _environment(work: str, temporary: str) -> dict[str, str]:
    return _ENVIRONMENT | {"HOME": work, "TMPDIR": temporary}
