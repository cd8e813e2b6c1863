"""Durations and sizes as people write and read them."""

import math
import re

from judgebox.errors import InputError

KiB = 1024
MiB = 1024**2
GiB = 1024**3

_QUANTITY = re.compile(r"\s*([-+]?(?:\d{1,30}\.?\d*|\.\d+))\s*([a-zA-Z]*)\s*", re.ASCII)
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}


def parse_duration(value: float | str, name: str, *, or_zero: bool = False) -> float:
    """Return positive seconds from a number or from text such as `1.5s`, `500ms` or `15min`."""
    if isinstance(value, str):
        match = _QUANTITY.fullmatch(value)
        if not match or match[2].lower() not in _SECONDS:
            raise InputError(
                f"{name} {value!r} is not a duration; write it as 2, 1.5s, 500ms or 15min"
            )
        value = float(match[1]) * _SECONDS[match[2].lower()]
    return 0.0 if or_zero and value == 0 else float(_positive(value, name))


def parse_size(value: float | str, name: str) -> int:
    """Return positive bytes from a number or from text with a unit, such as `256MiB` or `2 GB`."""
    if not isinstance(value, str):
        return math.ceil(_positive(value, name))
    match = _QUANTITY.fullmatch(value)
    if match and not match[2]:
        _positive(float(match[1]), name)
        raise InputError(f"{name} {value!r} has no unit; write {match[1]}MiB, or use B, KiB or GiB")
    if not match or match[2].lower() not in _BYTES:
        raise InputError(f"{name} {value!r} is not a size; write it as 256MiB, 512K or 2GB")
    return max(1, round(_positive(float(match[1]) * _BYTES[match[2].lower()], name)))


def _positive(value: float, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{name} must be a number or text with a unit, not {value!r}")
    if not 0 < value < 1e30:
        raise InputError(
            f"{name} must be finite and above zero, not {value}; "
            "nothing means 'unlimited', so give a large limit instead"
        )
    return value


def format_duration(seconds: float) -> str:
    """Return a duration for people: `12 ms`, `1.5 s`."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + " s"


def format_size(size: int) -> str:
    """Return a size for people: `512 B`, `1.5 MiB`."""
    for unit, factor in (("GiB", GiB), ("MiB", MiB), ("KiB", KiB)):
        if size >= factor:
            return f"{size / factor:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"
