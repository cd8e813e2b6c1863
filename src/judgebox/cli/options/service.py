"""The options that `serve` and `worker` share."""

from optparse import OptionContainer
from typing import Any

from judgebox.cli.parser import Parser


def add_setting(
    group: OptionContainer, flags: str, metavar: str, help: str, **attributes: Any
) -> None:
    """Add an option that JUDGEBOX_<OPTION> sets too. In `flags`, any alias follows a space."""
    envvar = "JUDGEBOX_" + flags.split()[0][2:].upper().replace("-", "_")
    group.add_option(*flags.split(), metavar=metavar, help=help, envvar=envvar, **attributes)


def add_storage_options(parser: Parser) -> None:
    """Add the options that say where submissions and problems are stored."""
    group = parser.add_option_group("Storage")
    add_setting(group, "--data", "DIR", "The data folder. Default: ~/.local/share/judgebox.")
    add_setting(group, "--database", "URL", "PostgreSQL or SQLite. Default: a file in --data.")
