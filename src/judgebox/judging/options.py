"""How to judge. Each option is declared here, once.

A field of `JudgeOptions` is by that alone a flag, a keyword of the library, a field of a native
record and of the HTTP API, and part of what is sent to workers and of a batch's digest.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from judgebox.arguments import text_of, texts_of
from judgebox.errors import InputError
from judgebox.judging.checkers import CHECKERS
from judgebox.languages import catalog
from judgebox.limits import Limits, limits_from_json
from judgebox.problems.comparison import check_tolerance
from judgebox.problems.rules import FILE_NAME, NO_LIMITS

Stage = Literal["problem", "submission", "compile", "limits", "run", "check"]

_RESERVED = ("_build", "_test", "_harness.py")
"""Names in the work folder that are judgebox's own."""


@dataclass(frozen=True, slots=True)
class Option:
    """What the front doors need to know about one option."""

    stage: Stage
    """The step of judging that it affects. A front door that lacks the step refuses the option."""
    help: str
    metavar: str = ""
    check: Callable[[Any, str], Any] = lambda value, _: bool(value)
    """Takes a value and the option's name. Returns the value to keep, or raises `InputError`."""
    flag: str = ""
    """Its flag, where that is not made from its name."""
    local: bool = False
    """Whether it names something on the host, so that no record or HTTP request may set it."""


def _limits(value: Any, name: str) -> Limits:
    if not isinstance(value, Limits):
        raise InputError(f"{name} must be a judgebox.Limits, not {type(value).__name__}")
    return value


def by_language(given: Any, name: str) -> dict[str, Limits]:
    """Return limits under the languages' own names. A misspelt name would change verdicts."""
    if not isinstance(given, Mapping) or not all(isinstance(x, Limits) for x in given.values()):
        raise InputError(f"{name} must be like {{'java': judgebox.Limits(cpu_time=3)}}")
    try:
        limits = {catalog.named(language).name: each for language, each in given.items()}
    except InputError as error:
        raise InputError(f"in {name}, {error}") from None
    if len(limits) < len(given):
        raise InputError(f"in {name}, one language has two of the names {list(given)}; keep one")
    return limits


def _tolerance(value: Any, _: str) -> Any:
    check_tolerance(value)
    return value


def _one_of(*choices: str) -> Callable[[Any, str], str]:
    def check(value: Any, name: str) -> str:
        if value not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r:.80}")
        return str(value)

    return check


def _file_name(value: Any, name: str) -> str:
    if not re.fullmatch(FILE_NAME, text := text_of(value, name)) or text in _RESERVED:
        raise InputError(f"{name} must be a plain file name such as data.in, not {text!r:.80}")
    return text


def _paths(values: Any, name: str) -> tuple[str, ...]:
    return tuple(texts_of(values, name, '["grader.cpp"]'))


def _flags(values: Any, name: str) -> tuple[str, ...]:
    flags = tuple(texts_of(values, name, '["-O0", "-Wall"]'))
    if not all(flags) or "\0" in "".join(flags) or sum(map(len, flags)) > 4096:
        raise InputError(f"{name} takes up to 4,096 characters of flags, none empty or with a NUL")
    return flags


def _modules(values: Any, name: str) -> tuple[str, ...]:
    for module in (modules := tuple(texts_of(values, name, '["numpy"]'))):
        if not re.fullmatch(r"[^\W\d]\w*(?:\.\w+)*", module) or len(module) > 200:
            raise InputError(f"cannot preload {module[:80]!r}; name one module, as in numpy")
    return modules


def _program(value: Any, name: str) -> str | dict[str, bytes]:
    if not isinstance(value, Mapping):
        return text_of(value, f"the {name}")
    with contextlib.suppress(AttributeError, UnicodeError):
        if value and all(
            re.fullmatch(r"(?!(\.\.?|build)$)[^/\0]{1,255}", str(file)) for file in value
        ):
            return {str(n): x if isinstance(x, bytes) else x.encode() for n, x in value.items()}
    raise InputError(
        f'the {name} must map file names to text, as in {{"check.py": "..."}}, with no build script'
    )


