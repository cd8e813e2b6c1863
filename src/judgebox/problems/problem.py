"""A problem as every reader yields it, and the test case that a caller writes in Python."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from judgebox.errors import InputError
from judgebox.limits import Limits
from judgebox.problems.comparison import EXACT, Comparison
from judgebox.problems.expectation import JurySubmission, Timing
from judgebox.problems.rules import (
    NO_LIMITS,
    Checking,
    GroupRule,
    Points,
    ProgramSource,
    SubmissionRules,
)

if TYPE_CHECKING:
    from judgebox.files.entry import Entry


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """One test: the program's stdin and, unless it only has to run, the expected output.

    `code` is Python to run after a Python submission, among its names. It must run to its end.
    Text is encoded as UTF-8 and otherwise used exactly as given. A case with no name is called by
    its position, from 1. Raises `JudgeboxError` for a value of another type.
    """

    input: str | bytes = ""
    answer: str | bytes | None = None
    name: str | None = None
    code: str | bytes | None = None

    def __post_init__(self) -> None:
        if self.code is not None:
            _require_data(self.code, "code")
        _require_data(self.input, "input")
        if self.answer is not None:
            _require_data(self.answer, "answer")
        if self.name is not None and not (isinstance(self.name, str) and self.name):
            raise InputError(f"a Case's name must be non-empty text or None, not {self.name!r}")


def _require_data(value: object, what: str) -> None:
    if not isinstance(value, str | bytes):
        raise InputError(
            f"a Case's {what} must be str or bytes, not {type(value).__name__}; "
            "give the text itself, as a file would hold it"
        )


@dataclass(frozen=True, slots=True)
class FunctionCall:
    """A call of a Python solution's function. The values are JSON's, and any answer is right."""

    name: str
    arguments: list[Any]
    answers: list[Any]
    prelude: bytes = b""
    """Python that runs before the solution."""


@dataclass(frozen=True, slots=True)
class Test:
    """One test. Each call of `input` or `answer` streams it anew, and may raise `InputError`."""

    __test__ = False  # Tells pytest that this is no class of tests.

    name: str
    """Unique in its problem, and already printable."""
    input: Callable[[], Iterable[bytes]]
    answer: Callable[[], Iterable[bytes]] | None
    arguments: tuple[str, ...] = ()
    """For the submission."""
    files: Mapping[str, "Entry"] = field(default_factory=dict)
    """For the submission's work folder."""
    collect: tuple[str, ...] = ()
    """Globs for the files to return from there."""
    merges_stderr: bool = False
    """Whether stderr goes to stdout."""
    checker_arguments: tuple[str, ...] = ()
    testset: str = ""
    group: str = ""
    """These two are Polygon's, for its checkers."""
    answer_as_saved: Callable[[], Iterable[bytes]] | None = None
    """The answer's bytes before they are cleaned, which an exact comparison accepts too."""
    comparison: Comparison = EXACT
    """How its output is checked, where the problem has no checker."""
    points: Points = field(default_factory=Points)
    code: bytes | None = None
    """Python that runs after the solution, and must reach its end."""
    call: FunctionCall | None = None
    same_as: Hashable = None
    """Equal, and not None, in tests that are links to the same files and must end alike."""


@dataclass(frozen=True, slots=True)
class Group:
    """Tests or groups that are graded together."""

    name: str
    members: "Sequence[Test | Group]"
    rule: GroupRule

    def tests(self) -> list[Test]:
        """Return all its tests, in order."""
        parts = (each.tests() if isinstance(each, Group) else [each] for each in self.members)
        return [test for part in parts for test in part]

    def with_tests(self, change: Callable[[Test], Test]) -> "Group":
        """Return the same groups, with each test changed."""
        members = [
            x.with_tests(change) if isinstance(x, Group) else change(x) for x in self.members
        ]
        return Group(self.name, members, self.rule)


@dataclass(frozen=True, slots=True)
class Problem:
    """At least one test, in the order of judging. Either all have an answer or none has."""

    tests: Sequence[Test]
    limits: Limits = NO_LIMITS
    language_limits: Mapping[str, Limits] = field(default_factory=dict)
    """By a language's name or alias. Each limit stated here replaces that in `limits`."""
    paths: tuple[str, ...] = ()
    """The real, absolute paths that hold the tests, which a sandbox must hide."""
    name: str = ""
    checking: Checking = field(default_factory=Checking)
    scoring: Group | None = None
    """The same tests in their groups, if the problem is scored."""
    grader: ProgramSource | None = None
    submission_rules: SubmissionRules = field(default_factory=SubmissionRules)
    timing: Timing = field(default_factory=Timing)
    warnings: Sequence[str] = ()
    """For its setter: what was left out of it."""
    jury: Callable[[], Sequence[JurySubmission]] = tuple
    """Reads the submissions that came with it."""

    def programs(self) -> list[ProgramSource]:
        """Return its checkers, its interactor and its grader."""
        return list(filter(None, (*self.checking.checkers, self.checking.interactor, self.grader)))
