"""Judge many samples. After an interruption, the same command resumes the batch."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from optparse import Values
from pathlib import Path
from typing import Any

from judgebox.cli.extras import require_extra
from judgebox.cli.options import add_jobs_option, add_json_option
from judgebox.cli.options.judging import add_judging_options, read_judging_options
from judgebox.cli.options.sandbox import (
    add_sandbox_options,
    open_builder,
    read_toolchains,
    reject_sandbox_options,
)
from judgebox.cli.output.progress import progress_bar
from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_positional("SAMPLES", "A JSON Lines file, or a folder of students' submissions.")
    add = parser.add_option
    add("--out", type="path", metavar="FILE", required=True, help="The results: .jsonl or .csv.")
    add("--problems", type="path", metavar="PATH", help="A data set, or one problem's tests.")
    add("--broker", metavar="URL", help="Leave the judging to workers on this Redis.")
    add_jobs_option(parser)
    add_json_option(parser)
    add_judging_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> None:
    from judgebox.batch.judge import Batch, BatchJudge, LocalBatchJudge
    from judgebox.batch.records import MAX_DIGITS
    from judgebox.batch.run import run_batch
    from judgebox.batch.tasks import Tasks

    sys.set_int_max_str_digits(MAX_DIGITS)
    request = Batch(
        samples=Path(args.samples),
        problems=args.problems,
        out=args.out,
        options=read_judging_options(args),
        toolchains=read_toolchains(args),
        jobs=args.jobs,
    )
    make_judge: Callable[[Batch, Tasks], BatchJudge]
    with contextlib.ExitStack() as stack:
        if args.broker:
            require_extra("cluster")
            from judgebox.cluster.batch_judge import ClusterBatchJudge

            reject_sandbox_options(args)
            make_judge = partial(ClusterBatchJudge, args.broker)
        else:
            make_judge = partial(LocalBatchJudge, stack.enter_context(open_builder(args)))
        summary = run_batch(request, make_judge, stack.enter_context(progress_bar("samples")))
    print(json.dumps(summary, indent=2) if args.json else "\n".join(_summary_lines(summary)))


def _summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    earlier = f" ({summary['resumed']} were judged before)" if summary["resumed"] else ""
    yield f"{summary['passed']} of {summary['samples']} samples passed{earlier}"
    yield ", ".join(f"{verdict} {count}" for verdict, count in summary["verdicts"].items())
    for k, chance in summary["pass_at_k"].items():
        yield f"pass@{k}: {chance:.4f}"
    if unjudged := sum(summary["verdicts"].get(each, 0) for each in ("error", "JE")):
        yield f"warning: {unjudged} could not be judged, and are not in pass@k; their lines say why"
    for module, count in summary["missing_modules"].items():
        yield (
            f"warning: {count} samples failed because they cannot import {module}; "
            "if they may use it, install it for the python3 on PATH"
        )
    for warning in summary["warnings"]:
        yield f"warning: {warning}"
