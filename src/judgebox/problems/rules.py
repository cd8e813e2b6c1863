"""How a package wants its outputs checked and its results scored, whatever its format."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from judgebox.limits import Limits

FILE_NAME = r"\w[\w.-]{0,99}"
"""What a submission's input or output file may be called."""
NO_LIMITS = Limits()
_USUAL_LIMITS = Limits(cpu_time=20, memory="2GiB")


@dataclass(frozen=True, slots=True)
class ProgramSource:
    """A program that came with a problem."""

    label: str
    files: Callable[[], dict[str, bytes]]
    single: bool = False
    """Whether it is one file, and not a folder."""
    language: str | None = None
    entry: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Checking:
    """How outputs are checked. With no checker or interactor, each test's `comparison` decides."""

    checker_type: str = "icpc"
    """The convention of the checkers and the interactor: a name in `judging.checkers`."""
    checkers: tuple[ProgramSource, ...] = ()
    """All must accept."""
    interactor: ProgramSource | None = None
    passes: int = 1
    limits: Limits = _USUAL_LIMITS
    """Those of a checker, an interactor or a grader."""
    input_file: str = ""
    output_file: str = ""
    """The names that the submission uses in place of stdin and stdout, if it does."""
    shows_submission: bool = False
    """Whether checkers start in a folder of the submission's files."""
    counts_stderr: bool = False
    """Whether the output limit is for stdout and stderr together."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SubmissionRules:
    """What is added to a submission, and what is asked of it."""

    included: Mapping[str, ProgramSource] = field(default_factory=dict)
    """By the name of the language, or `default`."""
    languages: tuple[str, ...] = ()
    """Those allowed, if not all are."""
    code_size: int | None = None
    compiling: Limits = NO_LIMITS
    """The minimum limits of the compiler."""


@dataclass(frozen=True, slots=True)
class Points:
    """A test's score, and what a checker's own score does to it."""

    accepted: float = 1
    rejected: float = 0
    checker_score: Literal["ignored", "optional", "required", "bounded", "percent", "forbidden"] = (
        "ignored"
    )
    strict: bool = False
    """Whether a negative score, or any score for a rejected output, is the checker's fault."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupRule:
    """How a group's verdict and score follow from those of its members."""

    stops_on_failure: bool = True
    """Whether a member that fails is the last to count."""
    verdict: Literal["worst_error", "first_error", "always_accept"] = "first_error"
    score: Literal["sum", "avg", "min", "max", "all_or_nothing", "complete"] = "sum"
    """`complete` is Polygon's: if all pass, the full points times the least share of any."""
    accepts_any: bool = False
    ignores_sample: bool = False
    grader_arguments: tuple[str, ...] | None = None
    """If not None, the problem's own grader decides."""
    lowest: float = -math.inf
    highest: float = math.inf
    minimises: bool = False
    requires: tuple[str, ...] = ()
    """Earlier groups that must have passed."""
