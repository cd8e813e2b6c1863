"""`judgebox judge`."""

from typing import TYPE_CHECKING, Annotated

import typer

from judgebox.cli.options import Json, JudgingOptions, LimitOptions, SandboxOptions
from judgebox.cli.outputs import SaveOutput, judge_and_exit

if TYPE_CHECKING:
    from judgebox.judging.judge import Observer
    from judgebox.results import Judgement


def judge(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, a folder or a zip.")],
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help="A folder or a zip of tests.")],
    limits: LimitOptions,
    judging: JudgingOptions,
    sandbox: SandboxOptions,
    save_output: SaveOutput = None,
    json: Json = False,
) -> None:
    """Compile a submission, run it on each test, and give the verdict."""
    from judgebox.judging.judge import judge

    options, toolchains = judging.options(limits), sandbox.toolchains()

    def work(observer: "Observer") -> "Judgement":
        with sandbox.runner() as runner:
            return judge(runner, source, problem, options, toolchains, observer=observer)

    judge_and_exit(work, problem, save_output, json)
