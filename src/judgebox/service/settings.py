"""What the operator decides."""

from dataclasses import dataclass

from judgebox.errors import InputError
from judgebox.limits import Limits, ResolvedLimits, exceeded
from judgebox.units import format_duration, format_size


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The options of `judgebox serve`, in seconds and bytes."""

    host: str
    port: int
    token: str | None
    admin_token: str | None
    most: ResolvedLimits
    max_body: int
    max_batch: int
    max_queue: int
    keep: float
    drain: float
    worker_wait: float
    callback_hosts: frozenset[str]
    preload: tuple[str, ...]


def require_within(limits: Limits, most: ResolvedLimits, whose: str) -> None:
    """Raise `InputError` for a limit that is above the operator's."""
    for name, ceiling in exceeded(limits, most).items():
        raise InputError(
            f"{whose} {name} of {shown(name, getattr(limits, name))} is over this server's most of "
            f"{shown(name, ceiling)}; lower it, or have --max-{name.replace('_', '-')} raised"
        )


def shown(limit: str, figure: float) -> str:
    """Return a limit's figure with its unit."""
    if limit.endswith("time"):
        return format_duration(figure)
    return str(figure) if limit in ("processes", "cores") else format_size(int(figure))
