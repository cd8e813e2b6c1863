"""Judging a batch's samples into the lines of its output."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from judgebox.batch.output import Line
from judgebox.batch.samples import Sample
from judgebox.batch.tasks import Tasks
from judgebox.errors import HostError, InputError
from judgebox.judging.options import JudgeOptions
from judgebox.judging.parallel import check_jobs, in_order
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.judging.submission_judge import ExcerptObserver
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.problems.datasets.base import Task
from judgebox.results import Verdict
from judgebox.sandbox.cancel import Cancellation

_RESULT_KEYS = ("passed", "judgement", "error")


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    """What to judge, and how."""

    samples: Path
    problems: Path | None
    out: Path
    options: JudgeOptions
    toolchains: Overrides
    jobs: int | None


class BatchJudge(Protocol):
    """Judges samples. Making one checks what would fail every sample alike."""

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
    if isinstance(error, HostError) and not batch.samples.is_dir():
        raise error  # The same command resumes here, once the host is repaired.
    return {"passed": False, "judgement": None, "error": f"{sample.place}: {error}"}


class LocalBatchJudge:
    """A `BatchJudge` on threads of this process."""

    def __init__(self, builder: ProgramBuilder, batch: Batch, tasks: Tasks) -> None:
        own = filter(None, (batch.samples, batch.problems, batch.out))
        self._builder = builder.hiding(map(os.path.realpath, own))
        self._batch, self._tasks, self._jobs = batch, tasks, check_jobs(batch.jobs)
        image, _ = builder.runner.image, builder.runner.isolation  # With no sandbox, this raises.
        self.image = os.path.basename(image.folder) if image else None
        if batch.options.language:
            builder.executor(catalog.named(batch.options.language))
        self._builder.require_preload(batch.options.preload)
        self._shared: ProblemJudge | None = None
        if tasks.only:
            ProblemJudge(builder, tasks.only.problem, tasks.options).programs.require_toolchains()

    def lines(self, samples: Iterable[Sample], count: int) -> Generator[Line, None, None]:
        return in_order(self._line_of, samples, self._jobs)

    def warnings(self) -> list[str]:
        why_cold = self._builder.runner.why_cold() if self._tasks.options.warm else None
        return [f"Python ran cold: {why_cold}"] if why_cold else []

    def _line_of(self, sample: Sample, cancel: Cancellation) -> Line:
        fields = {}
        try:
            fields = own_fields(sample)
            submission, task = sample.read(fields, self._tasks)
            judgement = self._judge_of(task, cancel).judge(submission, ExcerptObserver())
        except (InputError, HostError) as error:
            return fields | error_fields(self._batch, sample, error)
        return fields | result_fields(judgement.to_dict())

    def _judge_of(self, task: Task, cancel: Cancellation) -> ProblemJudge:
        """With one problem for all samples there is one judge, so its checker is built once."""
        if self._builder.cancel is not cancel:
            self._builder = replace(self._builder, cancel=cancel)
        options = self._tasks.options_of(task)
        judge = self._shared or ProblemJudge(self._builder, task.problem, options)
        self._shared = judge if self._tasks.only else None
        return judge
