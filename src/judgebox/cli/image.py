"""`judgebox image`."""

from pathlib import Path
from typing import Annotated

import typer

from judgebox.cli.app import translated
from judgebox.cli.options import Json, LimitOptions
from judgebox.cli.outputs import SaveOutput, judge_and_exit
from judgebox.languages import catalog

image = typer.Typer(
    help="Make a language's container image, or judge through one.", no_args_is_help=True
)

Language = Annotated[str, typer.Argument(metavar="LANGUAGE")]
Base = Annotated[
    str | None, typer.Option(metavar="IMAGE", help="Default: the language's official image.")
]
Prefix = Annotated[
    str, typer.Option(envvar="JUDGEBOX_IMAGE_PREFIX", help="The image is called PREFIX/LANGUAGE.")
]


@image.command()
def render(
    language: Language,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    base: Base = None,
    prefix: Prefix = "cpjudge",
) -> None:
    """Write a language's Dockerfile, docker-entrypoint.sh and README.md."""
    from judgebox.images.render import render

    render(catalog.named(language), folder, base=base, prefix=prefix)


@image.command()
def build(language: Language, base: Base = None, prefix: Prefix = "cpjudge") -> None:
    """Build a language's image, and print its name. The base is never pulled."""
    from judgebox.images.render import build

    print(build(catalog.named(language), base=base, prefix=prefix))


@image.command()
@translated
def run(
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="One that follows the contract.")],
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="One file.")],
    tests: Annotated[str, typer.Argument(metavar="TESTS", help="A folder or a zip of tests.")],
    limits: LimitOptions,
    all: Annotated[bool, typer.Option("--all", help="Go on after a failing test.")] = False,
    tolerance: Annotated[
        float | None, typer.Option(metavar="X", help="Absolute or relative error in numbers.")
    ] = None,
    save_output: SaveOutput = None,
    json: Json = False,
) -> None:
    """Judge a source in a container."""
    from judgebox.images.drive import judge_through
    from judgebox.judging.options import Options

    options = Options(limits=limits.limits(), all=all, tolerance=tolerance)
    judge_and_exit(
        lambda report: judge_through(image, source, tests, options, report),
        tests,
        save_output,
        json,
    )
