"""What the commands that judge do with their judgement."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.judging.hearing import Observer
    from judgebox.results import Judgement
    from judgebox.verifying.outcome import Verification

SaveOutput = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Save each test's stdout and stderr here.")
]

Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report as one page.")]

_EXIT_STATUS = {"AC": 0, "RAN": 0, "JE": 3}


def judge_and_exit(
    judge: "Callable[[Observer], Judgement]", problem: str, save_output: Path | None, json: bool
) -> NoReturn:
    """Show a judgement as it is made, save its outputs, and exit with its status."""
    from judgebox.cli.report import choose_report

    if save_output:
        _check_output_folder(save_output, Path(problem))
    with closing(choose_report(json)) as report:
        judgement = judge(report)
    try:
        if save_output:
            _save(judgement, save_output)
    finally:
        report.conclude(judgement)
    raise typer.Exit(_EXIT_STATUS.get(judgement.verdict, 1))


def check_writable(path: Path | None, what: str) -> None:
    """Refuse a file that could not be written, before the work that it is to hold."""
    if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
        raise InputError(f"cannot write {what} {str(path)!r}; name a file in a writable folder")


def write_page(path: Path, verifications: "Sequence[Verification]") -> None:
    """Write the HTML report."""
    from judgebox.pages.report import page

    try:
        path.write_bytes(page(verifications).encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"cannot write the page {str(path)!r}: {error.strerror}") from None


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
            for suffix, blob in ((".out", test.stdout_blob), (".err", test.stderr_blob)):
                path = folder / (test.name + suffix)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    file.writelines(blob.chunks())
    except OSError as error:
        raise _cannot_save(error) from None


def _cannot_save(error: OSError) -> InputError:
    return InputError(f"cannot save the output ({error}); give --save-output a writable folder")
