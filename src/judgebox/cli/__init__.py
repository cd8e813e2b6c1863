"""The command line. Only the command that is called is imported, so that all start fast."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

from judgebox.cli import parameters
from judgebox.errors import InputError, JudgeboxError

COMMANDS = (
    "judge",
    "verify",
    "batch",
    "serve",
    "worker",
    "run",
    "budget",
    "image",
    "languages",
    "doctor",
    "delegate",
)
"""In the order of the help. Each is the function of that name in the module of that name."""


def main() -> None:
    """Exit with 0 for success, 1 for a failing program, 2 for bad input, 3 for a host fault."""
    _open_closed_streams()
    try:
        try:
            _dispatch(sys.argv[1:])
        finally:
            sys.stdout.flush()
            gc.freeze()  # Spares the interpreter a last search for garbage.
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _drop(1, 2)
        sys.exit(128 + signal.SIGPIPE)
    except SystemExit as leaving:
        # Typer and Rich turn a closed pipe into status 1, which here would blame the program.
        context: BaseException | None = leaving.__context__
        if isinstance(context, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        raise
    except JudgeboxError as error:
        _fail(error, 2 if isinstance(error, InputError) else 3)
    except OSError as error:
        _drop(1)
        if isinstance(error, FileNotFoundError) and _current_folder_is_gone():
            _fail("the current folder has been deleted; change to one that exists", 2)
        _fail(error, 3)


def _dispatch(line: list[str]) -> None:
    named = [name for name in COMMANDS if name in line[:1]]
    commands = {name: _load(name) for name in named or COMMANDS}
    if named and (arguments := parameters.parse(commands[line[0]], line[1:])):
        parameters.call(commands[line[0]], arguments)
    else:
        from judgebox.cli.app import build

        build(commands)(line, prog_name="judgebox")


def _load(name: str) -> Callable[..., object]:
    command: Callable[..., object] = getattr(import_module(f"{__name__}.{name}"), name)
    return command


def _open_closed_streams() -> None:
    """Put /dev/null on each standard descriptor that is closed, before another file takes it."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
        stream = os.fdopen(fd, "w" if fd else "r", errors="backslashreplace", closefd=False)
        setattr(sys, ("stdin", "stdout", "stderr")[fd], stream)
    os.close(fd)


def _current_folder_is_gone() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


def _drop(*fds: int) -> None:
    """Spare the interpreter's last flush the same failure."""
    for fd in fds:
        os.dup2(os.open(os.devnull, os.O_WRONLY), fd)


def _fail(error: object, status: int) -> NoReturn:
    try:
        print(f"judgebox: {error}", file=sys.stderr)
    except OSError:
        _drop(2)
    sys.exit(status)
