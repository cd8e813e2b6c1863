"""The options that several commands share. Each is declared once, here."""

from judgebox.cli.parser import Parser


def add_json_option(parser: Parser) -> None:
    """Add `--json`."""
    parser.add_option("--json", action="store_true", help="Print only one JSON document.")


def add_jobs_option(parser: Parser, default: str = "one", envvar: str | None = None) -> None:
    """Add `--jobs`. `default` tells the help how many jobs there are for each core."""
    help = f"How many to judge at once. Default: {default} for each core."
    parser.add_option("--jobs", type="int", metavar="N", envvar=envvar, help=help)


def add_html_option(parser: Parser) -> None:
    """Add `--html`."""
    parser.add_option("--html", type="path", metavar="FILE", help="Write a report as one page.")


def add_save_output_option(parser: Parser) -> None:
    """Add `--save-output`."""
    help = "Save each test's stdout and stderr here."
    parser.add_option("--save-output", type="path", metavar="DIR", help=help)
