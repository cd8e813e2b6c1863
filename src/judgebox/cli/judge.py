"""`judgebox judge`."""

from typing import TYPE_CHECKING, Annotated

import typer

from judgebox.cli.options import Json, JudgingOptions, LimitOptions, SandboxOptions
from judgebox.cli.outputs import Html, SaveOutput, check_writable, judge_and_exit, write_page

if TYPE_CHECKING:
    from judgebox.judging.hearing import Observer
    from judgebox.results import Judgement


def judge(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, a folder or a zip.")],
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help="A package, or plain tests.")],
    limits: LimitOptions,
    judging: JudgingOptions,
    sandbox: SandboxOptions,
    save_output: SaveOutput = None,
    html: Html = None,
    json: Json = False,
) -> None:
    """Compile a submission, run it on each test, and give the verdict."""
    from judgebox.judging.judge import judge, problem_for

    options, toolchains = judging.options(limits), sandbox.toolchains()
    check_writable(html, "the page")

    def work(observer: "Observer") -> "Judgement":
        loaded = problem_for(problem, options)
        with sandbox.runner() as runner:
            judgement = judge(runner, source, loaded, options, toolchains, observer=observer)
        if html:
            from judgebox.files.text import printable
            from judgebox.verifying.outcome import Entrant, Verification

            entrants = [Entrant(printable(source), None, judgement)]
            name, limit = loaded.name or printable(problem), judgement.limits.cpu_time
            write_page(html, [Verification(name, loaded, limit, entrants=entrants)])
        return judgement

    judge_and_exit(work, problem, save_output, json)
