"""The ways in which an output may differ from its answer, and the flags that ask for them."""

import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

from judgebox.errors import InputError


class Comparison(NamedTuple):
    """How an output is compared with its answer. A number within either tolerance is accepted."""

    ignores_case: bool = False
    spacing: Literal["tokens", "lines", "trimmed", "exact"] = "tokens"
    """Which whitespace counts: none; line ends; all but that at the end of a line; or all."""
    absolute: float | None = None
    relative: float | None = None

    def within(self, tolerance: float | None) -> "Comparison":
        """Return it with both tolerances replaced, unless `tolerance` is None."""
        return self if tolerance is None else self._replace(absolute=tolerance, relative=tolerance)


EXACT = Comparison()

_TOLERANCES = {
    "float_tolerance": ("absolute", "relative"),
    "float_absolute_tolerance": ("absolute",),
    "float_relative_tolerance": ("relative",),
}
_SWITCHES = ("case_sensitive", "space_change_sensitive")


def check_tolerance(tolerance: float | None) -> None:
    """Raise `InputError` unless this is None or a usable tolerance."""
    if tolerance is None:
        return
    is_number = isinstance(tolerance, int | float) and not isinstance(tolerance, bool)
    if not is_number or not 0 <= tolerance <= sys.float_info.max:
        raise InputError(
            f"the tolerance must be a finite number, zero or more, such as 1e-6, not {tolerance!r}"
        )


def default_validator(flags: Sequence[str], *, strict: bool = False) -> Comparison:
    """Return what the package format's default validator does. `strict` refuses a repeat."""
    tolerances: dict[str, float] = {}
    words = iter(flags)
    for flag in words:
        if flag in _TOLERANCES:
            if strict and tolerances.keys() & _TOLERANCES[flag]:
                raise InputError(f"{flag} sets a tolerance a second time; keep one")
            try:
                check_tolerance(value := float(next(words, "")))
            except ValueError:
                raise InputError(f"{flag} needs a number after it, such as 1e-6") from None
            tolerances |= dict.fromkeys(_TOLERANCES[flag], value)
        elif flag not in _SWITCHES:
            known = ", ".join((*_SWITCHES, *_TOLERANCES))
            raise InputError(f"the default validator has no flag {flag[:80]!r}; it has {known}")
    return Comparison(
        _SWITCHES[0] not in flags,
        "exact" if _SWITCHES[1] in flags else "tokens",
        tolerances.get("absolute"),
        tolerances.get("relative"),
    )
