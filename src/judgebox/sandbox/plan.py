"""From a job to the supervisor's two messages: the plan to prepare, and the command to start."""

import os
import resource
from functools import lru_cache
from typing import NamedTuple

from judgebox.errors import InputError
from judgebox.host import memory
from judgebox.limits import MAX_BYTES, ResolvedLimits
from judgebox.sandbox import seccomp, wire
from judgebox.sandbox.isolations.base import Isolation, Space
from judgebox.sandbox.job import Job, Warm
from judgebox.sandbox.limiters import Limiter
from judgebox.sandbox.seccomp import Guard
from judgebox.sandbox.wire import Field
from judgebox.units import GiB, KiB, MiB, format_size

MAX_COMMAND = 128 * KiB
OPEN_FILES = 1024
PAGE = resource.getpagesize()

_STACK_SLACK = 32 * MiB  # so that the memory limit stops an endless recursion, not SIGSEGV
_SPARE_INODES = 1024
_TASK_SLACK = 4096  # for what the user's other programs start meanwhile
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"} | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RAYON")
}


class Needs(NamedTuple):
    """All that a run's preparation depends on. A box prepares for the needs of its last run."""

    memory: int
    disk: int
    processes: int
    cores: tuple[int, ...]
    pinned: bool
    files: Space
    address_space: int | None = None

    @classmethod
    def of(cls, limits: ResolvedLimits, pinned_to: tuple[int, ...], files: Space) -> "Needs":
        """A run that is not pinned gets its caller's cores, whichever thread made its box."""
        cores = pinned_to or tuple(os.sched_getaffinity(0))
        return cls(limits.memory, limits.disk, limits.processes, cores, bool(pinned_to), files)


def backstop(wall_time: float) -> float:
    """Return how long a run may take in all, with the time that it waits for a core."""
    return 10 * wall_time + 5


def stack_limit(memory_limit: int) -> int:
    """Return the size of the stack. A thread's is as large, and must be one that can be mapped."""
    return min(memory_limit + _STACK_SLACK, memory.installed() // 2, 8 * GiB)


def plan_message(needs: Needs, isolation: Isolation, limiter: Limiter) -> bytes:
    """Return the message that prepares a run."""
    space = Space(
        needs.files.size + needs.disk, needs.files.inodes + needs.disk // PAGE + _SPARE_INODES
    )
    fields: list[Field] = [
        ("prepare", ""),
        ("work", isolation.work),
        *isolation.plan_fields(space),
        *limiter.plan_fields(needs.memory, needs.processes + isolation.processes_in_cgroup),
        *(("core", core) for core in needs.cores),
        # A thread's stack is as large as a finite limit, and would use up a capped address space.
        ("rlimit", resource.RLIMIT_STACK, -1 if needs.address_space else stack_limit(needs.memory)),
        ("rlimit", resource.RLIMIT_NOFILE, OPEN_FILES),
        # With exactly 1 the kernel does not even start a core dump handler, as it does with 0.
        ("rlimit", resource.RLIMIT_CORE, 1),
    ]
    if isolation.spare_user:
        fields.append(("uid", isolation.spare_user))
    if needs.address_space:
        fields.append(("rlimit", resource.RLIMIT_AS, needs.address_space))
    if not limiter.counts_processes:
        if isolation.fellow_processes is None:
            fields.append(("count_threads", needs.processes))
            fields.append(("more_tasks", needs.processes + _TASK_SLACK))
        else:
            processes = needs.processes + isolation.fellow_processes
            fields.append(("rlimit", resource.RLIMIT_NPROC, processes))
    if isolation.host_folders:
        fields += [("host_folder", folder) for folder in isolation.host_folders]
        fields.append(("rlimit", resource.RLIMIT_FSIZE, needs.disk))
        fields.append(("disk_backstop", needs.disk + needs.disk // 4 + MiB))
    if (guards := isolation.guards) is not None:
        guards |= Guard.PINNED if needs.pinned else Guard.NOTHING
        guards |= Guard.POLLED if limiter.polls else Guard.NOTHING
        guards |= Guard.HOST_SOCKETS if isolation.scene.shares_folders else Guard.NOTHING
        guards |= Guard.HOST_WRITES if isolation.host_folders else Guard.NOTHING
        fields.append(("seccomp", seccomp.filter_for(guards).hex()))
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
            f"the command and its environment take {format_size(len(encoded))}, above the limit of "
            f"{format_size(MAX_COMMAND)}; pass long data as a file or on stdin"
        )
    return encoded


@lru_cache(maxsize=256)
def start_fields(
    limits: ResolvedLimits, cores: int, work: str, temporary: str, overridden: tuple[str, ...]
) -> bytes:
    """Return the rest of the start message."""
    env = _environment(work, temporary)
    return wire.encode(
        [
            *(("fd", name) for name in ("stdin", "stdout", "stderr")),
            ("cpu", round(limits.cpu_time * 1e9)),
            ("wall", round(limits.wall_time * 1e9)),
            ("backstop", round(backstop(limits.wall_time) * 1e9)),
            ("cores", cores),
            ("output", limits.output),
            *(("env", f"{name}={value}") for name, value in env.items() if name not in overridden),
        ]
    )


def zygote_fields(warm: Warm, isolation: Isolation) -> list[Field]:
    """Return what a box needs to start its interpreter."""
    with open(os.path.join(os.path.dirname(__file__), "zygote.py"), encoding="utf-8") as file:
        words: list[str | int] = [
            *warm.interpreter,
            "-c",
            file.read(),
            len(warm.interpreter),
            warm.script,
            *warm.modules,
        ]
    env = _environment(isolation.work, isolation.temporary) | dict(warm.env)
    return [
        ("stack", stack_limit(MAX_BYTES)),
        *(("zygote", word) for word in words),
        *(("env", f"{name}={value}") for name, value in env.items()),
    ]


def _environment(work: str, temporary: str) -> dict[str, str]:
    return _ENVIRONMENT | {"HOME": work, "TMPDIR": temporary}
