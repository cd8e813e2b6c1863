"""The Typer application, which gives the help and the usage errors of every command."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from judgebox.cli.parameters import Command, Option, Rest, call, declared, flattened


def build(commands: Mapping[str, Command]) -> typer.Typer:
    """Return an application of these commands. One that has subcommands is a `Typer` itself."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_judgebox)
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            has_rest = any(isinstance(declared(each)[1], Rest) for each in flattened(command))
            settings = {"allow_interspersed_args": not has_rest}
            app.command(name, context_settings=settings)(translated(command))
    return app


def translated(command: Command) -> Command:
    """Return the command with its groups spread out, and Typer's markers in place of ours."""

    def spread(**arguments: object) -> object:
        return call(command, arguments)

    parameters = []
    for each in flattened(command):
        kind, marker = declared(each)
        if isinstance(marker, Option | Rest):
            each = each.replace(annotation=Annotated[kind, _typer_marker(marker)])
        parameters.append(each)
    spread.__name__, spread.__doc__ = command.__name__, command.__doc__
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(spread)["__signature__"] = inspect.Signature(parameters)
    return spread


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
