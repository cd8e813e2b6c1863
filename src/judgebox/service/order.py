"""The one job of every dialect, and what comes of it.

Both are stored as JSON: a new field needs a default, and none may be renamed.
"""

from typing import Any, Literal

import msgspec

from judgebox.languages.submission import BuildOptions
from judgebox.limits import Limits, ResolvedLimits
from judgebox.problems.problem import Case
from judgebox.results import Judgement, Verdict

Dialect = Literal["native", "judge0", "run_code"]
Json = dict[str, Any]


class InlineTest(msgspec.Struct, omit_defaults=True):
    """A `Case` in bytes."""

    input: bytes = b""
    answer: bytes | None = None
    name: str | None = None
    code: bytes | None = None

    def case(self) -> Case:
        """Return it as the judge takes it."""
        return Case(input=self.input, answer=self.answer, name=self.name, code=self.code)


class Order(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A submission, with inline tests or the digest of a stored problem."""

    dialect: Dialect
    language: str
    source: bytes
    limits: Limits
    most: ResolvedLimits
    """The operator's limits."""
    tests: list[InlineTest] = []
    runs: int = 1
    """How many times each of those is run."""
    archive: str | None = None
    include: dict[str, bytes] = {}
    data: dict[str, bytes] = {}
    entry: str | None = None
    building: BuildOptions = BuildOptions()
    build_script: str | None = None
    """A Bash script among `data`, to run in place of the compiler."""
    all: bool = False
    tolerance: float | None = None
    warm: bool = False
    preload: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    collect: tuple[str, ...] = ()
    merges_stderr: bool = False
    by_lines: bool = False
    callback: str | None = None
    echo: Json = {}
    """What the dialect wants back when it shows the submission."""


class Output(msgspec.Struct, omit_defaults=True):
    """What is kept of one test's run."""

    stdout: bytes = b""
    stderr: bytes = b""
    stdout_truncated: bool = False
    files: dict[str, bytes] = {}


class Outcome(msgspec.Struct, omit_defaults=True):
    """A judgement's JSON form, with an output for each of its tests."""

    judgement: Json
    outputs: list[Output] = []
    compile_time: float = 0
    compiler: str | None = None
    """The status of a compiler that failed."""


def failure(language: str, message: str) -> Outcome:
    """Return the outcome of a submission that could not be judged."""
    judgement = Judgement(
        verdict=Verdict.JE,
        message=message,
        tests_passed=0,
        tests_total=0,
        language=language,
        limits=Limits(),
    )
    return Outcome(judgement.to_dict())
