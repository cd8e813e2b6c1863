"""The sandbox's entry point: `Runner.run` takes a `Job` and returns a `Run`."""

import atexit
import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from dataclasses import replace

from judgebox.errors import HostError
from judgebox.results import Run
from judgebox.sandbox.boxes import messages
from judgebox.sandbox.boxes.box import Box, BoxError
from judgebox.sandbox.boxes.messages import RunSpec
from judgebox.sandbox.boxes.pool import Pool
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.execution.admission import Admission
from judgebox.sandbox.execution.attempt import HostOutOfMemory, attempt
from judgebox.sandbox.filesystem import staging
from judgebox.sandbox.filesystem.collect import check_globs
from judgebox.sandbox.filesystem.mount_plan import plan_mounts
from judgebox.sandbox.job import Image, Job
from judgebox.sandbox.selection import check_names, open_pool
from judgebox.sandbox.supervisor import LIBRARY

TRIES = 3

_HAS_LIBRARY = os.path.exists(LIBRARY)

_admission = Admission()
_runners: "weakref.WeakSet[Runner]" = weakref.WeakSet()


class Runner:
    """Runs jobs for any number of threads. It starts on first use, and anew in a forked child."""

    def __init__(
        self,
        isolation: str = "auto",
        limiter: str = "auto",
        *,
        cap_address_space: bool = False,
        image: Image | None = None,
    ) -> None:
        self.image = image
        self._lock = threading.Lock()
        self._pool: Pool | None = None
        check_names(isolation, limiter)
        self._names, self._cap_address_space = (isolation, limiter), cap_address_space
        _runners.add(self)

    @property
    def isolation(self) -> str:
        """The isolation in force. Raises `HostError` if the host cannot give it."""
        return self._started().isolation.name

    @property
    def limiter(self) -> str:
        """The limiter in force. Raises `HostError` if the host cannot give it."""
        return self._started().limiter.name

    def reaches(self, folder: str) -> bool:
        """Tell whether runs could be shown something public that lies in `folder`."""
        return self._started().isolation.reaches(folder)

    def why_cold(self) -> str | None:
        """Return why jobs that ask for a warm interpreter do not get one, if that is known."""
        return self._never_warm() or self._started().why_cold

    def _never_warm(self) -> str | None:
        if self.image:
            return "an image's programs never start with the sandbox's privileges"
        if not self._started().isolation.can_be_warm:
            return f"{self.isolation} starts each run's sandbox afresh"
        return None if _HAS_LIBRARY else "judgebox was built without its library"

    def _started(self) -> Pool:
        if pool := self._pool:
            return pool
        with self._lock:
            self._pool = self._pool or open_pool(*self._names, self.image)
            return self._pool

    def run(self, job: Job, cancel: Cancellation | None = None) -> Run:
        """Return the job's run. Raises `InputError`, `HostError` or `Cancelled`."""
        if self.image:
            job = replace(job, env={**self.image.env, **job.env})
        limits, command = job.limits, messages.command_fields(job)
        files = staging.space_for(job.files)
        if job.warm and (job.peer or job.streams or self._never_warm()):
            job = replace(job, warm=None)
        elif job.warm:  # so that the run which a box has prepared suits most samples
            files = staging.rounded_up(files)
        check_globs(job.collect)
        admission, size = _admission, 0 if job.peer else limits.memory + files.size
        cores = admission.enter(size, limits.cores, cancel, at_once=bool(job.peer))
        try:
            spec = RunSpec.of(limits, cores, files)
            if self._cap_address_space and job.address_grace is not None and self.limiter == "poll":
                spec = spec._replace(address_space=limits.memory + job.address_grace)
            stdin = staging.seal_stdin(job.stdin)
            try:
                return self._run_with_retries(job, command, spec, stdin, cancel)
            finally:
                os.close(stdin.fd)
        except OSError as error:
            raise HostError(f"the host could not carry out the run: {error}") from error
        finally:
            admission.leave(size, cores)

    def _run_with_retries(
        self,
        job: Job,
        command: bytes,
        spec: RunSpec,
        stdin: staging.SealedFile,
        cancel: Cancellation | None,
    ) -> Run:
        """Retry after a fault of the host, unless the attempt may have had effects outside."""
        pool = self._started()
        repeatable = not (job.streams or job.peer or any(x.writable for x in job.view.shares))
        tries = 0
        while True:
            box = self._take(pool, job, spec, new=tries > 0)
            runs_before, tries = box.runs, tries + 1
            try:
                if cancel:
                    cancel.attach(box.interrupt)
                try:
                    run = attempt(box, job, command, spec, stdin)
                finally:
                    if cancel:
                        cancel.detach(box.interrupt)
                        cancel.check()
            except (BoxError, HostOutOfMemory):
                pool.discard(box)
                pool.limiter.sweep()
                if tries == TRIES or not (repeatable or box.runs == runs_before):
                    raise
            except BaseException:
                pool.discard(box)
                raise
            else:
                pool.release(box)
                return run

    def _take(self, pool: Pool, job: Job, spec: RunSpec, *, new: bool) -> Box:
        """Return a box, even if one of its files is replaced while it is being made."""
        mount_plan = plan_mounts(job.view, self.image)
        try:
            return pool.take(mount_plan, spec, job.warm, new=new)
        except BoxError:
            if (changed := plan_mounts(job.view, self.image)) == mount_plan:
                raise
        return pool.take(changed, spec, job.warm, new=new)

    def close(self) -> None:
        """End the boxes. A later run would start new ones."""
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def __del__(self) -> None:
        self.close()


@contextlib.contextmanager
def admit_together(*jobs: Job, cancel: Cancellation | None) -> Iterator[None]:
    """Reserve memory for interactive jobs at once, since neither can end without the other."""
    admission = _admission
    size = sum(job.limits.memory + staging.space_for(job.files).size for job in jobs)
    admission.enter(size, None, cancel)
    try:
        yield
    finally:
        admission.leave(size, ())


@atexit.register
def _close_all() -> None:
    for runner in list(_runners):
        runner.close()


def _reset_after_fork() -> None:
    global _admission
    _admission = Admission()
    for runner in _runners:
        pool, runner._pool, runner._lock = runner._pool, None, threading.Lock()
        if pool:
            pool.abandon()


os.register_at_fork(after_in_child=_reset_after_fork)
