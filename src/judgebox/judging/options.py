"""How a caller wants a submission judged, and the limits that come of it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypedDict

from judgebox.arguments import StrPath
from judgebox.errors import InputError
from judgebox.languages import catalog
from judgebox.languages.definition import Language
from judgebox.limits import MAX_SECONDS, Limits, ResolvedLimits, resolve_limits
from judgebox.problems.comparison import check_tolerance
from judgebox.problems.problem import Problem

_DEFAULT_TIME = Limits(cpu_time=resolve_limits().cpu_time)


class Options(TypedDict, total=False):
    """How to judge: the keywords of every entry point. `judgebox.judge` says what each means."""

    limits: Limits | None
    language_limits: Mapping[str, Limits] | None
    time_factors: bool
    language: str | None
    entry: str | None
    include: Iterable[StrPath]
    all: bool
    tolerance: float | None
    raw_input: bool
    checker: StrPath | None
    root: StrPath | None
    warm: bool
    preload: Iterable[str]


def check_options(options: Options) -> None:
    """Raise `TypeError` for a keyword that is no option, and `InputError` for a bad value."""
    if unknown := options.keys() - Options.__annotations__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; the options are {known}")
    check_tolerance(options.get("tolerance"))
    resolve_limits(options.get("limits"))


def limits_for(language: Language, problem: Problem, options: Options) -> ResolvedLimits:
    """Return the limits of each test. A time stated for the language is never multiplied."""
    factor = language.time_factor if options.get("time_factors") else 1
    return resolve_limits(
        _limits_of(language, options.get("language_limits"), "language_limits"),
        _slowed(options.get("limits"), factor),
        _limits_of(language, problem.language_limits, "the problem's limits"),
        _slowed(problem.limits, factor),
        _slowed(_DEFAULT_TIME, factor),
    )


def _slowed(limits: Limits | None, factor: float) -> Limits | None:
    if limits is None or factor == 1:
        return limits
    cpu_time, wall_time = (
        seconds and min(float(f"{seconds * factor:.12g}"), MAX_SECONDS)
        for seconds in (limits.cpu_time, limits.wall_time)
    )
    return replace(limits, cpu_time=cpu_time, wall_time=wall_time)


def _limits_of(language: Language, given: Mapping[str, Limits] | None, label: str) -> Limits | None:
    """Pick a language's limits. Every name is checked, since a misspelt one changes verdicts."""
    if given is None:
        return None
    if not isinstance(given, Mapping) or not all(isinstance(x, Limits) for x in given.values()):
        raise InputError(f"{label} must be like {{'java': judgebox.Limits(cpu_time=3)}}")
    try:
        by_name = {catalog.named(name).name: limits for name, limits in given.items()}
    except InputError as error:
        raise InputError(f"in {label}, {error}") from None
    if len(by_name) < len(given):
        raise InputError(f"in {label}, one language has two of the names {list(given)}; keep one")
    return by_name.get(language.name)
