"""Running a batch."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from judgebox.batch.output import Line, Output, stamp_path
from judgebox.batch.samples import Sample, Samples, digest_of
from judgebox.batch.summary import Summary
from judgebox.batch.tasks import Tasks
from judgebox.errors import HostError, InputError
from judgebox.judging.court import Court
from judgebox.judging.hearing import Inquiry
from judgebox.judging.many import in_order
from judgebox.judging.options import Options, check_options
from judgebox.judging.programs import Builder
from judgebox.judging.warm import check_modules, require_importable
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.limits import Limits
from judgebox.problems.problem import Problem
from judgebox.results import Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner

_RESULT_KEYS = ("passed", "judgement", "error")
_NOT_AS_GIVEN = ("warm", "preload", "root", "checker", "include", "limits", "language_limits")


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    """What to judge, and how."""

    samples: Path
    problems: Path | None
    out: Path
    options: Options
    toolchains: Overrides
    jobs: int


def run_batch(runner: Runner, batch: Batch, progress: Callable[[int, int], None]) -> dict[str, Any]:
    """Judge the samples that the output lacks, and return the summary of all."""
    check_options(batch.options)
    own = [batch.out, stamp_path(batch.out), *filter(None, [batch.problems])]
    samples, summary = Samples(batch.samples, own), Summary()
    with contextlib.ExitStack() as stack:
        tasks = stack.enter_context(contextlib.closing(Tasks(batch.problems, batch.options)))
        if samples.is_class and not tasks.only:
            raise InputError("a folder of students needs --problems with one problem's tests")
        grader = _Grader(runner, batch, tasks, of_class=samples.is_class)
        inputs = {
            "samples": samples.digest,
            "problems": tasks.digest(),
            "options": _digest(batch, runner),
        }
        output = Output(batch.out, inputs, of_class=samples.is_class)
        stack.callback(output.close)
        for line in output.earlier():
            summary.add(line)
        progress(resumed := summary.samples, samples.count)
        lines = in_order(grader.line_of, islice(samples, resumed, None), batch.jobs)
        for line in stack.enter_context(contextlib.closing(lines)):
            output.write(line)
            summary.add(line)
            progress(summary.samples, samples.count)
        output.finish()
    why_cold = runner.why_cold() if batch.options.get("warm") else None
    warnings = [*tasks.warnings[:10], *([f"Python ran cold: {why_cold}"] if why_cold else [])]
    return summary.to_dict() | {"resumed": resumed, "warnings": warnings}


def _digest(batch: Batch, runner: Runner) -> str:
    """An option that is left out counts for nothing, so that later releases can add some."""
    options = batch.options
    stated = {key: x for key, x in options.items() if key not in _NOT_AS_GIVEN and x is not False}
    limits = {"": options.get("limits") or Limits(), **(options.get("language_limits") or {})}
    figures = {name: {k: x for k, x in asdict(each).items() if x} for name, each in limits.items()}
    included = [digest_of(Path(path)) for path in options.get("include", ())]
    image = runner.image and os.path.basename(runner.image.folder)
    text = json.dumps([stated, figures, included, batch.toolchains, image], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


class _Grader:
    """Making one checks what would fail every sample alike."""

    def __init__(self, runner: Runner, batch: Batch, tasks: Tasks, *, of_class: bool) -> None:
        self._runner, self._batch, self._tasks = runner, batch, tasks
        self._of_class = of_class
        every_test = of_class or bool(batch.options.get("all"))
        self._inquiry = Inquiry(lambda _: every_test, keeps_output=False)
        own = filter(None, (batch.samples, batch.problems, batch.out))
        self._hidden = tuple(os.path.realpath(path) for path in own)
        self._courts: list[Court] = []
        builder, _ = Builder(runner, batch.toolchains, self._hidden, None), runner.isolation
        if language := batch.options.get("language"):
            builder.workshop(catalog.named(language))
        if modules := check_modules(batch.options.get("preload", ())):
            require_importable(builder.workshop(catalog.named("python")), modules)

    def line_of(self, sample: Sample, cancel: Cancellation) -> Line:
        batch, fields = self._batch, {}
        try:
            fields = {key: x for key, x in sample.fields().items() if key not in _RESULT_KEYS}
            submission, problem = sample.case(fields, self._tasks, batch.options)
            court = self._court(problem, cancel)
            judgement = court.judge(submission, batch.options, None, self._inquiry)
        except (InputError, HostError) as error:
            if isinstance(error, HostError) and not self._of_class:
                raise  # The same command will go on here, once the host is mended.
            return fields | {
                "passed": False,
                "judgement": None,
                "error": f"{sample.place}: {error}",
            }
        passed = judgement.verdict == Verdict.AC and judgement.tests_passed == judgement.tests_total
        return fields | {"passed": passed, "judgement": judgement.to_dict()}

    def _court(self, problem: Problem, cancel: Cancellation) -> Court:
        """With one problem for all, its checker is built once."""
        if self._courts:
            return self._courts[0]
        hidden = replace(problem, paths=problem.paths + self._hidden)
        court = Court(self._runner, hidden, self._batch.toolchains, cancel)
        if self._tasks.only:
            self._courts.append(court)
        return court
