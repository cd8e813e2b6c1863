"""Build a language's image, and print its name. The base is never pulled."""

from optparse import Values

from judgebox.cli.parser import Parser
from judgebox.languages import catalog


def add_arguments(parser: Parser) -> None:
    parser.add_positional("LANGUAGE", "A name that `judgebox languages` lists.")
    add = parser.add_option
    add("--base", metavar="IMAGE", help="Build on this. Default: the language's official image.")
    help = "The image is called PREFIX/LANGUAGE."
    add("--prefix", default="cpjudge", envvar="JUDGEBOX_IMAGE_PREFIX", help=help)


def main(args: Values) -> None:
    from judgebox.images.render import build

    print(build(catalog.named(args.language), base=args.base, prefix=args.prefix))
