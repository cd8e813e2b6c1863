"""What a run and a judgement report. The names are the same in Python and in JSON."""

import os
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cache
from typing import Any

from judgebox.blobs import Blob
from judgebox.limits import Limits


class Status(StrEnum):
    """How a run ended. The first limit that stopped it decides."""

    OK = "ok"
    NONZERO_EXIT = "nonzero_exit"
    SIGNAL = "signal"
    CPU_LIMIT = "cpu_limit"
    WALL_LIMIT = "wall_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"

    __repr__ = str.__repr__


class Verdict(StrEnum):
    """What a test or a submission earned."""

    AC = "AC"
    WA = "WA"
    TLE = "TLE"
    MLE = "MLE"
    OLE = "OLE"
    RE = "RE"
    CE = "CE"
    JE = "JE"
    """The judge's, the host's or the problem's fault."""
    RAN = "RAN"
    """Within the limits, on a problem that has no answers."""

    __repr__ = str.__repr__


_NOT_IN_JSON = {"files", "stdout_blob", "stderr_blob", "feedback", "compile_status"}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Outcome:
    """What a run and a test have in common."""

    cause: str | None = None
    exit_code: int | None = None
    signal: str | None = None
    stderr_truncated: bool = False
    isolation: str
    limiter: str
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    stdout_blob: Blob = field(default_factory=Blob, repr=False)
    stderr_blob: Blob = field(default_factory=Blob, repr=False)

    @property
    def stdout(self) -> bytes:
        """What the program printed, up to the output limit."""
        return self.stdout_blob.read()

    @property
    def stderr(self) -> bytes:
        """What the program wrote to stderr, up to the output limit."""
        return self.stderr_blob.read()

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, which leaves out `stdout`, `stderr` and `files`."""
        return _json_of(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Run(_Outcome):
    """One command and all its descendants, under one set of limits."""

    status: Status
    cpu_time: float
    wall_time: float
    peak_memory: int


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseResult(_Outcome):
    """One test's verdict with the fields of its run, which are None where a JE left no run."""

    name: str
    verdict: Verdict
    message: str = ""
    status: Status | None = None
    cpu_time: float | None = None
    wall_time: float | None = None
    peak_memory: int | None = None
    score: float | None = None
    feedback: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class GroupResult:
    """The grade of one group of a scored problem."""

    name: str
    verdict: Verdict
    score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgement:
    """A submission's verdict on a problem. `tests` holds those that were run, in order."""

    verdict: Verdict
    message: str = ""
    score: float | None = None
    tests_passed: int
    tests_total: int
    language: str
    limits: Limits
    compile_output: str = ""
    tests: list[CaseResult] = field(default_factory=list)
    groups: list[GroupResult] = field(default_factory=list)
    compile_status: Status | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return _json_of(self) | {
            "limits": _json_of(self.limits),
            "tests": [test.to_dict() for test in self.tests],
            "groups": [_json_of(group) for group in self.groups],
        }


def _json_of(result: Any) -> dict[str, Any]:
    return {name: getattr(result, name) for name in json_names(result.__class__)}


@cache
def json_names(kind: type) -> list[str]:
    """Return the fields in a result's JSON form. What a run and a test have in common is last."""
    common = {each.name for each in fields(_Outcome)}
    names = (each.name for each in fields(kind) if each.name not in _NOT_IN_JSON)
    return sorted(names, key=common.__contains__)


def signal_number(name: str) -> int:
    """Return the number of a signal that `ending_of` has named."""
    usual, _, offset = name.partition("SIGRTMIN")
    return int(signal.Signals[usual]) if usual else signal.SIGRTMIN + int(offset or 0)


def ending_of(wait_status: int) -> tuple[int | None, str | None]:
    """Return the exit code, or the name of the signal."""
    if not os.WIFSIGNALED(wait_status):
        return os.WEXITSTATUS(wait_status), None
    number = os.WTERMSIG(wait_status)
    try:
        return None, signal.Signals(number).name
    except ValueError:
        return None, f"SIGRTMIN{number - signal.SIGRTMIN:+}"
