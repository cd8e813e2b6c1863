"""What turns a batch's samples into its lines, and the one that does so on this machine."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from judgebox.batch.output import Line
from judgebox.batch.samples import Sample
from judgebox.batch.tasks import Tasks
from judgebox.errors import HostError, InputError
from judgebox.judging.court import Court
from judgebox.judging.hearing import Inquiry
from judgebox.judging.many import check_jobs, in_order
from judgebox.judging.options import Options
from judgebox.judging.programs import Builder
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.problems.problem import Problem
from judgebox.results import Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner

_RESULT_KEYS = ("passed", "judgement", "error")


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    """What to judge, and how."""

    samples: Path
    problems: Path | None
    out: Path
    options: Options
    toolchains: Overrides
    jobs: int | None

    @property
    def is_class(self) -> bool:
        """Whether the samples are a folder of students."""
        return self.samples.is_dir()

    @property
    def runs_every_test(self) -> bool:
        """Whether judging goes on after a failure."""
        return self.is_class or bool(self.options.get("all"))


class Grader(Protocol):
    """Making one checks what would fail every sample alike."""

    image: str | None
    """The digest of the image that is the runs' root."""

    def lines(self, samples: Iterable[Sample], count: int) -> Generator[Line, None, None]:
        """Yield the line of each of `count` samples, in order."""

    def warnings(self) -> list[str]:
        """Return what the summary should say."""


def own_fields(sample: Sample) -> Line:
    """Return what a sample's line starts with. Raises `InputError`."""
    return {key: x for key, x in sample.fields().items() if key not in _RESULT_KEYS}


def result_fields(judgement: dict[str, Any]) -> Line:
    """Return the end of a judged sample's line."""
    whole = judgement["tests_passed"] == judgement["tests_total"]
    return {"passed": judgement["verdict"] == Verdict.AC and whole, "judgement": judgement}


def error_fields(batch: Batch, sample: Sample, error: InputError | HostError) -> Line:
    """Return the end of the line of a sample that cannot be judged, or raise the error."""
    if isinstance(error, HostError) and not batch.is_class:
        raise error  # The same command will go on here, once the host is mended.
    return {"passed": False, "judgement": None, "error": f"{sample.place}: {error}"}


class LocalGrader:
    """Judges on threads of this process."""

    def __init__(self, runner: Runner, batch: Batch, tasks: Tasks) -> None:
        self._runner, self._batch, self._tasks = runner, batch, tasks
        self.image = os.path.basename(runner.image.folder) if runner.image else None
        self._jobs, every_test = check_jobs(batch.jobs), batch.runs_every_test
        self._inquiry = Inquiry(lambda _: every_test, keeps_output=False)
        own = filter(None, (batch.samples, batch.problems, batch.out))
        self._hidden = tuple(os.path.realpath(path) for path in own)
        self._courts: list[Court] = []
        builder, _ = Builder(runner, batch.toolchains, self._hidden, None), runner.isolation
        if language := batch.options.get("language"):
            builder.workshop(catalog.named(language))
        builder.require_preload(batch.options.get("preload", ()))

    def lines(self, samples: Iterable[Sample], count: int) -> Generator[Line, None, None]:
        return in_order(self._line_of, samples, self._jobs)

    def warnings(self) -> list[str]:
        why_cold = self._runner.why_cold() if self._batch.options.get("warm") else None
        return [f"Python ran cold: {why_cold}"] if why_cold else []

    def _line_of(self, sample: Sample, cancel: Cancellation) -> Line:
        options, fields = self._batch.options, {}
        try:
            fields = own_fields(sample)
            submission, task = sample.case(fields, self._tasks, options)
            court = self._court(task.problem, cancel)
            judgement = court.judge(submission, options, None, self._inquiry)
        except (InputError, HostError) as error:
            return fields | error_fields(self._batch, sample, error)
        return fields | result_fields(judgement.to_dict())

    def _court(self, problem: Problem, cancel: Cancellation) -> Court:
        """With one problem for all, its checker is built once."""
        if self._courts:
            return self._courts[0]
        hidden = replace(problem, paths=problem.paths + self._hidden)
        court = Court(self._runner, hidden, self._batch.toolchains, cancel)
        if self._tasks.only:
            self._courts.append(court)
        return court
