"""The command line. Each command imports what it needs when it runs, so that all start fast."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from judgebox.cli import doctor, judge, languages, run
from judgebox.errors import InputError, JudgeboxError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(judge.judge)
app.command(context_settings={"allow_interspersed_args": False})(run.run)
app.command()(languages.languages)
app.command()(doctor.doctor)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"judgebox {version('judgebox')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _judgebox(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Run untrusted code under exact limits, and judge it."""


def main() -> None:
    """Exit with 0 for success, 1 for a failing program, 2 for bad input, 3 for a host fault."""
    try:
        try:
            app(prog_name="judgebox")
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _drop_stdout()
        sys.exit(128 + signal.SIGPIPE)
    except SystemExit as leaving:
        # Typer and Rich turn a closed pipe into status 1, which here would blame the program.
        if isinstance(leaving.__context__, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        raise
    except JudgeboxError as error:
        _fail(error, 2 if isinstance(error, InputError) else 3)
    except OSError as error:
        _drop_stdout()
        _fail(error, 3)


def _drop_stdout() -> None:
    """Spare the interpreter's last flush the same failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _fail(error: Exception, status: int) -> NoReturn:
    print(f"judgebox: {error}", file=sys.stderr)
    sys.exit(status)
