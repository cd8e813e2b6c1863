"""A progress bar on stderr, where that is a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield what takes the number done and the total. Lines printed meanwhile scroll above it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        *(progress.BarColumn(), progress.MofNCompleteColumn(), what),
        *(progress.TimeElapsedColumn(), "so far, about", progress.TimeRemainingColumn(), "left"),
    )
    console, shared = Console(stderr=True), sys.stdout.isatty()
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=shared
    ) as bar:
        task = bar.add_task(what, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
