"""How a package wants its outputs checked and its results scored, whatever its format."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from judgebox.limits import Limits

NO_LIMITS = Limits()
_USUAL_LIMITS = Limits(cpu_time=20, memory="2GiB")


@dataclass(frozen=True, slots=True)
class Code:
    """A program that came with a problem."""

    label: str
    files: Callable[[], dict[str, bytes]]
    single: bool = False
    """Whether it is one file, and not a folder."""
    language: str | None = None
    entry: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Checking:
    """With no checker and no interactor, each test's `comparison` decides."""

    protocol: Literal["icpc", "testlib"] = "icpc"
    checkers: tuple[Code, ...] = ()
    """All must accept."""
    interactor: Code | None = None
    passes: int = 1
    limits: Limits = _USUAL_LIMITS
    """Those of a checker, an interactor or a grader."""
    input_file: str = ""
    output_file: str = ""
    """The names that the submission uses in place of stdin and stdout, if it does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """What is added to a submission, and what is asked of it."""

    included: Mapping[str, Code] = field(default_factory=dict)
    """By the name of the language, or `default`."""
    languages: tuple[str, ...] = ()
    """Those allowed, if not all are."""
    code_size: int | None = None
    compiling: Limits = NO_LIMITS
    """The least that the compiler gets."""


@dataclass(frozen=True, slots=True)
class Worth:
    """A test's score, and what a checker's own figure does to it."""

    accepted: float = 1
    rejected: float = 0
    figure: Literal["ignored", "optional", "required", "bounded", "percent", "forbidden"] = (
        "ignored"
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """How the grades of a group's members come to the group's."""

    stops: bool = True
    """Whether a member that fails is the last to count."""
    verdict: Literal["worst_error", "first_error", "always_accept"] = "first_error"
    score: Literal["sum", "avg", "min", "max", "all_or_nothing", "sum_if_all"] = "sum"
    accepts_any: bool = False
    ignores_sample: bool = False
    grader_arguments: tuple[str, ...] | None = None
    """If not None, the problem's own grader decides."""
    lowest: float = -math.inf
    highest: float = math.inf
    minimises: bool = False
    requires: tuple[str, ...] = ()
    """Earlier groups that must have passed."""
