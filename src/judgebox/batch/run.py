"""Running a batch."""

import contextlib
from collections.abc import Callable
from itertools import islice
from typing import Any

from judgebox.batch.digests import options_digest
from judgebox.batch.judge import Batch, BatchJudge
from judgebox.batch.output import Output, digests_path
from judgebox.batch.samples import Samples
from judgebox.batch.summary import Summary
from judgebox.batch.tasks import Tasks
from judgebox.errors import InputError
from judgebox.judging.options import JudgeOptions


def run_batch(
    batch: Batch,
    make_judge: Callable[[Batch, Tasks], BatchJudge],
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Judge the samples that the output lacks, and return the summary of all."""
    own = [batch.out, digests_path(batch.out), *filter(None, [batch.problems])]
    samples, summary = Samples(batch.samples, own), Summary()
    defaults = JudgeOptions(warm=True, all=samples.is_class)
    with contextlib.ExitStack() as stack:
        tasks = Tasks(batch.problems, batch.samples, batch.options, defaults)
        stack.callback(tasks.close)
        if samples.is_class and not tasks.only:
            raise InputError("a folder of students needs --problems with one problem's tests")
        judge = make_judge(batch, tasks)
        digests = {
            "samples": samples.digest,
            "problems": tasks.digest(),
            "options": options_digest(batch.options, batch.toolchains, judge.image),
        }
        output = Output(batch.out, digests, of_class=samples.is_class)
        stack.callback(output.close)
        for line in output.earlier():
            summary.add(line)
        progress(resumed := summary.samples, samples.count)
        lines = judge.lines(islice(samples, resumed, None), samples.count - resumed)
        for line in stack.enter_context(contextlib.closing(lines)):
            output.write(line)
            summary.add(line)
            progress(summary.samples, samples.count)
        output.finish()
    warnings = [*tasks.warnings[:10], *judge.warnings()]
    return summary.to_dict() | {"resumed": resumed, "warnings": warnings}
