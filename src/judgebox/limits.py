"""The limits of a run: as a caller states them, and with every default filled in."""

from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

from judgebox.errors import InputError
from judgebox.units import GiB, MiB, format_size, parse_duration, parse_size

MAX_SECONDS = 30 * 24 * 3600
MAX_BYTES = 64 * 1024 * GiB
MAX_COUNT = 32_768

_Limits = TypeVar("_Limits", "Limits", "ResolvedLimits")


@dataclass(frozen=True, slots=True, init=False)
class Limits:
    """Limits for a command and all its descendants, in seconds and bytes.

    Text with a unit is accepted too (`"500ms"`, `"256MiB"`). A limit left out takes the
    problem's value, else the default. Raises `JudgeboxError` for a value that is no limit.
    """

    cpu_time: float | None
    wall_time: float | None
    memory: int | None
    output: int | None
    disk: int | None
    processes: int | None
    cores: int | None

    def __init__(
        self,
        *,
        cpu_time: float | str | None = None,
        wall_time: float | str | None = None,
        memory: float | str | None = None,
        output: float | str | None = None,
        disk: float | str | None = None,
        processes: int | None = None,
        cores: int | None = None,
    ) -> None:
        assign = object.__setattr__
        assign(self, "cpu_time", _seconds(cpu_time, "the CPU time limit"))
        assign(self, "wall_time", _seconds(wall_time, "the wall time limit"))
        assign(self, "memory", _bytes(memory, "the memory limit"))
        assign(self, "output", _bytes(output, "the output limit"))
        assign(self, "disk", _bytes(disk, "the disk limit"))
        assign(self, "processes", _count(processes, "the process limit"))
        assign(self, "cores", _count(cores, "the number of cores"))
        if self.memory is not None and self.memory < MiB:
            raise InputError(
                f"the memory limit is {format_size(self.memory)}, below the minimum of 1 MiB; "
                "plain numbers are bytes, so write it with a unit, as in 256MiB"
            )


@dataclass(frozen=True, slots=True)
class ResolvedLimits:
    """Limits with every default filled in. `cores` is None for a run that is not pinned."""

    cpu_time: float
    wall_time: float
    memory: int
    output: int
    disk: int
    processes: int
    cores: int | None


def resolve_limits(*layers: Limits | None, maximum: ResolvedLimits | None = None) -> ResolvedLimits:
    """Take each limit from the first layer that states it, else the default, up to `maximum`."""
    for layer in layers:
        if not isinstance(layer, Limits | None):
            raise InputError(f"limits must be a judgebox.Limits, not {type(layer).__name__}")
    given = [layer for layer in layers if layer]
    cpu_time = next((x.cpu_time for x in given if x.cpu_time), 5.0)
    usual_wall_time = min(2 * cpu_time + 1, MAX_SECONDS)
    limits = ResolvedLimits(
        cpu_time=cpu_time,
        wall_time=next((x.wall_time for x in given if x.wall_time), usual_wall_time),
        memory=next((x.memory for x in given if x.memory), 512 * MiB),
        output=next((x.output for x in given if x.output), 64 * MiB),
        disk=next((x.disk for x in given if x.disk), 64 * MiB),
        processes=next((x.processes for x in given if x.processes), 256),
        cores=next((x.cores for x in given if x.cores), maximum.cores if maximum else None),
    )
    return capped(limits, maximum)


def limits_from_json(fields: Any) -> Limits:
    """Return the limits in a JSON object. Raises `InputError` for anything else."""
    names = ", ".join(Limits.__slots__)
    if not isinstance(fields, dict):
        raise InputError(f"limits must be an object with any of {names}")
    if unknown := fields.keys() - Limits.__slots__:
        raise InputError(f"there is no limit {min(unknown)[:80]!r}; choose from {names}")
    return Limits(**fields)


def exceeded(limits: Limits | ResolvedLimits, maximum: ResolvedLimits) -> dict[str, Any]:
    """Return the maximum of each limit that is stated above it."""
    pairs = ((name, getattr(limits, name), getattr(maximum, name)) for name in Limits.__slots__)
    return {name: cap for name, asked, cap in pairs if asked and cap and asked > cap}


def capped(limits: _Limits, maximum: ResolvedLimits | None) -> _Limits:
    """Return the limits with none above the maximum, if there is one."""
    over = exceeded(limits, maximum) if maximum else None
    return replace(limits, **over) if over else limits


@lru_cache(maxsize=64)
def public_limits(limits: ResolvedLimits) -> Limits:
    """Return the same figures as the type that a `Judgement` reports."""
    return Limits(**asdict(limits))


def _seconds(value: float | str | None, name: str) -> float | None:
    seconds = None if value is None else parse_duration(value, name)
    if seconds and seconds > MAX_SECONDS:
        raise InputError(
            f"{name} is {value}, above the maximum of 30 days; plain numbers are seconds"
        )
    return seconds


def _bytes(value: float | str | None, name: str) -> int | None:
    size = None if value is None else parse_size(value, name)
    if size and size > MAX_BYTES:
        raise InputError(f"{name} is {value}, above the maximum of 64 TiB; give a smaller one")
    return size


def _count(value: int | None, name: str) -> int | None:
    if value is not None and (type(value) is not int or not 1 <= value <= MAX_COUNT):
        raise InputError(f"{name} must be a whole number from 1 to {MAX_COUNT}, not {value!r}")
    return value
