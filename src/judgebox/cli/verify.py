"""`judgebox verify`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from judgebox.cli.options import Jobs, Json, LimitOptions, SandboxOptions
from judgebox.cli.outputs import Html, check_writable, write_page
from judgebox.errors import InputError


def verify(
    packages: Annotated[
        list[Path], typer.Argument(metavar="PACKAGE...", help="A package, or a folder of them.")
    ],
    limits: LimitOptions,
    sandbox: SandboxOptions,
    jobs: Jobs = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Submissions, as in 'accepted/*'.")
    ] = None,
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Let a package's links lead into DIR.")
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="Run every submission on every test.")] = False,
    html: Html = None,
    json: Json = False,
) -> None:
    """Judge a jury's submissions, and compare with what it expects of them."""
    from json import dumps

    from judgebox.cli import grid
    from judgebox.cli.progress import progress_bar
    from judgebox.cli.report import line_writer
    from judgebox.judging.many import check_jobs
    from judgebox.problems.packages import find_packages
    from judgebox.verifying.verify import Request, verify

    request = Request(
        limits=limits.limits(),
        toolchains=sandbox.toolchains(),
        jobs=check_jobs(jobs),
        only=only or (),
        all=all,
    )
    check_writable(html, "the page")
    found = [each for path in packages for each in find_packages(path, root)]
    done, write = [], line_writer()
    with (
        sandbox.runner() as runner,
        progress_bar("submissions") as progress,
        closing(verify(runner, found, request, progress)) as verifications,
    ):
        for verification in verifications:
            done.append(verification)
            for line in () if json else grid.lines_of(verification):
                write(line)
    entrants = [entrant for each in done for entrant in each.entrants]
    if only and not entrants and not any(each.errors for each in done):
        raise InputError("--only matches no submission; write it as in 'accepted/*' or '*.py'")
    if json:
        print(dumps({"problems": [each.to_dict() for each in done]}, indent=2))
    else:
        write(grid.summary(done))
    if html:
        write_page(html, done)
    if not any(each.problem for each in done):
        raise InputError(done[0].errors[0])
    if any(each.judgement and each.judgement.verdict == "JE" for each in entrants):
        raise typer.Exit(3)
    raise typer.Exit(int(any(not each.verifies for each in done)))
