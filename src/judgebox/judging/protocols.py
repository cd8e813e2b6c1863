"""How checkers and interactors are started, and what their endings mean."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from judgebox.files.text import printable
from judgebox.judging.programs import Runnable
from judgebox.judging.verdicts import explain_failure
from judgebox.limits import ResolvedLimits
from judgebox.results import Run, Status, Verdict
from judgebox.sandbox.job import Job
from judgebox.units import KiB

MAX_FEEDBACK = 4 * KiB

_INPUT, _ANSWER, _OUTPUT, _FEEDBACK = (
    "_test/input",
    "_test/answer",
    "_test/output",
    "_test/feedback/",
)
_TESTLIB_REJECTS, _TESTLIB_POINTS = (1, 2, 4, 8), 7
_CRASH = re.compile(rb"^(?:Traceback \(most recent call last\)|Exception in thread )", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Exhibit:
    """All that a checker or an interactor is shown of one pass of a test."""

    input: bytes
    answer: bytes
    arguments: tuple[str, ...]
    feedback: Mapping[str, bytes]
    """What earlier passes left."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A checker's or an interactor's word: AC, WA, or JE for its own failure."""

    verdict: Verdict
    message: str = ""
    score: float | None = None
    multiplier: float | None = None
    next_input: bytes | None = None
    feedback: Mapping[str, bytes] = field(default_factory=dict)
    transcript: bytes = b""
    """What a testlib interactor has written for the checker."""


class Referee(ABC):
    """A checker or an interactor."""

    def __init__(self, program: Runnable, limits: ResolvedLimits) -> None:
        self.program, self._limits = program, limits

    @abstractmethod
    def job(self, exhibit: Exhibit, output: Iterable[bytes] | None) -> Job:
        """Return the job that checks `output`, or for None the job that interacts."""

    @abstractmethod
    def finding(self, run: Run) -> Finding:
        """Return what its run means."""

    def _fault(self, run: Run, hint: str = "", said: bytes = b"") -> Finding:
        first, _, rest = explain_failure(run, self._limits).partition("\n")
        lines = [f"{self.program.label} {first}{hint}", rest, _shown(said)]
        return Finding(Verdict.JE, "\n".join(filter(None, lines)))


class Icpc(Referee):
    """`validator INPUT ANSWER FEEDBACK/ ARGUMENTS < OUTPUT`, which exits with 42 or 43."""

    def job(self, exhibit: Exhibit, output: Iterable[bytes] | None) -> Job:
        files = {_INPUT: exhibit.input, _ANSWER: exhibit.answer, f"{_FEEDBACK}.keep": b""}
        files |= {_FEEDBACK + name: data for name, data in exhibit.feedback.items()}
        arguments = [_INPUT, _ANSWER, _FEEDBACK, *exhibit.arguments]
        globs = [f"{_FEEDBACK}**/*", f"{_FEEDBACK}.*"]
        return self.program.job(self._limits, arguments, files, output or (), globs)

    def finding(self, run: Run) -> Finding:
        files = {name.removeprefix(_FEEDBACK): data for name, data in run.files.items()}
        said = files.get("judgemessage.txt") or files.get("teammessage.txt") or b""
        if run.status != Status.NONZERO_EXIT or run.exit_code not in (42, 43):
            hint = "; it must exit with 42 to accept, or 43 to reject" * (run.status == "ok")
            return self._fault(run, hint, said + files.get("judgeerror.txt", b""))
        figures: dict[str, float] = {}
        for key, name in (("score", "score.txt"), ("multiplier", "score_multiplier.txt")):
            if name in files:
                if (figure := _number(files[name])) is None:
                    return Finding(Verdict.JE, f"{self.program.label} wrote no number to {name}")
                figures[key] = figure
        following = files.pop("nextpass.in", None)
        if run.exit_code == 43 and following is not None:
            return Finding(Verdict.JE, f"{self.program.label} rejected, yet wrote nextpass.in")
        verdict = Verdict.AC if run.exit_code == 42 else Verdict.WA
        message = _shown(said or (run.exit_code == 43) * run.stderr_blob.head(MAX_FEEDBACK))
        return Finding(
            verdict, message, figures.get("score"), figures.get("multiplier"), following, files
        )


class Testlib(Referee):
    """`checker INPUT OUTPUT ANSWER`, which exits with 0 to accept. An interactor writes OUTPUT."""

    def job(self, exhibit: Exhibit, output: Iterable[bytes] | None) -> Job:
        files = {_INPUT: exhibit.input, _ANSWER: exhibit.answer}
        if output is None:
            return self.program.job(self._limits, [_INPUT, _OUTPUT, _ANSWER], files, (), [_OUTPUT])
        files[_OUTPUT] = b"".join(output)
        return self.program.job(self._limits, [_INPUT, _OUTPUT, _ANSWER], files)

    def finding(self, run: Run) -> Finding:
        said = run.stderr_blob.head(MAX_FEEDBACK) or run.stdout_blob.head(MAX_FEEDBACK)
        transcript = run.files.get(_OUTPUT, b"")
        if run.status == Status.OK:
            return Finding(Verdict.AC, _shown(said), transcript=transcript)
        # An interpreter that crashes exits with 1 too, which must not pass for a rejection.
        if run.status == Status.NONZERO_EXIT and not _CRASH.search(run.stderr_blob.tail(64 * KiB)):
            if run.exit_code in _TESTLIB_REJECTS:
                return Finding(Verdict.WA, _shown(said))
            points = re.match(rb"\s*points\s+(\S+)", said)
            score = _number(points[1]) if points else None
            if run.exit_code == _TESTLIB_POINTS and score is not None:
                return Finding(Verdict.AC, _shown(said), score, transcript=transcript)
        return self._fault(run)


PROTOCOLS: dict[str, type[Referee]] = {"icpc": Icpc, "testlib": Testlib}


def _number(text: bytes) -> float | None:
    try:
        number = float(text[:200])
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _shown(text: bytes) -> str:
    return printable(text[:MAX_FEEDBACK].strip(), multiline=True)
