"""The parser: `optparse`, with environment variables and named positional arguments.

`argparse` will not do: it refuses a value that starts with a dash, as in `--answer -x`.
"""

import optparse
import os
import textwrap
from collections.abc import Iterable
from typing import Any, NoReturn

from judgebox.arguments import is_switched_on
from judgebox.errors import InputError


class Option(optparse.Option):
    """An option that also takes `envvar=NAME`, `required=True` and `type="path"`."""

    ATTRS = [*optparse.Option.ATTRS, "envvar", "required"]  # noqa: RUF012
    TYPES = (*optparse.Option.TYPES, "path")
    envvar: str | None
    required: bool | None

    def check_value(self, opt: str, value: str) -> Any:
        if self.type == "path":
            from pathlib import Path

            return Path(value)
        if self.type != "int":
            return super().check_value(opt, value)
        try:
            return int(value)  # optparse would read 010 as octal.
        except ValueError:
            raise InputError(f"{opt} takes a whole number, not {value!r}") from None

    def read_environment(self, values: optparse.Values, parser: "Parser") -> None:
        """Set the option from its variable, unless that is empty. Spaces separate a list."""
        if not (self.envvar and (text := os.environ.get(self.envvar))):
            return
        if self.takes_value():
            for word in text.split() if self.action == "append" else [text]:
                self.process(self.envvar, word, values, parser)
        elif is_switched_on(self.envvar):
            self.process(self.envvar, None, values, parser)


class _HelpFormatter(optparse.IndentedHelpFormatter):
    def expand_default(self, option: Any) -> str:
        has_default = option.default and option.default is not optparse.NO_DEFAULT
        default = f" Default: {option.default}." if has_default else ""
        required = " Required." if option.required else ""
        envvar = f" [${option.envvar}]" if option.envvar else ""
        return f"{option.help}{default}{required}{envvar}"


class Parser(optparse.OptionParser):
    """The parser of one command. A usage error raises `InputError`."""

    def __init__(self, prog: str, description: str | None) -> None:
        formatter = _HelpFormatter(max_help_position=28)
        formatter.set_long_opt_delimiter(" ")
        super().__init__(
            "%prog [OPTIONS]",
            option_class=Option,
            description=description,
            formatter=formatter,
            add_help_option=False,
            prog=prog,
        )
        self.add_option("-h", "--help", action="help", help="Show this help.")
        self._positionals: dict[str, str | None] = {}
        self.sections = {"Arguments": self._positionals}

    def add_positional(self, name: str, help: str) -> None:
        """Add a required argument, stored as `name.lower()`. `NAME...` takes one word or more."""
        self._positionals[name] = help
        self.set_usage(f"{self.usage} {name}")

    def add_command_argument(self) -> None:
        """Take the first word that is not an option, and all after it, as `command`."""
        self.add_positional("COMMAND...", "The program and its arguments, after any options.")
        self.disable_interspersed_args()

    def parse(self, argv: list[str]) -> optparse.Values:
        """Return the arguments. A flag wins over its variable, and that over the default."""
        args, words = self.parse_args(argv, optparse.Values())
        for name in self._positionals:
            if not words:
                self.error(f"missing argument {name}")
            value, words = (words, []) if name.endswith("...") else (words[0], words[1:])
            setattr(args, name.rstrip(".").lower(), value)
        if words:
            self.error(f"unexpected argument {words[0]!r}")
        for option in self._get_all_options():
            if isinstance(option, Option) and option.dest and not hasattr(args, option.dest):
                option.read_environment(args, self)
                if option.required and not hasattr(args, option.dest):
                    self.error(f"missing option {option}")
        return optparse.Values(self.defaults | vars(args))

    def format_description(self, formatter: optparse.HelpFormatter) -> str:
        text = super().format_description(formatter)
        for title, rows in self.sections.items():
            text += f"\n{title}:\n" if rows else ""
            for name, help in rows.items():
                lines = textwrap.wrap(help or "", max(formatter.width - 14, 20))
                text += f"  {name:<12}" + f"\n{'':14}".join(lines) + "\n"
        return text

    def error(self, msg: str) -> NoReturn:
        raise InputError(f"{msg}; see '{self.prog} --help'")

    def reject_unknown(self, kind: str, word: str, known: Iterable[str]) -> NoReturn:
        """Raise the usage error for an unknown command or option, with any that are like it."""
        from difflib import get_close_matches

        similar = " or ".join(get_close_matches(word, list(known)))
        hint = f" (did you mean {similar}?)" if similar else ""
        self.error(f"no such {kind}: {word!r}{hint}")

    def _match_long_opt(self, opt: str) -> str:
        """Refuse abbreviations, which a new option could make ambiguous."""
        if opt not in self._long_opt:
            self.reject_unknown("option", opt, self._long_opt)
        return opt
