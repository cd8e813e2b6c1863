"""`judgebox judge`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judgebox.cli.options import Json, JudgingOptions, LimitOptions, SandboxOptions
from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.results import Judgement

_EXIT_STATUS = {"AC": 0, "RAN": 0, "JE": 3}


def judge(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, a folder or a zip.")],
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help="A folder or a zip of tests.")],
    limits: LimitOptions,
    judging: JudgingOptions,
    sandbox: SandboxOptions,
    save_output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each test's stdout and stderr here.")
    ] = None,
    json: Json = False,
) -> None:
    """Compile a submission, run it on each test, and give the verdict."""
    from judgebox.cli.report import choose_report
    from judgebox.judging.judge import judge

    options, toolchains = judging.options(limits), sandbox.toolchains()
    if save_output:
        _check_output_folder(save_output, Path(problem))
    with sandbox.runner() as runner, closing(choose_report(json)) as report:
        judgement = judge(runner, source, problem, options, toolchains, observer=report)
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
