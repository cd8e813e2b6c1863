"""Showing a judgement as it is made, and saving the tests' outputs."""

import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from judgebox.cli.output.report import PlainReport, Report
from judgebox.errors import InputError
from judgebox.judging.submission_judge import Observer
from judgebox.results import CaseResult, Judgement

_EXIT_STATUS = {"AC": 0, "RAN": 0, "JE": 3}


def judge_and_report(
    judge: Callable[[Observer], Judgement], problem: str, save_output: Path | None, as_json: bool
) -> int:
    """Call `judge`, show its judgement, save the outputs, and return the exit status."""
    if save_output:
        _check_output_folder(save_output, Path(problem))
    with closing(_choose_report(as_json)) as report:
        judgement = judge(report)
    try:
        if save_output:
            _save(judgement.tests, save_output)
    finally:
        report.finish(judgement)
    return _EXIT_STATUS.get(judgement.verdict, 1)


def _choose_report(as_json: bool) -> Report:
    if as_json:
        return Report()
    if not sys.stdout.isatty():
        return PlainReport()
    from judgebox.cli.output.live import LiveReport

    return LiveReport()


def _check_output_folder(folder: Path, problem: Path) -> None:
    if folder.resolve().is_relative_to(problem.resolve()):
        raise InputError(
            f"--save-output {folder} is among the tests, where outputs would pass for answers; "
            "choose a folder outside them"
        )
    _save([], folder)


def _save(tests: list[CaseResult], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for test in tests:
            for suffix, blob in ((".out", test.stdout_blob), (".err", test.stderr_blob)):
                path = folder / (test.name + suffix)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    file.writelines(blob.chunks())
    except OSError as error:
        cure = "give --save-output a writable folder"
        raise InputError(f"cannot save the output ({error}); {cure}") from None
