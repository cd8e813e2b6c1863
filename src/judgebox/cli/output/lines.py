"""Lines of styled text, which are printed in colour on a terminal."""

import io
import sys
from collections.abc import Callable

from judgebox.results import Verdict

Line = list[tuple[str, str]]
"""Pieces of text, each with its Rich style. Markup in the text is never interpreted."""

_COLOURS = {Verdict.AC: "green", Verdict.RAN: "cyan", Verdict.JE: "magenta"}


def line_writer() -> Callable[[Line], None]:
    """Return a function that prints a line on stdout."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.stdout.isatty():
        return lambda line: print("".join(text for text, _ in line), flush=True)
    from rich import get_console
    from rich.text import Text

    console = get_console()
    return lambda line: console.print(Text.assemble(*line), soft_wrap=True)


def styled_verdict(verdict: Verdict, width: int = 0) -> tuple[str, str]:
    """Return a verdict in its colour."""
    return f"{verdict:<{width}}", f"bold {_COLOURS.get(verdict, 'red')}"
