"""The Typer application, which gives the help and the usage errors of every command."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any

import typer

from judgebox.cli.parameters import Option, Rest, declared


def build(commands: Mapping[str, Callable[..., object]]) -> typer.Typer:
    """Return an application of these commands. One that has subcommands is a `Typer` itself."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_judgebox)
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            has_rest = any(isinstance(marker, Rest) for _, marker in declared(command).values())
            settings = {"allow_interspersed_args": not has_rest}
            app.command(name, context_settings=settings)(_translated(command))
    return app


def _translated(command: Callable[..., object]) -> Callable[..., object]:
    """Return the command with Typer's markers in place of ours."""

    @wraps(command)
    def translated(**arguments: object) -> object:
        return command(**arguments)

    hints = dict(command.__annotations__)
    for name, (kind, marker) in declared(command).items():
        if isinstance(marker, Option | Rest):
            hints[name] = Annotated[kind, _typer_marker(marker)]
    signature = inspect.signature(command)
    parameters = [
        each.replace(annotation=hints[name]) for name, each in signature.parameters.items()
    ]
    translated.__annotations__ = hints
    vars(translated)["__signature__"] = signature.replace(parameters=parameters)
    return translated


def _typer_marker(marker: Option | Rest) -> Any:
    if isinstance(marker, Rest):
        return typer.Argument(metavar=marker.metavar, show_default=False)
    return typer.Option(
        *marker.flags,
        help=marker.help,
        metavar=marker.metavar,
        envvar=marker.envvar,
        rich_help_panel=marker.panel,
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"judgebox {version('judgebox')}")
        raise typer.Exit


def _judgebox(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Run untrusted code under exact limits, and judge it."""
