"""`judgebox judge`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judgebox.cli import options
from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.results import Judgement

_EXIT_STATUS = {"AC": 0, "RAN": 0, "JE": 3}


def judge(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, a folder or a zip.")],
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help="A folder or a zip of tests.")],
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: told by the extension.")
    ] = None,
    entry: Annotated[
        str | None, typer.Option(metavar="NAME", help="The main file or class, if ambiguous.")
    ] = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Add starter files or a jar.")
    ] = None,
    all_tests: Annotated[bool, typer.Option("--all", help="Go on after a failing test.")] = False,
    tolerance: Annotated[
        float | None, typer.Option(metavar="X", help="Absolute or relative error in numbers.")
    ] = None,
    raw_input: Annotated[
        bool, typer.Option("--raw-input", help="Keep a BOM, CRLF or UTF-16 in the inputs.")
    ] = False,
    save_output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each test's stdout and stderr here.")
    ] = None,
    json: options.Json = False,
    cpu_time: options.CpuTime = None,
    wall_time: options.WallTime = None,
    memory: options.Memory = None,
    output: options.Output = None,
    disk: options.Disk = None,
    processes: options.Processes = None,
    cores: options.Cores = None,
    isolation: options.Isolation = "auto",
    limiter: options.Limiter = "auto",
    toolchain: options.Toolchain = None,
) -> None:
    """Compile a submission, run it on each test, and give the verdict."""
    from judgebox.cli.report import choose_report
    from judgebox.judging import judge as judging
    from judgebox.limits import Limits
    from judgebox.sandbox.runner import Runner

    how = judging.Options(
        limits=Limits(
            cpu_time=cpu_time,
            wall_time=wall_time,
            memory=memory,
            output=output,
            disk=disk,
            processes=processes,
            cores=cores,
        ),
        language=language,
        entry=entry,
        include=include or (),
        all=all_tests,
        tolerance=tolerance,
        raw_input=raw_input,
    )
    toolchains = options.parse_toolchains(toolchain)
    if save_output:
        _check_output_folder(save_output, Path(problem))
    with closing(Runner(isolation, limiter)) as runner, closing(choose_report(json)) as report:
        judgement = judging.judge(runner, source, problem, how, toolchains, observer=report)
    try:
        if save_output:
            _save(judgement, save_output)
    finally:
        report.conclude(judgement)
    raise typer.Exit(_EXIT_STATUS.get(judgement.verdict, 1))


def _check_output_folder(folder: Path, problem: Path) -> None:
    if folder.resolve().is_relative_to(problem.resolve()):
        raise InputError(
            f"--save-output {folder} is among the tests, where outputs would pass for answers; "
            "choose a folder outside them"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _cannot_save(error) from None


def _save(judgement: "Judgement", folder: Path) -> None:
    try:
        for test in judgement.tests:
            for suffix, blob in ((".out", test._stdout), (".err", test._stderr)):
                path = folder / (test.name + suffix)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    file.writelines(blob.chunks())
    except OSError as error:
        raise _cannot_save(error) from None


def _cannot_save(error: OSError) -> InputError:
    return InputError(f"cannot save the output ({error}); give --save-output a writable folder")