@dataclass(frozen=True, kw_only=True)
class JudgeOptions:
    """How to judge. None stands for an option's default, and a bad value raises `InputError`."""

    limits: Annotated[Limits, Option("limits", "Limits for each test.", "", _limits)] = NO_LIMITS
    language_limits: Annotated[
        dict[str, Limits] | None,
        Option(
            "limits",
            "Limits for one language, as in java:cpu-time=3,memory=1GiB.",
            "LANGUAGE:LIMITS",
            by_language,
            flag="--language-limit",
        ),
    ] = None
    time_factors: Annotated[
        bool, Option("limits", "Multiply the time limits by the language's factor.")
    ] = False
    language: Annotated[
        str | None, Option("submission", "The language. Default: by extension.", "NAME", text_of)
    ] = None
    entry: Annotated[
        str | None, Option("submission", "The main file or class.", "NAME", text_of)
    ] = None
    include: Annotated[
        tuple[str, ...], Option("submission", "Add starter files.", "PATH", _paths, local=True)
    ] = ()
    root: Annotated[
        str | None, Option("problem", "Let a package link into DIR.", "DIR", text_of, local=True)
    ] = None
    raw_input: Annotated[bool, Option("problem", "Keep a BOM, CRLF or UTF-16 in inputs.")] = False
    all: Annotated[bool, Option("check", "Run the remaining tests after a failure.")] = False
    tolerance: Annotated[
        float | None, Option("check", "Absolute or relative error in numbers.", "X", _tolerance)
    ] = None
    compare: Annotated[
        str | None,
        Option(
            "check",
            "What must match: tokens (the default), lines or exact.",
            "HOW",
            _one_of("tokens", "lines", "exact"),
        ),
    ] = None
    ignore_case: Annotated[bool, Option("check", "Let ASCII letters differ in case.")] = False
    checker: Annotated[
        str | dict[str, bytes] | None, Option("check", "An output checker.", "FILE", _program)
    ] = None
    checker_type: Annotated[
        str | None,
        Option("check", f"Its convention: {', '.join(CHECKERS)}.", "NAME", _one_of(*CHECKERS)),
    ] = None
    input_file: Annotated[
        str | None, Option("run", "The program reads this file, not stdin.", "NAME", _file_name)
    ] = None
    output_file: Annotated[
        str | None, Option("run", "The program writes this file, not stdout.", "NAME", _file_name)
    ] = None
    compile_flag: Annotated[
        tuple[str, ...],
        Option("compile", "Give the compiler this flag, after its usual ones.", "FLAG", _flags),
    ] = ()
    warm: Annotated[
        bool | None, Option("run", "Fork Python from a started interpreter.", flag="--warm/--cold")
    ] = None
    preload: Annotated[
        tuple[str, ...], Option("run", "Import it in warm Python.", "MODULE", _modules, local=True)
    ] = ()

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value, default = getattr(self, name), getattr(JudgeOptions, name)
            if value is not default:
                checked = default if value is None else option.check(value, name)
                object.__setattr__(self, name, checked)
        if self.compare == "exact" and self.tolerance is not None:
            raise InputError("--compare exact allows no error; leave out it or --tolerance")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Return the options of a Python call. Raises `TypeError` for an unknown keyword."""
        if unknown := keywords.keys() - OPTIONS.keys():
            known = ", ".join(OPTIONS)
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}; choose from {known}")
        return cls(**keywords)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Return the options among the fields of a record or a request. Others are left alone."""
        given = {name: fields[name] for name in OPTIONS if fields.get(name) is not None}
        for name, value in given.items():
            if OPTIONS[name].local or (name == "checker" and not isinstance(value, dict)):
                raise InputError(f"{name} would name something on the judge's host; leave it out")
            if TYPES[name] in (bool, bool | None) and value not in (True, False):
                raise InputError(f"{name} must be true or false")
            if name == "limits":
                given[name] = limits_from_json(value)
            elif name == "language_limits" and isinstance(value, dict):
                given[name] = {key: limits_from_json(each) for key, each in value.items()}
        return cls(**given)

    def stated(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        return {name: x for name, x in vars(self).items() if x != getattr(JudgeOptions, name)}

    def over(self, defaults: Self) -> Self:
        """Return these options, with those of `defaults` where they state none."""
        return replace(defaults, **self.stated())

    def refuse(self, stages: Iterable[Stage], reason: str) -> None:
        """Raise `InputError`, which names the option, if one of some stages is stated."""
        for name in self.stated():
            if OPTIONS[name].stage in stages:
                raise InputError(f"{reason}; leave out {flag_of(name)}")


OPTIONS: dict[str, Option] = {n: x.__metadata__[0] for n, x in JudgeOptions.__annotations__.items()}
TYPES: dict[str, Any] = {name: x.__origin__ for name, x in JudgeOptions.__annotations__.items()}


def flag_of(name: str) -> str:
    """Return an option's flag."""
    return OPTIONS[name].flag or f"--{name.replace('_', '-')}"
