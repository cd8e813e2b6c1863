"""A progress bar on stderr, where that is a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a bar, and yield its `update(done, total)`. Lines printed meanwhile scroll above it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Rate(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(f"{task.speed or 0:.1f}/s")

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), unit, Rate())
    with progress.Progress(
        *(*columns, progress.TimeRemainingColumn(), "left"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(unit, total=None)

        def update(done: int, total: int | None) -> None:
            if bar.tasks[0].total is None:  # Leave resumed work out of the rate.
                bar.reset(task, completed=done)
            bar.update(task, completed=done, total=total)

        yield update
