"""What a checker convention is: how the program is started, and what its ending means."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from judgebox.files.text import printable
from judgebox.judging.programs.builder import Runnable
from judgebox.judging.verdicts import explain_failure
from judgebox.limits import ResolvedLimits
from judgebox.problems.problem import Test
from judgebox.results import Run, Verdict
from judgebox.sandbox.job import Job
from judgebox.units import KiB

MAX_FEEDBACK = 4 * KiB

INPUT, ANSWER, OUTPUT = "_test/input", "_test/answer", "_test/output"
"""Where a checker finds these files in its work folder."""


@dataclass(frozen=True, slots=True)
class CheckerInput:
    """What a checker or an interactor is given for one pass of a test."""

    test: Test
    files: dict[str, bytes]
    """The input and the answer, under the names `INPUT` and `ANSWER`."""
    feedback: Mapping[str, bytes]
    """The files that earlier passes left."""
    submission: Mapping[str, bytes] | None
    """The submission's files, where the format has the checker start among them."""


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The verdict on one run. From a checker it is AC, WA, or JE for the checker's own failure."""

    verdict: Verdict
    message: str = ""
    score: float | None = None
    multiplier: float | None = None
    next_input: bytes | None = None
    feedback: Mapping[str, bytes] = field(default_factory=dict)
    transcript: bytes = b""
    """What an interactor has written for the checker."""
    fails_unscored: bool = False
    """Whether it is a partial result that counts as WA on a problem without scores."""
    lacks_score: bool = False
    """Whether the checker left the score to a program that is not run."""


class Checker(ABC):
    """A checker or an interactor. Each convention is a subclass."""

    def __init__(self, program: Runnable, limits: ResolvedLimits) -> None:
        self.program, self.limits = program, limits

    @staticmethod
    def recognises(source: bytes) -> bool:
        """Tell whether a checker's source shows that it follows this convention."""
        return False

    @abstractmethod
    def job(self, given: CheckerInput, output: Iterable[bytes] | None) -> Job:
        """Return the job that checks `output`, or for None the job that interacts."""

    @abstractmethod
    def result(self, run: Run) -> CheckResult:
        """Return what the program's ending means."""

    def check(self, given: CheckerInput, output: Iterable[bytes]) -> CheckResult:
        """Run the program on an output."""
        return self.result(self.program.run(self.job(given, output)))

    def judge_error(self, run: Run, hint: str = "", feedback: bytes = b"") -> CheckResult:
        """Return the result for an ending that the convention does not have."""
        first, _, rest = explain_failure(run, self.limits).partition("\n")
        lines = [f"{self.program.label} {first}{hint}", rest, message_of(feedback)]
        return CheckResult(Verdict.JE, "\n".join(filter(None, lines)))


def partial_result(share: float, message: str) -> CheckResult:
    """Return the result of a checker that gives a share of the test's points, from 0 to 1."""
    if share in (0, 1):
        return CheckResult(Verdict.AC if share else Verdict.WA, message)
    return CheckResult(Verdict.AC, message, multiplier=share, fails_unscored=True)


def number_in(text: bytes) -> float | None:
    """Return the finite number that a checker wrote, if it is one."""
    try:
        number = float(text[:200])
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def message_of(feedback: bytes) -> str:
    """Return a checker's feedback, cut short and safe to show."""
    return printable(feedback[:MAX_FEEDBACK].strip(), multiline=True)
