"""Running a batch."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from judgebox.batch.grader import Batch, Grader
from judgebox.batch.output import Output, stamp_path
from judgebox.batch.samples import Samples, digest_of
from judgebox.batch.summary import Summary
from judgebox.batch.tasks import Tasks
from judgebox.errors import InputError
from judgebox.judging.options import check_options
from judgebox.limits import Limits

_NOT_AS_GIVEN = ("warm", "preload", "root", "checker", "include", "limits", "language_limits")


def run_batch(
    batch: Batch,
    make_grader: Callable[[Batch, Tasks], Grader],
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Judge the samples that the output lacks, and return the summary of all."""
    check_options(batch.options)
    own = [batch.out, stamp_path(batch.out), *filter(None, [batch.problems])]
    samples, summary = Samples(batch.samples, own), Summary()
    with contextlib.ExitStack() as stack:
        tasks = stack.enter_context(contextlib.closing(Tasks(batch.problems, batch.options)))
        if samples.is_class and not tasks.only:
            raise InputError("a folder of students needs --problems with one problem's tests")
        grader = make_grader(batch, tasks)
        inputs = {
            "samples": samples.digest,
            "problems": tasks.digest(),
            "options": _digest(batch, grader.image),
        }
        output = Output(batch.out, inputs, of_class=samples.is_class)
        stack.callback(output.close)
        for line in output.earlier():
            summary.add(line)
        progress(resumed := summary.samples, samples.count)
        lines = grader.lines(islice(samples, resumed, None), samples.count - resumed)
        for line in stack.enter_context(contextlib.closing(lines)):
            output.write(line)
            summary.add(line)
            progress(summary.samples, samples.count)
        output.finish()
    warnings = [*tasks.warnings[:10], *grader.warnings()]
    return summary.to_dict() | {"resumed": resumed, "warnings": warnings}


def _digest(batch: Batch, image: str | None) -> str:
    """An option that is left out counts for nothing, so that later releases can add some."""
    options = batch.options
    stated = {key: x for key, x in options.items() if key not in _NOT_AS_GIVEN and x is not False}
    limits = {"": options.get("limits") or Limits(), **(options.get("language_limits") or {})}
    figures = {name: {k: x for k, x in asdict(each).items() if x} for name, each in limits.items()}
    included = [digest_of(Path(path)) for path in options.get("include", ())]
    text = json.dumps([stated, figures, included, batch.toolchains, image], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
