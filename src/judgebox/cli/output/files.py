"""Writing the report files that options name."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from judgebox.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from judgebox.verifying.results import Verification


def check_writable(path: "str | Path | None", what: str) -> None:
    """Raise `InputError` if a file cannot be written. Call it before the work that fills it."""
    if path is None:
        return
    target = path if os.path.exists(path) else os.path.dirname(path) or "."
    if os.path.isdir(path) or not os.access(target, os.W_OK):
        raise InputError(f"cannot write {what} {str(path)!r}; name a file in a writable folder")


def write_file(path: "str | Path", text: str, what: str) -> None:
    """Write a text file, or raise `InputError`."""
    try:
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {what} {str(path)!r}: {error.strerror}") from None


def write_html(path: "Path", verifications: "Sequence[Verification]") -> None:
    """Write the HTML report."""
    from judgebox.pages.report import page

    write_file(path, page(verifications), "the page")
