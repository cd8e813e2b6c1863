"""`judgebox batch`."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from judgebox.cli.options import Jobs, Json, JudgingOptions, LimitOptions, SandboxOptions
from judgebox.cli.serving import require_extra


def batch(
    samples: Annotated[
        Path, typer.Argument(metavar="SAMPLES", help="JSON Lines, or a folder of students.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl or a .csv file.")],
    limits: LimitOptions,
    judging: JudgingOptions,
    sandbox: SandboxOptions,
    problems: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A data set, or one problem's tests.")
    ] = None,
    jobs: Jobs = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Leave the judging to workers on this Redis.")
    ] = None,
    json: Json = False,
) -> None:
    """Judge many samples. After an interruption, the same command goes on where it stopped."""
    from json import dumps

    from judgebox.batch.grader import Batch, Grader, LocalGrader
    from judgebox.batch.records import MAX_DIGITS
    from judgebox.batch.run import run_batch
    from judgebox.batch.tasks import Tasks
    from judgebox.cli.progress import progress_bar

    options = judging.options(limits)
    options.setdefault("warm", True)
    sys.set_int_max_str_digits(MAX_DIGITS)
    request = Batch(
        samples=samples,
        problems=problems,
        out=out,
        options=options,
        toolchains=sandbox.toolchains(),
        jobs=jobs,
    )
    make_grader: Callable[[Batch, Tasks], Grader]
    with contextlib.ExitStack() as stack:
        if broker:
            require_extra("cluster")
            from judgebox.cluster.spread import ClusterGrader

            sandbox.require_none_for_workers()
            make_grader = partial(ClusterGrader, broker)
        else:
            make_grader = partial(LocalGrader, stack.enter_context(sandbox.runner()))
        summary = run_batch(request, make_grader, stack.enter_context(progress_bar("samples")))
    print(dumps(summary, indent=2) if json else "\n".join(_lines(summary)))


def _lines(summary: dict[str, Any]) -> Iterator[str]:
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
