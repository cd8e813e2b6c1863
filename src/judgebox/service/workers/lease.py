"""The lease: how one worker holds a job, and what happens when that worker dies.

    waiting --claim--> leased --complete--> done
       ^--- release, or expiry ---'

The holder renews its lease by heartbeat. A lease that is not renewed expires, and the job is tried
again, up to `MAX_TRIES` times. A release does not count as a try. Submissions are leased in the
database (`DatabaseLease`), and the chunks of a batch in Redis (`cluster.redis_lease`).
"""

from typing import Protocol, TypeVar

from judgebox.service.job import Outcome, judge_error

LEASE_SECONDS = 6
MAX_TRIES = 4

JobT = TypeVar("JobT", covariant=True)
ResultT = TypeVar("ResultT", contravariant=True)


class Lease(Protocol[JobT, ResultT]):
    """One worker's try at one job. Every method may raise `Unavailable`."""

    backend: str
    """Where the lease is kept, for the log."""
    outage_wait: float
    """For how many seconds to retry a claim or a completion while the backend is down."""

    def claim(self) -> JobT | None:
        """Take the job and return it. Return None if it is not waiting."""

    def renew(self) -> bool:
        """Extend the lease. Return False if it has been lost, or the job cancelled."""

    def complete(self, result: ResultT) -> bool:
        """Store the result. Return False if the job has one already."""

    def release(self) -> None:
        """Hand the job back, if this lease still holds it."""

    def has_progress(self) -> bool:
        """Tell whether there is new progress, which `renew` should publish at once."""
        return False


def outcome_after_expiry(language: str, tries: int) -> Outcome | None:
    """Return JE for a job whose last allowed try has expired, or None if it is to be retried."""
    message = f"{tries} workers died while they judged it"
    return judge_error(language, message) if tries >= MAX_TRIES else None
