"""Printing a judgement on a terminal, above one line that shows progress."""

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from judgebox.cli.output.report import PlainReport
from judgebox.limits import ResolvedLimits


class LiveReport(PlainReport):
    """The plain report in colour, with a spinner for the work in progress."""

    def __init__(self) -> None:
        super().__init__()
        self._spinner = Spinner("dots", Text("compiling"))
        self._live = Live(self._spinner, transient=True)  # on Rich's global console, as lines are
        self._started = self._total = 0

    def compiling(self, language: str, limits: ResolvedLimits, test_names: list[str]) -> None:
        super().compiling(language, limits, test_names)
        self._total = len(test_names)
        self._live.start(refresh=True)

    def testing(self, name: str) -> None:
        self._started += 1
        self._spinner.update(text=Text(f"running {name} ({self._started} of {self._total})"))

    def close(self) -> None:
        self._live.stop()
