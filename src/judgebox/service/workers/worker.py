"""The worker loop, for submissions and chunks alike: claim a job, judge it, store the result."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from judgebox.errors import Cancelled, Unavailable
from judgebox.judging.parallel import MAX_JOBS
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.telemetry import log_failure
from judgebox.service.workers.lease import Lease

J = TypeVar("J")
R = TypeVar("R")

_PROGRESS_INTERVAL, _RENEW_INTERVAL, _RETRY_INTERVAL = 0.1, 0.5, 0.5
# Its threads start on first use, which is after Celery's fork, and are then reused.
_heartbeats = ThreadPoolExecutor(2 * MAX_JOBS, thread_name_prefix="heartbeat")


def run_job(lease: Lease[J, R], judge: Callable[[J], R], cancel: Cancellation) -> R | None:
    """Judge a job under its lease. Return the result if it is the one that was stored.

    Losing the lease triggers `cancel`. If `judge` raises `Cancelled` or `Unavailable`, the job is
    released for another worker.
    """
    finished = threading.Event()
    with contextlib.suppress(Cancelled, Unavailable):
        if (job := _retry(lease, lease.claim, cancel)) is None:
            return None
        try:
            _heartbeats.submit(_heartbeat, lease, cancel, finished)
            result = judge(job)
            return result if _retry(lease, lambda: lease.complete(result), cancel) else None
        except (Cancelled, Unavailable):
            lease.release()
        finally:
            finished.set()
    return None


def _heartbeat(lease: Lease[Any, Any], cancel: Cancellation, finished: threading.Event) -> None:
    renewed_at = time.monotonic()
    while not finished.wait(_PROGRESS_INTERVAL):
        try:
            if lease.has_progress() or time.monotonic() > renewed_at + _RENEW_INTERVAL:
                if not lease.renew():
                    cancel.cancel()
                renewed_at = time.monotonic()
        except Unavailable:
            continue
        except Exception as error:
            log_failure("a heartbeat failed", error)


def _retry(lease: Lease[Any, Any], action: Callable[[], R], cancel: Cancellation) -> R:
    deadline = time.monotonic() + lease.outage_wait
    while True:
        try:
            return action()
        except Unavailable as error:
            if time.monotonic() > deadline:
                raise
            log_failure(f"waiting for the {lease.backend}", reason=error)
            time.sleep(_RETRY_INTERVAL)
            cancel.check()
