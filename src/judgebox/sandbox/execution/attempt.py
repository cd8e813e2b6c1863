"""One attempt at a job in a box: stage its files, run it, and read the result."""

import errno
import os
from collections.abc import Callable

from judgebox.errors import HostError, InputError
from judgebox.host import kernel
from judgebox.results import Run, Status, ending_of
from judgebox.sandbox.boxes import messages
from judgebox.sandbox.boxes.box import Box, BoxError
from judgebox.sandbox.boxes.messages import RunSpec
from judgebox.sandbox.execution.status import RunStats, peak_of, status_of
from judgebox.sandbox.filesystem import staging
from judgebox.sandbox.filesystem.collect import TooLarge, collect
from judgebox.sandbox.filesystem.ownership import owned_by
from judgebox.sandbox.filesystem.staging import SealedFile
from judgebox.sandbox.job import Job
from judgebox.sandbox.supervisor import wire
from judgebox.units import format_duration

_FAILED_BY_ITSELF = (Status.NONZERO_EXIT, Status.SIGNAL)
_PEER_FDS = (("fd", "partner"), ("fd", "halt"), ("fd", "waits"))
_BAD_COMMAND = {
    errno.ENOENT: "it, or its interpreter, is not in the sandbox; "
    "give it among the files, or share its folder with --dir",
    errno.EACCES: "it is not an executable file that the run's user may read; check its mode",
}


class HostOutOfMemory(HostError):
    """The host's or an enclosing cgroup's OOM killer chose this run."""

    def __init__(self) -> None:
        super().__init__(
            "the run was killed within its memory limit, because the host ran out of memory; "
            "free some, or lower the limit"
        )


def attempt(box: Box, job: Job, command: bytes, spec: RunSpec, stdin: SealedFile) -> Run:
    """Return the job's run. Afterwards the box must be renewed or closed."""
    isolation, polled = box.isolation, box.limiter.polls
    work = box.prepare(spec)
    if job.files:
        staging.stage(job.files, work, isolation.spare_user)
    start = messages.start_fields(
        job.limits, len(spec.cores), isolation.work, isolation.temporary, tuple(job.env)
    )
    kills_before = kernel.oom_kills() if polled else 0
    report = _execute(box, job, start + command, stdin.fd)
    stats = RunStats.of(report, given=stdin.size + spec.files.size)

    if "not_started" in report and not stats.own_oom:
        raise _not_started(job, report["not_started"], int(report["errno"]))
    if stats.stop == "starved":
        waited = format_duration(messages.hard_timeout(job.limits.wall_time))
        raise HostError(f"the host was too busy to finish the run in {waited}; run fewer at once")
    if stats.oom_kills and not stats.own_oom:
        raise HostOutOfMemory
    status, cause = status_of(stats, job.limits, polled=polled)
    exit_code, signal = ending_of(stats.status)
    killed = status in _FAILED_BY_ITSELF and not cause and (signal == "SIGKILL" or exit_code == 137)
    if polled and killed and kernel.oom_kills() != kills_before:
        raise HostOutOfMemory

    files = {}
    if job.collect:
        try:
            files = collect(work, job.collect, spec.files.size + 2 * spec.disk)
        except TooLarge:
            status, cause = (Status.OUTPUT_LIMIT, "disk") if status == "ok" else (status, cause)
    return Run(
        status=status,
        cause=cause,
        exit_code=exit_code,
        signal=signal,
        cpu_time=stats.cpu / 1e9,
        wall_time=stats.wall / 1e9,
        peak_memory=peak_of(stats, job.limits.memory),
        stderr_truncated=bool(stats.stderr_overflow),
        isolation=isolation.name,
        limiter=box.limiter.name,
        files=files,
        stdout_blob=box.stdout.take(0 if job.streams else stats.stdout_size),
        stderr_blob=box.stderr.take(0 if job.streams else stats.stderr_size),
    )


def _execute(box: Box, job: Job, start: bytes, stdin: int) -> dict[str, str]:
    given, peer = job.streams, job.peer
    sinks = (given.stdout, given.stderr) if given else (box.stdout.fd, box.stderr.fd)
    if peer:
        peer.wait_for_start()
        start += wire.encode([("side", peer.side), *_PEER_FDS])
        fds = (peer.stdin, *sinks, peer.stdout, peer.halt, peer.waits)
        report = _execute_as_owner(box, start, fds, peer.close_stdout if peer.side else None)
        peer.ended = int(report["ended"])
        return report
    source = os.dup(given.stdin) if given and given.stdin is not None else staging.reopen(stdin)
    try:
        return _execute_as_owner(box, start, (source, *sinks))
    finally:
        os.close(source)


def _execute_as_owner(
    box: Box, start: bytes, fds: tuple[int, ...], on_start: Callable[[], object] | None = None
) -> dict[str, str]:
    if not (box.unmapped_shares and box.isolation.spare_user):
        return box.execute(start, fds, on_start)
    with owned_by(box.unmapped_shares, box.isolation.spare_user):
        try:
            return box.execute(start, fds, on_start)
        except BaseException:
            box.close()  # The run must be dead before the owner is restored.
            raise


def _not_started(job: Job, step: str, number: int) -> Exception:
    reason = os.strerror(number)
    if step == "cwd":
        return InputError(f"cannot start in {job.cwd!r}: {reason}; share that folder with --dir")
    if step != "exec" or number in (errno.ETXTBSY, errno.EAGAIN, errno.ENFILE, errno.EIO):
        return BoxError(f"cannot start {job.command[0]!r}: {reason}")
    return InputError(f"cannot run {job.command[0]!r}: {_BAD_COMMAND.get(number, reason)}")
