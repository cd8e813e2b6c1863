"""The server's settings, and the check of a request's limits against them."""

from dataclasses import dataclass

from judgebox.errors import InputError
from judgebox.limits import Limits, ResolvedLimits, exceeded
from judgebox.units import format_duration, format_size


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The options of `judgebox serve`, in seconds and bytes."""

    data: str | None
    database: str | None
    broker: str | None
    problems: str | None
    jobs: int | None
    host: str
    port: int
    token: str | None
    admin_token: str | None
    max_limits: ResolvedLimits
    max_body: int
    max_batch: int
    max_queue: int
    keep: float
    drain: float
    worker_wait: float
    callback_hosts: frozenset[str]
    preload: tuple[str, ...]


def require_within(limits: Limits, max_limits: ResolvedLimits, whose: str) -> None:
    """Raise `InputError` for a limit that is above the operator's."""
    for name, maximum in exceeded(limits, max_limits).items():
        asked, allowed = format_limit(name, getattr(limits, name)), format_limit(name, maximum)
        cure = f"lower it, or have --max-{name.replace('_', '-')} raised"
        raise InputError(f"{whose} {name} of {asked} is above the maximum of {allowed}; {cure}")


def format_limit(limit: str, value: float) -> str:
    """Return a limit's value with its unit."""
    if limit.endswith("time"):
        return format_duration(value)
    return str(value) if limit in ("processes", "cores") else format_size(int(value))
