"""Write a language's Dockerfile, docker-entrypoint.sh and README.md."""

from optparse import Values
from pathlib import Path

from judgebox.cli.commands.image import build
from judgebox.cli.parser import Parser
from judgebox.languages import catalog


def add_arguments(parser: Parser) -> None:
    build.add_arguments(parser)
    parser.add_positional("DIR", "The folder to write them in.")


def main(args: Values) -> None:
    from judgebox.images.render import render

    render(catalog.named(args.language), Path(args.dir), base=args.base, prefix=args.prefix)
