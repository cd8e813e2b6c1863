"""What a jury expects of its own submissions. Outcomes have the package format's four names."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from judgebox.errors import InputError
from judgebox.problems.rules import ProgramSource

OUTCOMES = frozenset({"AC", "WA", "TLE", "RTE"})
FAILURES = OUTCOMES - {"AC"}

_SPELLINGS = {
    "AC": "ac accepted correct ok main",
    "WA": "wa wronganswer nooutput pe presentationerror",
    "TLE": "tle timelimit timelimitexceeded",
    "RTE": "re rte runerror runtimeerror mle memorylimit memorylimitexceeded",
    "OLE": "ole outputlimit outputlimitexceeded",
    "CE": "ce compileerror compilererror compilationerror",
}
_BY_SPELLING = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_TAG = re.compile(rb"@EXPECTED_(RESULTS|SCORE|GRADES)@:?[ \t]*([\w ,.+\t-]{0,400})", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Requirement:
    """What must hold of the tests, or of the group, that `tests` matches."""

    tests: re.Pattern[str] | None = None
    label: str = ""
    permitted: frozenset[str] = OUTCOMES
    required: frozenset[str] = OUTCOMES
    message: str = ""
    score: tuple[float, float] | None = None
    times: bool = True
    """Whether it may bound the time limit."""
    stated: bool = False
    """Whether the jury wrote it, and it is not a folder's default."""

    def covers(self, name: str) -> bool:
        """Tell whether it is about a test."""
        return not self.tests or bool(self.tests.match(name))


@dataclass(frozen=True, slots=True, kw_only=True)
class Expectation:
    """What a jury expects of one submission. An empty one allows any verdict but JE."""

    label: str | None = None
    verdicts: frozenset[str] | None = None
    """The outcomes allowed for the submission as a whole."""
    tolerated: frozenset[str] = frozenset()
    """Failures that may come before a test with one of those."""
    is_official: bool = False
    """Whether it is that of one of the format's own folders, which a source's tag cannot change."""
    share: Literal["full", "partial"] | None = None
    requirements: tuple[Requirement, ...] = ()
    grades: tuple[str, ...] = ()
    """The outcome of each secret group."""


@dataclass(frozen=True, slots=True)
class JurySubmission:
    """A submission that came with a package. `path` is relative to their folder."""

    path: str
    code: ProgramSource
    expectation: Expectation


@dataclass(frozen=True, slots=True)
class Timing:
    """How far from the time limit the jury's submissions should keep, and how to round it."""

    accepted_margin: float = 2
    slow_margin: float = 1.5
    resolution: float = 1


def outcome_named(word: str) -> str | None:
    """Return the outcome that a folder's name or a tag stands for, however it is spelled."""
    return _BY_SPELLING.get(re.sub(r"[\W_]", "", word.lower()))


def expecting(*outcomes: str) -> Expectation:
    """Return the expectation of one of these verdicts."""
    label, share = " or ".join(outcomes), outcomes == ("AC",)
    return Expectation(label=label, verdicts=frozenset(outcomes), share="full" if share else None)


def by_name(name: str) -> Expectation:
    """Return what a folder's name or Polygon's tag says, if that is a definite verdict."""
    name = re.sub(r"[\W_]", "_", name.lower())
    if name in ("partially_accepted", "partial"):
        return Expectation(label="PAC", share="partial")
    if name == "rejected":
        return expecting(*sorted(FAILURES))
    outcomes = [outcome_named(part) for part in name.split("_or_")]
    return expecting(*filter(None, outcomes)) if all(outcomes) else Expectation()


def with_tags(expectation: Expectation, code: ProgramSource) -> Expectation:
    """Add what the sources' own tags say. Raises `InputError` for a tag that makes no sense."""
    for data in code.files().values():
        for kind, text in _TAG.findall(data):
            expectation = _with_tag(
                expectation, kind.decode().upper(), re.split(r"\s-|\.\s", text.decode())[0].strip()
            )
    return expectation


def _with_tag(known: Expectation, kind: str, text: str) -> Expectation:
    if kind == "SCORE":
        try:
            score = float(text.split()[0])
        except (IndexError, ValueError):
            raise InputError("its @EXPECTED_SCORE@ has no number; mend it") from None
        requirement = Requirement(score=(score, score), times=False)
        return replace(
            known, label=known.label or text, requirements=(*known.requirements, requirement)
        )
    words = text.split(",") if kind == "RESULTS" else text.replace(",", " ").split()
    outcomes = [outcome for word in words if (outcome := outcome_named(word))]
    if len(outcomes) < len(words) or not words:
        raise InputError(f"its @EXPECTED_{kind}@ has an unknown verdict in {text!r}; mend it")
    if kind == "GRADES":
        return replace(known, label=known.label or " ".join(outcomes), grades=tuple(outcomes))
    if known.is_official:  # As in DOMjudge: sources get moved, and their tags stay as they were.
        return known
    return replace(known, label=" or ".join(outcomes), verdicts=frozenset(outcomes), share=None)
