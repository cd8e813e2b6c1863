"""The command line. Only the command that is called is imported, so that each starts fast."""

import gc
import os
import signal
import sys
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from judgebox.cli import commands
from judgebox.cli.parser import Parser
from judgebox.errors import InputError, JudgeboxError


def main() -> None:
    """Exit with 0 for success, 1 for a failing program, 2 for bad input, 3 for a host fault."""
    _open_closed_streams()
    try:
        try:
            sys.exit(_dispatch("judgebox", commands, sys.argv[1:]))
        finally:
            sys.stdout.flush()
            gc.freeze()  # Skips the interpreter's garbage collection at exit.
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _redirect_to_null(1, 2)
        sys.exit(128 + signal.SIGPIPE)
    except JudgeboxError as error:
        _fail(error, 2 if isinstance(error, InputError) else 3)
    except OSError as error:
        _redirect_to_null(1)
        if isinstance(error, FileNotFoundError) and _current_folder_is_gone():
            _fail("the current folder has been deleted; change to one that exists", 2)
        _fail(error, 3)


def _dispatch(prog: str, module: ModuleType, argv: list[str]) -> int | None:
    """Run a command, or the subcommand that `argv` names, and return its exit status."""
    parser = Parser(prog, module.__doc__)
    if not hasattr(module, "COMMANDS"):
        module.add_arguments(parser)
        status: int | None = module.main(parser.parse(argv))
        return status

    def load(name: str) -> ModuleType:
        return import_module(f"{module.__name__}.{name}")

    parser.add_command_argument()
    parser.add_option("--version", action="callback", callback=_version, help="Show the version.")
    if not argv or argv[0].startswith("-"):  # Only the help needs every command.
        parser.sections = {"Commands": {name: load(name).__doc__ for name in module.COMMANDS}}
    if not argv:
        parser.print_help()
        return 2
    name, *rest = parser.parse(argv).command
    if name not in module.COMMANDS:
        parser.reject_unknown("command", name, module.COMMANDS)
    return _dispatch(f"{prog} {name}", load(name), rest)


def _version(*_: object) -> NoReturn:
    from importlib.metadata import version

    print(f"judgebox {version('judgebox')}")
    sys.exit(0)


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


def _redirect_to_null(*fds: int) -> None:
    """Discard further output, so that the interpreter's flush at exit does not fail too."""
    for fd in fds:
        os.dup2(os.open(os.devnull, os.O_WRONLY), fd)


def _fail(error: object, status: int) -> NoReturn:
    try:
        print(f"judgebox: {error}", file=sys.stderr)
    except OSError:
        _redirect_to_null(2)
    sys.exit(status)
