"""What verifying finds."""

from dataclasses import dataclass, field
from typing import Any

from judgebox.problems.problem import Problem
from judgebox.results import Judgement


@dataclass(slots=True)
class SubmissionReport:
    """A jury's submission. It has a judgement, unless it was skipped or is itself at fault."""

    path: str
    expected: str | None
    judgement: Judgement | None = None
    skipped: str | None = None
    objections: list[str] = field(default_factory=list)
    time_only: bool = False
    """Whether another time limit could explain the objections."""
    warnings: list[str] = field(default_factory=list)

    @property
    def agrees(self) -> bool | None:
        """Whether it did as expected, or None if it was skipped."""
        return None if self.skipped else not self.objections

    @property
    def cpu_time(self) -> float | None:
        """That of its slowest test."""
        tests = self.judgement.tests if self.judgement else []
        return max((test.cpu_time or 0 for test in tests), default=None)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        judged = self.judgement
        return {
            "path": self.path,
            "language": judged and judged.language,
            "expected": self.expected,
            "verdict": judged and judged.verdict,
            "score": judged and judged.score,
            "cpu_time": self.cpu_time,
            "agrees": self.agrees,
            "skipped": self.skipped,
            "time_only": self.time_only,
            "objections": self.objections,
            "warnings": self.warnings,
        }


@dataclass(slots=True)
class Verification:
    """One package. `problem` is None where it could not be read."""

    name: str
    problem: Problem | None = None
    time_limit: float | None = None
    derived: bool = False
    lacks_toolchain: bool = False
    """Whether nothing was judged, because this host cannot build the package's checker."""
    errors: list[str] = field(default_factory=list)
    submissions: list[SubmissionReport] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        """What makes a pass say less than it seems to."""
        is_shown = any(each.judgement and each.expected == "AC" for each in self.submissions)
        has_jury = any(each.expected or each.skipped for each in self.submissions)
        unjudged = ["no accepted submission was judged"] if has_jury and not is_shown else []
        return [*(self.problem.warnings if self.problem else ()), *unjudged]

    @property
    def verifies(self) -> bool:
        """Whether nothing is wrong with it."""
        return not self.errors and all(each.agrees is not False for each in self.submissions)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return {
            "name": self.name,
            "time_limit": self.time_limit,
            "time_limit_derived": self.derived,
            "errors": self.errors,
            "warnings": self.warnings,
            "submissions": [each.to_dict() for each in self.submissions],
        }
